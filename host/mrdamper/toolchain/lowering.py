"""Translates a kernel, and all that it calls, from its Python source to LLVM's instructions.

A variable keeps the type of its first value, and an index is never checked.
"""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from mrdamper.toolchain.subset import Function, Source, checked, definition
from mrdamper.toolchain.symbols import Record

BIT, BYTE, WORD, LONG = map(ir.IntType, (1, 8, 32, 64))
DOUBLE = ir.DoubleType()

#: Emits the instructions for a value when it is called.
_Later = Callable[[], Any]
#: The arguments whose values one copy of a function is made for.
Known = tuple[tuple[str, int], ...]
_ARRAYS = {"Words": WORD, "Bytes": BYTE, "Floats": DOUBLE, "Lanes": DOUBLE, "Indices": LONG}
_VOLATILE_SPACE = 1  # which only sets the type apart
INT_OPERATORS = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.LShift: "shl", ast.RShift: "ashr"},
    **{ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor"},
}
_FLOAT_OPERATORS = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"}
_TESTS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}


def by_address(declaration: Source) -> Source:
    """A call of this goes to the machine code whose address is its first argument."""
    declaration.is_called_by_address = True  # type: ignore[attr-defined]
    return declaration


def parameters(function: Function) -> dict[str, str]:
    """Each one's annotation, with a named tuple's fields as `name.field`."""
    flat: dict[str, str] = {}
    for name, kind in function.arguments.items():
        record: Any = function.source.__globals__.get(kind)
        if hasattr(record, "_fields"):
            fields = Record.of(definition(record)).fields
            flat |= {f"{name}.{field}": annotation for field, annotation in fields.items()}
        else:
            flat[name] = kind
    return flat


def _dotted(node: ast.expr) -> str | None:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _mark_volatile(access: Any, place: Any) -> None:
    """llvmlite has no word for it."""
    if place.type.addrspace == _VOLATILE_SPACE:
        access.descr(text := [""])
        access.descr = lambda lines: lines.append("".join(text).replace(" ", " volatile ", 1))


class Module:
    """The functions that one entry reaches. Here an int has 64 bits, and a float is one double."""

    def __init__(self) -> None:
        self.code = ir.Module()
        self.types: dict[str, Any] = {"None": ir.VoidType(), "int": LONG, "float": DOUBLE}
        self.types |= {kind: item.as_pointer() for kind, item in _ARRAYS.items()}
        self.types["Volatile"] = WORD.as_pointer(_VOLATILE_SPACE)
        #: For each type of array whose items are read by name, those names.
        self.fields: Mapping[str, Sequence[str]] = {}
        self._functions: dict[tuple[Source, Known], Any] = {}

    def with_entry(self, entry: Source, symbol: str) -> Any:
        """All else in the module is hidden."""
        Body(self, checked(entry, is_step=False), symbol).build()
        return self.code

    def function_of(self, source: Source, known: Known = ()) -> Any:
        if (source, known) not in self._functions:
            body = self.helper(source, f"{source.__name__}.{len(self._functions)}")
            body.compiled.linkage = "internal"
            body.known = dict(known)
            self._functions[source, known] = body.compiled
            body.build()
        return self._functions[source, known]

    def helper(self, source: Source, symbol: str) -> "Body":
        return Body(self, checked(source, is_step=False), symbol)


