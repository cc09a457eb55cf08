"""Lowers one of the board's kernels so that it runs as several boards at once, one in each lane.

Each item of `Words` is then a vector of 32-bit words. Branches run under masks, as a step's do. An
int that comes from constants and loop counters alone stays a single number, so it is a cheap index.
A store needs such an index, and a variable that is set from a counter must stay inside its loop.
"""

import ast
import copy
import inspect
from collections import Counter
from typing import Any

from llvmlite import ir

from mrdamper.toolchain.lowering import DOUBLE, INT_OPERATORS, WORD, Body, Module
from mrdamper.toolchain.subset import Function, Source, checked
from mrdamper.toolchain.vector_ir import LANES, MASK, Masked, Vector, any_lane

_WORDS, _REALS = Vector(WORD, LANES), Vector(DOUBLE, LANES)
_ALIGNMENT = 4
#: In place of "int", for one that may differ between the lanes.
_VARYING = "varying"


class WordLanesModule(Module):
    """The entry takes only `Words`, as arrays with the axes [word, lane]. It returns nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.types |= {"int": WORD, _VARYING: _WORDS, "Words": _WORDS.as_pointer()}
        self._copies: dict[tuple[Source, tuple[bool, ...]], Any] = {}

    def with_entry(self, entry: Source, symbol: str) -> Any:
        inner = self.copy_of(entry, ())
        outer = ir.Function(
            self.code, ir.FunctionType(ir.VoidType(), inner.ftype.args[:-1]), symbol
        )
        code = ir.IRBuilder(outer.append_basic_block())
        code.call(inner, [*outer.args, MASK(True)])
        code.ret_void()
        return self.code

    def copy_of(self, source: Source, varying: tuple[bool, ...]) -> Any:
        """`varying` says of each argument whether it differs between the lanes."""
        if (source, varying) not in self._copies:
            function = copy.copy(checked(source, is_step=False))
            names = {name for name, it in zip(function.arguments, varying, strict=False) if it}
            names |= _assignments(function).keys() & function.arguments.keys()
            function.arguments = function.arguments | dict.fromkeys(names, _VARYING)
            function.result = _VARYING if function.returns_value else "None"
            body = _Kernel(self, function, f"{function.name}.{len(self._copies)}")
            body.compiled.linkage = "internal"
            if "inline" in function.marks:
                body.compiled.attributes.add("alwaysinline")
            self._copies[source, varying] = body.compiled
            body.build()
        return self._copies[source, varying]


class _Kernel(Masked):
    module: WordLanesModule
    lanes = _WORDS

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.While(test, body):
                with self.looping(lambda: any_lane(self.code, self._only_active(self.test(test)))):
                    self.statement(ast.If(test, body, []))
            case ast.For(ast.Name(name), ast.Call(args=[_] | [_, _] as bounds), body):
                *start, stop = map(self.value, bounds)
                if stop.type == _WORDS:
                    is_inside = ast.Compare(ast.Name(name), [ast.Lt()], bounds[-1:])
                    body = [ast.If(is_inside, body, [])]
                    stop = self.code.select(self.code.load(self.active), stop, _WORDS(0))
                    stop = self.external(f"llvm.vector.reduce.smax.v{LANES}i32", [stop], WORD)
                with self.counting([*start, stop]) as count:
                    Body.assign(self, ast.Name(name), count)
                    self.run(body)
            case ast.For() | ast.Break() | ast.Continue():
                raise self.function.refusal(node)
            case _:
                super().statement(node)

    def assign(self, target: ast.expr, value: Any) -> None:
        if not isinstance(target, ast.Name):
            place = self.place(target)
            self.code.store(self.merged(value, self._load(place)), place, _ALIGNMENT)
        elif value.type == WORD and _assignments(self.function)[target.id] == 1:
            Body.assign(self, target, value)
        else:
            super().assign(target, value)

    def value(self, node: ast.expr) -> Any:
        code = self.code
        match node:
            case ast.Subscript(array, index):
                return self._item(self.value(array), self.value(index))
            case ast.IfExp(test, first, second):
                holds, ways = Body.test(self, test), [self.value(first), self.value(second)]
                return code.select(holds, *self.alike(*ways, holds)[:2])
            case ast.BoolOp() | ast.Compare() | ast.UnaryOp(op=ast.Not()):
                raise self.function.refusal(node)
        return super().value(node)

    def _item(self, array: Any, index: Any) -> Any:
        code = self.code
        if index.type == WORD:
            return self._load(code.gep(array, [index], inbounds=True))
        index, items = code.select(code.load(self.active), index, _WORDS(0)), _WORDS(0)
        for lane in map(WORD, range(LANES)):
            word = self._item(array, code.extract_element(index, lane))
            items = code.insert_element(items, code.extract_element(word, lane), lane)
        return items

    def _load(self, place: Any) -> Any:
        return self.code.load(place, align=_ALIGNMENT)

    def test(self, node: ast.expr) -> Any:
        return self.cast(MASK, super().test(node))

    def _only_active(self, lanes: Any) -> Any:
        return self.code.and_(lanes, self.code.load(self.active))

    def call(self, callee: Any, values: list[Any]) -> Any:
        if not inspect.isfunction(callee):
            return super().call(callee, values)
        function = self.module.copy_of(callee, tuple(it.type == _WORDS for it in values))
        values = [*map(self.cast, function.ftype.args, values), self.code.load(self.active)]
        return self.code.call(function, values)

    def arithmetic(self, node: ast.BinOp, left: Any, right: Any) -> Any:
        """Lanes that are not active may hold anything, so no operation may be undefined."""
        code, operator = self.code, type(node.op)
        if operator in (ast.LShift, ast.RShift):
            right = code.and_(right, right.type(31))
        if operator in INT_OPERATORS:
            return getattr(code, INT_OPERATORS[operator])(*self.alike(left, right))
        if operator is not ast.FloorDiv:
            raise self.function.refusal(node)
        # No processor divides vectors of ints. A double's quotient of two words rounds down alike.
        left, right = (self.cast(_WORDS, it) for it in (left, right))
        is_defined = self._only_active(self.truth(right))
        right = code.select(is_defined, right, _WORDS(1))
        ratio = code.fdiv(code.sitofp(left, _REALS), code.sitofp(right, _REALS))
        return code.fptosi(self.external(f"llvm.floor.v{LANES}f64", [ratio]), _WORDS)

    def negated(self, value: Any) -> Any:
        return self.code.sub(value.type(0), value)

    def compare(self, test: str, left: Any, right: Any) -> Any:
        return self.code.icmp_signed(test, *self.alike(left, right))

    def alike(self, *values: Any) -> list[Any]:
        is_varying = any(isinstance(it.type, ir.VectorType) for it in values)
        return [self.cast(_WORDS, it) if is_varying and it.type == WORD else it for it in values]

    def cast(self, kind: Any, value: Any) -> Any:
        if value.type == kind:
            return value
        if not isinstance(kind, ir.VectorType) or value.type != kind.element:
            raise self.function.refusal(f"a {value.type} as a {kind}")
        first = self.code.insert_element(kind(None), value, WORD(0))
        return self.code.shuffle_vector(first, first, _WORDS(0))


def _assignments(function: Function) -> Counter[str]:
    """How often the source sets each variable."""
    names = (it for it in function.nodes() if isinstance(it, ast.Name))
    return Counter(it.id for it in names if isinstance(it.ctx, ast.Store))
