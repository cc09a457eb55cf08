"""Translates a model's step to LLVM IR that steps several parameter sets at once, one in each lane.

Lanes may take different branches, so a mask says which are active (Pharr and Mark, "ispc", 2012).
Both sides of an `if` run, each under its mask, and a side that no lane takes is skipped. No lane
affects another's result.
"""

import ast
import inspect
import itertools
import struct
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FunctionType

from mrdamper.errors import RunError
from mrdamper.models import vector_math

LANES = 8
REAL, WHOLE, MASK = (f"<{LANES} x {lane}>" for lane in ("double", "i64", "i1"))
NO_LANES = "zeroinitializer"

_ARITHMETIC = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"}
_COMPARISONS = {
    **{ast.Eq: "oeq", ast.NotEq: "une", ast.Lt: "olt"},
    **{ast.LtE: "ole", ast.Gt: "ogt", ast.GtE: "oge"},
}
_INSTRUCTIONS = {"abs": "fabs", "math.sqrt": "sqrt", "math.copysign": "copysign"}
_OWN_FUNCTIONS = {"math.pow": vector_math.power} | {
    f"math.{name}": getattr(vector_math, name) for name in ("exp", "expm1", "log", "tanh")
}
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023


def every_lane(kind: str, value: object) -> str:
    return "<" + ", ".join([f"{kind} {value}"] * LANES) + ">"


def constant(value: float) -> str:
    return every_lane("double", f"0x{struct.pack('>d', value).hex()}")


ALL_LANES = every_lane("i1", "true")


class Module:
    """The functions translated so far. `fields` lists the names in Parameters and in State."""

    def __init__(self, fields: dict[str, Sequence[str]]) -> None:
        self.fields = fields
        self.declarations: dict[str, None] = {}
        self._definitions: list[str] = []
        self._translated: dict[FunctionType, str] = {}

    def symbol_of(self, function: Callable[..., float]) -> str:
        """It takes its own arguments, then the mask, and returns a vector."""
        assert isinstance(function, FunctionType)
        if function not in self._translated:
            symbol = self._translated[function] = f"@{function.__name__}.{len(self._translated)}"
            self._definitions.append(_Function(self, function).definition(symbol))
        return self._translated[function]

    def __str__(self) -> str:
        return "\n".join([*self.declarations, *self._definitions])