class Body:
    """Every variable is a slot on the stack, which LLVM then turns into a register."""

    def __init__(self, module: Module, function: Function, symbol: str, *more: Any) -> None:
        """`more` are the types of arguments that the source does not show."""
        self.module, self.function = module, function
        self.int, self.float = module.types["int"], module.types["float"]
        kinds = parameters(function)
        for kind in {*kinds.values(), function.result} - module.types.keys():
            raise function.refusal(kind)
        types = [*(module.types[it] for it in kinds.values()), *more]
        self.result = module.types[function.result]
        self.compiled = ir.Function(module.code, ir.FunctionType(self.result, types), symbol)
        self.stack = ir.IRBuilder(self.compiled.append_basic_block())
        self.code = ir.IRBuilder(self.compiled.append_basic_block())
        self.slots = dict(zip(kinds, map(self.slot, self.compiled.args), strict=False))
        self.known: dict[str, int] = {}
        #: For each enclosing loop, what `continue` and `break` need.
        self.loops: list[tuple[Any, Any]] = []

    def build(self) -> None:
        self.run_function()
        self.stack.branch(self.compiled.blocks[1])

    def run_function(self) -> None:
        self.run(self.function.body)
        if self.function.result == "None":
            self.code.ret_void()
        else:
            self.code.unreachable()

    def slot(self, first: Any) -> Any:
        """A variable that holds an argument or a constant when the function starts."""
        self.stack.store(first, slot := self.stack.alloca(first.type))
        return slot

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            self.statement(statement)

    def statement(self, node: ast.stmt) -> None:
        code = self.code
        match node:
            case ast.Expr():
                self.value(node.value)
            case ast.Assign():
                value = self.value(node.value)
                for target in node.targets:
                    self.assign(target, value)
            case ast.AugAssign():
                self.assign(node.target, self.value(ast.BinOp(node.target, node.op, node.value)))
            case ast.If():
                with code.if_else(self.test(node.test), self.is_likely(node)) as branches:
                    for branch, statements in zip(branches, (node.body, node.orelse), strict=True):
                        with branch:
                            self.run(statements)
            case ast.While():
                with self.looping(lambda: self.test(node.test)):
                    self.run(node.body)
            case ast.For(iter=ast.Call(args=bounds)):
                with self.counting([self.cast(self.int, self.value(it)) for it in bounds]) as count:
                    self.assign(node.target, count)
                    self.run(node.body)
            case ast.For(target=ast.Tuple(names)):  # Over a constant table, so it is unrolled.
                for row in self.function.named(node.iter):
                    for name, number in zip(names, row, strict=True):
                        self.assign(name, self.int(number))
                    self.run(node.body)
            case ast.Return() | ast.Continue() | ast.Break():
                if not isinstance(node, ast.Return):
                    code.branch(self.loops[-1][isinstance(node, ast.Break)])
                elif node.value:
                    code.ret(self.cast(self.result, self.value(node.value)))
                else:
                    code.ret_void()
                code.position_at_end(code.append_basic_block())  # which nothing reaches

    def is_likely(self, node: ast.If) -> bool | None:
        return None

    @contextmanager
    def counting(self, bounds: list[Any], goes_on: _Later | None = None) -> Iterator[Any]:
        """A loop over `range(*bounds)`, which also ends when `goes_on` fails."""
        code, counter = self.code, self.stack.alloca(self.int)
        start, stop, step = (*[self.int(0)] * (len(bounds) == 1), *bounds, self.int(1))[:3]
        code.store(start, counter)

        def has_turn() -> Any:
            at, rises = code.load(counter), self.compare(">", step, self.int(0))
            is_inside = code.select(rises, self.compare("<", at, stop), self.compare(">", at, stop))
            return code.and_(is_inside, goes_on()) if goes_on else is_inside

        with self.looping(has_turn):
            code.store(code.add(at := code.load(counter), step), counter)
            yield at

    @contextmanager
    def looping(self, goes_on: _Later) -> Iterator[None]:
        code = self.code
        test, turn, after = (code.append_basic_block() for _ in range(3))
        code.branch(test)
        code.position_at_end(test)
        code.cbranch(goes_on(), turn, after)
        code.position_at_end(turn)
        self.loops.append((test, after))
        yield
        self.loops.pop()
        code.branch(test)
        code.position_at_end(after)

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name) and target.id not in self.slots:
            self.slots[target.id] = self.stack.alloca(value.type)
        place = self.place(target)
        _mark_volatile(self.code.store(self.cast(place.type.pointee, value), place), place)

    def place(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Subscript):
            index = self.cast(self.int, self.value(node.slice))
            return self.code.gep(self.value(node.value), [index], inbounds=True)
        if (name := _dotted(node)) not in self.slots:
            raise self.function.refusal(node)
        return self.slots[name]

    def value(self, node: ast.expr) -> Any:
        code = self.code
        match node:
            case _ if isinstance(number := self.function.named(node), int | float):
                return self.float(number) if isinstance(number, float) else self.int(int(number))
            case ast.BinOp():
                return self.arithmetic(node, self.value(node.left), self.value(node.right))
            case ast.UnaryOp(op=ast.USub()):
                return self.negated(self.value(node.operand))
            case ast.UnaryOp() | ast.Compare():
                return code.zext(self.test(node), self.int)
            case ast.BoolOp():
                return self._short_circuit(node, self.value)
            case ast.IfExp():
                ways = [lambda: self.value(node.body), lambda: self.value(node.orelse)]
                return self._choose(self.test(node.test), *ways)
            case ast.Subscript(array, ast.Slice(ast.expr() as start)):  # The same memory.
                return self.place(ast.Subscript(array, start))
            case ast.Call():
                return self.call(self.function.named(node.func), list(self._arguments(node)))
        item = code.load(place := self.place(node))
        _mark_volatile(item, place)
        widen = code.zext if item.type == BYTE else code.sext
        return widen(item, self.int) if isinstance(item.type, ir.IntType) else item

    def test(self, node: ast.expr) -> Any:
        match node:
            case ast.Compare(left, [order], [right]):
                return self.compare(_TESTS[type(order)], self.value(left), self.value(right))
            case ast.UnaryOp(op=ast.Not()):
                return self.code.not_(self.test(node.operand))
            case ast.BoolOp():
                return self._short_circuit(node, self.test)
        return self.truth(self.value(node))

    def _arguments(self, call: ast.Call) -> Iterator[Any]:
        for argument in call.args:
            fields = [it for it in self.slots if it.startswith(f"{_dotted(argument)}.")]
            yield from map(self.value, map(ast.Name, fields) if fields else [argument])

    def call(self, callee: Any, values: list[Any]) -> Any:
        if callee is int:
            is_real = values[0].type == DOUBLE
            return self.code.fptosi(*values, self.int) if is_real else self.cast(self.int, *values)
        if hasattr(callee, "is_called_by_address"):
            address, *values = values
            kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
            return self.code.call(self.code.inttoptr(address, kind.as_pointer()), values)
        if callee is abs:
            callee, values = max, [*values, self.negated(*values)]
        if callee in (min, max):
            best, *others = self.alike(*values)
            for value in others:
                is_better = self.compare("<" if callee is min else ">", value, best)
                best = self.code.select(is_better, value, best)
            return best
        function = self.function_for(callee, values)
        return self.code.call(function, [*map(self.cast, function.ftype.args, values)])

    def function_for(self, callee: Source, values: list[Any]) -> Any:
        return self.module.function_of(callee)

    def arithmetic(self, node: ast.BinOp, left: Any, right: Any) -> Any:
        code, operator = self.code, type(node.op)
        if operator is ast.Pow and ast.unparse(node.right) == "2":
            operator, right = ast.Mult, left
        if operator is ast.Div:
            right = self.cast(self.float, right)
        left, right = self.alike(left, right)
        if method := (INT_OPERATORS if left.type == self.int else _FLOAT_OPERATORS).get(operator):
            return getattr(code, method)(left, right)
        if operator not in (ast.FloorDiv, ast.Mod) or left.type != self.int:
            raise self.function.refusal(node)
        quotient = self.floor_divide(left, right)
        return quotient if operator is ast.FloorDiv else code.sub(left, code.mul(quotient, right))

    def floor_divide(self, dividend: Any, divisor: Any) -> Any:
        """Python rounds down, and a processor towards 0. A divisor of 0 would end the process."""
        code = self.code
        divisor = code.select(self.truth(divisor), divisor, self.int(1))
        remainder = code.srem(dividend, divisor)
        is_negative = self.compare("<", code.xor(remainder, divisor), self.int(0))
        excess = code.zext(code.and_(self.truth(remainder), is_negative), self.int)
        return code.sub(code.sdiv(dividend, divisor), excess)

    def _short_circuit(self, node: ast.BoolOp, work_out: Callable[[ast.expr], Any]) -> Any:
        first, rest = work_out(node.values[0]), node.values[1:]
        ways = [lambda: first, lambda: work_out(ast.BoolOp(node.op, rest) if rest[1:] else rest[0])]
        holds = first if first.type == BIT else self.truth(first)
        return self._choose(holds, *(ways if isinstance(node.op, ast.Or) else ways[::-1]))

    def _choose(self, test: Any, if_true: _Later, if_false: _Later) -> Any:
        """Only the chosen way is worked out. The first gives the type."""
        slot = None
        with self.code.if_else(test) as branches:
            for branch, way in zip(branches, (if_true, if_false), strict=True):
                with branch:
                    value = way()
                    slot = slot or self.stack.alloca(value.type)
                    self.code.store(self.cast(slot.type.pointee, value), slot)
        return self.code.load(slot)

    def negated(self, value: Any) -> Any:
        return self.code.neg(value) if value.type == self.int else self.code.fneg(value)

    def truth(self, value: Any) -> Any:
        return self.compare("!=", value, self.int(0))

    def compare(self, test: str, left: Any, right: Any) -> Any:
        left, right = self.alike(left, right)
        if left.type == self.int:
            return self.code.icmp_signed(test, left, right)
        with_nan = self.code.fcmp_unordered if test == "!=" else self.code.fcmp_ordered
        return with_nan(test, left, right)

    def alike(self, *values: Any) -> list[Any]:
        kind = self.int if all(value.type == self.int for value in values) else self.float
        return [self.cast(kind, value) for value in values]

    def cast(self, kind: Any, value: Any) -> Any:
        """Only what loses nothing, but for an int's top bits in an array of narrower items."""
        code = self.code
        if value.type == kind:
            return value
        if isinstance(kind, ir.VectorType) and value.type in (self.int, DOUBLE):
            first = code.insert_element(kind(None), self.cast(DOUBLE, value), WORD(0))
            return code.shuffle_vector(first, first, ir.VectorType(WORD, kind.count)(0))
        if value.type != self.int or not isinstance(kind, ir.IntType | ir.DoubleType):
            raise self.function.refusal(f"a {value.type} as a {kind}")
        return code.sitofp(value, kind) if kind == DOUBLE else code.trunc(value, kind)
