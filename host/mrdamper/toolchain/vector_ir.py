"""Lowers a model's step so that it steps several parameter sets at once, one in each lane.

Lanes may take different branches, so a mask says which are active (Pharr and Mark, "ispc", 2012).
Both sides of an `if` run, each under its mask, and a side that no lane takes is skipped. No lane
affects another's result.
"""

import ast
import inspect
import math
from collections.abc import Mapping, Sequence
from typing import Any

from llvmlite import ir

from mrdamper.toolchain import vector_math
from mrdamper.toolchain.lowering import BIT, DOUBLE, LONG, WORD, Body, Module
from mrdamper.toolchain.subset import Function, Source, checked, definition

LANES = 8


class Vector(ir.VectorType):  # type: ignore[misc]
    def format_constant(self, value: Any) -> str:
        """All ours are the same in every lane, and spelling each lane out is slow."""
        return f"splat ({value[0]})"


_REALS, _BITS, MASK = (Vector(it, LANES) for it in (DOUBLE, LONG, BIT))
_INSTRUCTIONS = {abs: "fabs", math.fabs: "fabs", math.sqrt: "sqrt", math.copysign: "copysign"}
_OWN_FUNCTIONS: dict[object, Source] = {math.pow: vector_math.power} | {
    getattr(math, name): getattr(vector_math, name) for name in ("exp", "expm1", "log", "tanh")
}
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023


class VectorModule(Module):
    """A float is a vector. The entry is a kernel, with arrays of `Lanes`, none of which overlap."""

    def __init__(self, fields: Mapping[str, Sequence[str]]) -> None:
        super().__init__()
        self.fields = fields
        self.types |= {"float": _REALS} | dict.fromkeys(["Lanes", *fields], _REALS.as_pointer())

    def with_entry(self, entry: Source, symbol: str) -> Any:
        body = _Kernel(self, checked(entry, is_step=False), symbol)
        for argument in body.compiled.args:
            if argument.type.is_pointer:
                argument.add_attribute("noalias")
        body.build()
        return self.code

    def is_step(self, source: Source) -> bool:
        """A step takes nothing but floats, its parameters and its state."""
        kinds = [it.annotation for it in definition(source).args.args if it.annotation]
        return {*map(ast.unparse, kinds)} <= {"float", *self.fields}

    def helper(self, source: Source, symbol: str) -> Body:
        if not self.is_step(source):
            body = _Kernel(self, checked(source, is_step=False), symbol)
            body.compiled.attributes.add("alwaysinline")
            return body
        return _Step(self, checked(source, is_step=True), symbol)


class _Kernel(Body):
    """All its lanes are active, `force[lane]` reads one, and a float is true if it is in any."""

    module: VectorModule

    def truth(self, value: Any) -> Any:
        holds = super().truth(value)
        return any_lane(self.code, holds) if holds.type == MASK else holds

    def value(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Subscript) and (lanes := self.value(node.value)).type == _REALS:
            return self.code.extract_element(lanes, self.value(node.slice))
        return super().value(node)

    def call(self, callee: Any, values: list[Any]) -> Any:
        is_step = inspect.isfunction(callee) and self.module.is_step(callee)
        return super().call(callee, [*values, *[MASK(True)] * is_step])


class Masked(Body):
    """A function whose values are vectors of `lanes`. It takes the mask as one more argument."""

    lanes: Any

    def __init__(self, module: Module, function: Function, symbol: str) -> None:
        super().__init__(module, function, symbol, MASK)
        self.active = self.slot(self.compiled.args[-1])
        self._returned = self.slot(self.lanes(ir.Undefined))

    def run_function(self) -> None:
        self.run(self.function.body)
        if self.function.returns_value:
            self.code.ret(self.code.load(self._returned))
        else:
            self.code.ret_void()

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for place, statement in enumerate(statements, start=1):
            self.statement(statement)
            if _holds(statement, ast.Return | ast.Break) and statements[place:]:
                with self.code.if_then(self._any_active()):
                    return self.run(statements[place:])
        return None

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Return():
                if node.value:
                    value = self.merged(self.value(node.value), self.code.load(self._returned))
                    self.code.store(value, self._returned)
                self.code.store(MASK(False), self.active)
            case ast.If():
                self._branch(node)
            case _:
                super().statement(node)

    def _branch(self, node: ast.If) -> None:
        code, after = self.code, []
        test, before = self.test(node.test), code.load(self.active)
        for lanes, statements in ((test, node.body), (code.not_(test), node.orelse)):
            code.store(code.and_(before, lanes), self.active)
            with code.if_then(self._any_active()):
                self.run(statements)
            after.append(code.load(self.active))
        leaves = _holds(node, ast.Return | ast.Break | ast.Continue)
        code.store(code.or_(*after) if leaves else before, self.active)

    def assign(self, target: ast.expr, value: Any) -> None:
        """A new variable needs no mask, unless a later turn of a loop meets it again."""
        if isinstance(target, ast.Name) and target.id not in self.slots:
            self.slots[target.id] = self.slot(self.lanes(None))
            if not self.loops:
                return super().assign(target, value)
        return super().assign(target, self.merged(value, self.code.load(self.place(target))))

    def merged(self, value: Any, before: Any) -> Any:
        return self.code.select(self.code.load(self.active), self.cast(self.lanes, value), before)

    def test(self, node: ast.expr) -> Any:
        if not isinstance(node, ast.BoolOp):
            return super().test(node)
        code, before = self.code, self.code.load(self.active)
        is_and, result = isinstance(node.op, ast.And), self.test(node.values[0])
        for operand in node.values[1:]:  # It may write to the state, so decided lanes skip it.
            code.store(code.and_(before, result if is_and else code.not_(result)), self.active)
            result = (code.and_ if is_and else code.or_)(result, self.test(operand))
        code.store(before, self.active)
        return result

    def external(self, symbol: str, values: list[Any], result: Any = None) -> Any:
        kind = ir.FunctionType(result or values[0].type, [it.type for it in values])
        return self.code.call(self.module.code.declare_intrinsic(symbol, fnty=kind), values)

    def _any_active(self) -> Any:
        return any_lane(self.code, self.code.load(self.active))