class _Function:
    """Variables live in stack slots, which LLVM moves to registers."""

    def __init__(self, module: Module, function: FunctionType) -> None:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        assert isinstance(tree, ast.FunctionDef)
        self._module, self._function, self._tree = module, function, tree
        kinds = {a.arg: ast.unparse(a.annotation) for a in tree.args.args if a.annotation}
        self._structures = {a: module.fields[k] for a, k in kinds.items() if k in module.fields}
        self._locals = [n for n in function.__code__.co_varnames if n not in self._structures]
        self._numbers = itertools.count()
        self._slots: list[str] = []
        self._lines: list[str] = []
        self._active, self._result = self._slot(MASK, "%mask"), self._slot(REAL, constant(0))
        #: For each enclosing loop, the lanes that have left it by `break` and by `continue`.
        self._loops: list[dict[type, str]] = []

    def definition(self, symbol: str) -> str:
        names = [argument.arg for argument in self._tree.args.args]
        self._variables = {
            name: self._slot(REAL, f"%.{name}" if name in names else constant(0))
            for name in self._locals
        }
        self._block(self._tree.body[bool(ast.get_docstring(self._tree)) :])
        self._lines.append(f"ret {REAL} {self._load(REAL, self._result)}")
        arguments = [f"{'ptr' if n in self._structures else REAL} %.{n}" for n in names]
        head = f"define internal {REAL} {symbol}({', '.join([*arguments, f'{MASK} %mask'])})"
        return "\n".join([f"{head} alwaysinline {{", *self._slots, *self._lines, "}"])

    def _block(self, statements: Sequence[ast.stmt]) -> None:
        for place, statement in enumerate(statements[:-1]):
            self._statement(statement)
            if any(isinstance(node, ast.Return | ast.Break) for node in ast.walk(statement)):
                with self._if_any(self._load(MASK, self._active)):
                    self._block(statements[place + 1 :])
                return
        for statement in statements[-1:]:
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets=[target]):
                self._assign(self._address(target), self._real(node.value))
            case ast.AugAssign():
                value = self._real(ast.BinOp(node.target, node.op, node.value))
                self._assign(self._address(node.target), value)
            case ast.Expr(value=ast.Call()):
                self._real(node.value)
            case ast.Return():
                if node.value:
                    self._assign(self._result, self._real(node.value))
                self._store(MASK, NO_LANES, self._active)
            case ast.Break() | ast.Continue():
                self._move_lanes(self._active, self._loops[-1][type(node)])
            case ast.If():
                self._branch(node)
            case ast.For(iter=ast.Call(func=ast.Name(id="range"), args=[count]), orelse=[]):
                self._loop(self._real(count), node.body)
            case _:
                raise self._outside_subset(node)

    def _branch(self, node: ast.If) -> None:
        test, before = self._truth(node.test), self._load(MASK, self._active)
        taken = self._emit(f"and {MASK} {before}, {test}")
        others = self._emit(f"xor {MASK} {before}, {taken}")
        after = []
        for lanes, statements in ((taken, node.body), (others, node.orelse)):
            self._store(MASK, lanes, self._active)
            with self._if_any(lanes):
                self._block(statements)
            after.append(self._load(MASK, self._active))
        leaves = any(isinstance(n, ast.Return | ast.Break | ast.Continue) for n in ast.walk(node))
        joined = self._emit(f"or {MASK} {after[0]}, {after[1]}") if leaves else before
        self._store(MASK, joined, self._active)

    def _loop(self, count: str, body: Sequence[ast.stmt]) -> None:
        broken, continued = self._slot(MASK, NO_LANES), self._slot(MASK, NO_LANES)
        self._loops.append({ast.Break: broken, ast.Continue: continued})
        left, top = self._slot("double", "0.0"), f"loop{next(self._numbers)}"
        self._store("double", self._emit(f"extractelement {REAL} {count}, i32 0"), left)
        self._lines += [f"br label %{top}", f"{top}:"]
        goes_on = self._emit(f"fcmp ogt double {self._load('double', left)}, 0.0")
        lanes = self._load(MASK, self._active)
        with self._if_any(self._emit(f"select i1 {goes_on}, {MASK} {lanes}, {MASK} {NO_LANES}")):
            self._block(body)
            self._move_lanes(continued, self._active)
            self._store(
                "double", self._emit(f"fsub double {self._load('double', left)}, 1.0"), left
            )
            self._lines += [f"br label %{top}", f"{top}.never:"]
        self._move_lanes(broken, self._active)
        self._loops.pop()

    def _real(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value=int(value) | float(value)):
                return constant(value)
            case ast.Name(id=name) if name not in self._variables:
                return self._real(ast.Constant(self._function.__globals__.get(name)))
            case ast.Name() | ast.Attribute():
                return self._load(REAL, self._address(node))
            case ast.UnaryOp(op=ast.USub()):
                return self._emit(f"fneg {REAL} {self._real(node.operand)}")
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                sides = f"{self._real(left)}, {self._real(right)}"
                return self._emit(f"{_ARITHMETIC[type(op)]} {REAL} {sides}")
            case ast.Call(keywords=[]):
                return self._call(ast.unparse(node.func), node)
        raise self._outside_subset(node)

    def _truth(self, node: ast.expr) -> str:
        match node:
            case ast.Compare(left, [op], [right]) if type(op) in _COMPARISONS:
                sides = f"{self._real(left)}, {self._real(right)}"
                return self._emit(f"fcmp {_COMPARISONS[type(op)]} {REAL} {sides}")
            case ast.UnaryOp(op=ast.Not()):
                return self._emit(f"xor {MASK} {self._truth(node.operand)}, {ALL_LANES}")
            case ast.BoolOp(op, [first, *rest]):
                second = self._truth(ast.BoolOp(op, rest) if rest[1:] else rest[0])
                instruction = "and" if isinstance(op, ast.And) else "or"
                return self._emit(f"{instruction} {MASK} {self._truth(first)}, {second}")
        return self._emit(f"fcmp une {REAL} {self._real(node)}, {constant(0)}")

    def _call(self, name: str, node: ast.Call) -> str:
        arguments = [
            f"ptr %.{given.id}"
            if isinstance(given, ast.Name) and given.id in self._structures
            else f"{REAL} {self._real(given)}"
            for given in node.args
        ]
        callee = _OWN_FUNCTIONS.get(name) or self._function.__globals__.get(name)
        if callee in (vector_math.power_of_two, vector_math.binary_exponent):
            return self._on_exponent_bits(arguments[0], writes=callee is vector_math.power_of_two)
        if inspect.isfunction(callee):
            listed = ", ".join([*arguments, f"{MASK} {self._load(MASK, self._active)}"])
            return self._emit(f"call {REAL} {self._module.symbol_of(callee)}({listed})")
        if name in ("min", "max") and len(arguments) == 2:
            first, second = arguments
            comparison = "olt" if name == "min" else "ogt"
            wins = self._emit(f"fcmp {comparison} {second}, {first.removeprefix(REAL)}")
            return self._emit(f"select {MASK} {wins}, {second}, {first}")
        if name in _INSTRUCTIONS:
            return self._external(REAL, f"llvm.{_INSTRUCTIONS[name]}.v{LANES}f64", arguments)
        if not name.startswith("math."):
            raise self._outside_subset(node)
        result = constant(0)
        for lane in range(LANES):  # Any other function of `math` is the C library's.
            scalars = [f"double {self._emit(f'extractelement {a}, i32 {lane}')}" for a in arguments]
            value = self._external("double", name.removeprefix("math."), scalars)
            result = self._emit(f"insertelement {REAL} {result}, double {value}, i32 {lane}")
        return result

    def _on_exponent_bits(self, argument: str, writes: bool) -> str:
        """Added to `ROUNDER`, a small whole number stands in the lowest bits of a double."""
        shift, biased = every_lane("i64", _MANTISSA_BITS), vector_math.ROUNDER + _EXPONENT_BIAS
        if writes:
            total = self._emit(f"fadd {argument}, {constant(biased)}")
            bits = self._emit(f"bitcast {REAL} {total} to {WHOLE}")
            bits = self._emit(f"shl {WHOLE} {bits}, {shift}")
            return self._emit(f"bitcast {WHOLE} {bits} to {REAL}")
        bits = self._emit(f"lshr {WHOLE} {self._emit(f'bitcast {argument} to {WHOLE}')}, {shift}")
        rounder = self._emit(f"bitcast {REAL} {constant(vector_math.ROUNDER)} to {WHOLE}")
        bits = self._emit(f"or {WHOLE} {bits}, {rounder}")
        total = self._emit(f"bitcast {WHOLE} {bits} to {REAL}")
        return self._emit(f"fsub {REAL} {total}, {constant(biased)}")

    def _external(self, kind: str, symbol: str, arguments: Sequence[str]) -> str:
        kinds = ", ".join([kind] * len(arguments))
        self._module.declarations[f"declare {kind} @{symbol}({kinds})"] = None
        return self._emit(f"call {kind} @{symbol}({', '.join(arguments)})")

    def _address(self, node: ast.expr) -> str:
        match node:
            case ast.Name(id=name) if name in self._variables:
                return self._variables[name]
            case ast.Attribute(ast.Name(id=owner), field) if field in self._structures.get(
                owner, ()
            ):
                place = self._structures[owner].index(field)
                return self._emit(f"getelementptr {REAL}, ptr %.{owner}, i32 {place}")
        raise self._outside_subset(node)

    def _assign(self, address: str, value: str) -> None:
        lanes, old = self._load(MASK, self._active), self._load(REAL, address)
        new = self._emit(f"select {MASK} {lanes}, {REAL} {value}, {REAL} {old}")
        self._store(REAL, new, address)

    def _move_lanes(self, source: str, target: str) -> None:
        both = self._emit(f"or {MASK} {self._load(MASK, source)}, {self._load(MASK, target)}")
        self._store(MASK, both, target)
        self._store(MASK, NO_LANES, source)

    @contextmanager
    def _if_any(self, lanes: str) -> Iterator[None]:
        bits = self._emit(f"bitcast {MASK} {lanes} to i{LANES}")
        some, label = self._emit(f"icmp ne i{LANES} {bits}, 0"), f"if{next(self._numbers)}"
        self._lines += [f"br i1 {some}, label %{label}, label %{label}.end", f"{label}:"]
        yield
        self._lines += [f"br label %{label}.end", f"{label}.end:"]

    def _slot(self, kind: str, initial: str) -> str:
        name = f"%slot{next(self._numbers)}"
        self._slots += [f"{name} = alloca {kind}", f"store {kind} {initial}, ptr {name}"]
        return name

    def _load(self, kind: str, address: str) -> str:
        return self._emit(f"load {kind}, ptr {address}")

    def _store(self, kind: str, value: str, address: str) -> None:
        self._lines.append(f"store {kind} {value}, ptr {address}")

    def _emit(self, instruction: str) -> str:
        name = f"%t{next(self._numbers)}"
        self._lines.append(f"{name} = {instruction}")
        return name

    def _outside_subset(self, node: ast.AST) -> RunError:
        line = ast.unparse(node).partition("\n")[0]
        return RunError(
            f"`{line}` in {self._tree.name}() cannot be compiled. "
            "Keep the model to the subset of Python that mrdamper/models/model.py states."
        )