class _Step(Masked):
    lanes = _REALS

    def build(self) -> None:
        self.compiled.attributes.add("alwaysinline")
        super().build()

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Break() | ast.Continue():
                self._move_lanes(self.active, self.loops[-1][isinstance(node, ast.Break)])
            case ast.For(iter=ast.Call(args=[count])):
                self._repeat(self.function.named(count), node.body)
            case _:
                super().statement(node)

    def _repeat(self, count: int, body: list[ast.stmt]) -> None:
        """Lanes wait in one mask after a `continue`, and in another after a `break`."""
        continued, broken = self.slot(MASK(False)), self.slot(MASK(False))
        with self.counting([LONG(count)], self._any_active):
            self.loops[-1] = continued, broken
            self.run(body)
            self._move_lanes(continued, self.active)
        self._move_lanes(broken, self.active)

    def place(self, node: ast.expr) -> Any:
        match node:
            case ast.Attribute(ast.Name(name) as owner, field) if field in (
                fields := self.module.fields.get(self.function.arguments[name], ())
            ):
                return self.code.gep(self.value(owner), [WORD(fields.index(field))])
        return super().place(node)

    def call(self, callee: Any, values: list[Any]) -> Any:
        code, callee = self.code, _OWN_FUNCTIONS.get(callee, callee)
        if callee in (vector_math.power_of_two, vector_math.binary_exponent):
            return self._on_exponent_bits(values[0], writes=callee is vector_math.power_of_two)
        if inspect.isfunction(callee):
            return super().call(callee, [*values, code.load(self.active)])
        if callee in (min, max):
            return super().call(callee, values)
        if callee in _INSTRUCTIONS:
            return self.external(f"llvm.{_INSTRUCTIONS[callee]}.v{LANES}f64", values)
        result = _REALS(0.0)
        for lane in map(WORD, range(LANES)):  # Any other function of `math` is the C library's.
            numbers = [code.extract_element(it, lane) for it in values]
            result = code.insert_element(result, self.external(callee.__name__, numbers), lane)
        return result

    def value(self, node: ast.expr) -> Any:
        is_whole = isinstance(number := self.function.named(node), int)
        return _REALS(float(number)) if is_whole else super().value(node)

    def _on_exponent_bits(self, value: Any, writes: bool) -> Any:
        """Added to `ROUNDER`, a small whole number stands in the lowest bits of a double."""
        code, shift = self.code, _BITS(_MANTISSA_BITS)
        biased = _REALS(vector_math.ROUNDER + _EXPONENT_BIAS)
        if writes:
            bits = code.bitcast(code.fadd(value, biased), _BITS)
            return code.bitcast(code.shl(bits, shift), _REALS)
        exponent = code.lshr(code.bitcast(value, _BITS), shift)
        bits = code.or_(exponent, code.bitcast(_REALS(vector_math.ROUNDER), _BITS))
        return code.fsub(code.bitcast(bits, _REALS), biased)

    def _move_lanes(self, source: Any, target: Any) -> None:
        self.code.store(self.code.or_(self.code.load(source), self.code.load(target)), target)
        self.code.store(MASK(False), source)


def any_lane(code: Any, mask: Any) -> Any:
    bits = code.bitcast(mask, ir.IntType(LANES))
    return code.icmp_unsigned("!=", bits, bits.type(0))


def _holds(statement: ast.stmt, kinds: Any) -> bool:
    return any(isinstance(node, kinds) for node in ast.walk(statement))
