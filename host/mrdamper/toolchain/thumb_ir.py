"""Lowers a kernel for a Cortex-M: 32-bit ints, an entry for MicroPython, and the marks' hints."""

import ast
import inspect
from typing import Any

from llvmlite import ir

from mrdamper.toolchain import rp2040_divider
from mrdamper.toolchain.lowering import WORD, Body, Module, parameters
from mrdamper.toolchain.subset import Source, checked
from mrdamper_core.native import wait_for_event

MOST_ARGUMENTS = 4  # of an assembler function
MOST_UNROLLED = 16  # turns of a loop

_SELF_CONTAINED = ("nounwind", '"no-builtins"', '"no-jump-tables"="true"')
_WIDE_MASKS = [(1 << bits) - 1 for bits in range(9, 16)]
_WFE = WORD(2)


class ThumbModule(Module):
    """The entry takes a named tuple as the address of a table, with a word for each field."""

    def __init__(self) -> None:
        super().__init__()
        self.types["int"] = WORD

    def with_entry(self, entry: Source, symbol: str) -> Any:
        function = checked(entry, is_step=False)
        if len(function.arguments) > MOST_ARGUMENTS:
            raise function.refusal(f"more than {MOST_ARGUMENTS} arguments from MicroPython")
        signature = ir.FunctionType(WORD, [WORD] * len(function.arguments))
        outer = ir.Function(self.code, signature, symbol)
        code, words = ir.IRBuilder(outer.append_basic_block()), []
        for name, argument in zip(function.arguments, outer.args, strict=True):
            fields = sum(it.startswith(f"{name}.") for it in parameters(function))
            table = code.inttoptr(argument, WORD.as_pointer())
            words += [code.load(code.gep(table, [WORD(at)])) for at in range(fields)] or [argument]
        inner = self.function_of(entry)
        inner.attributes.discard("noinline")
        pairs = zip(words, inner.ftype.args, strict=True)
        values = [code.inttoptr(word, kind) if kind.is_pointer else word for word, kind in pairs]
        result = self.enter(code, inner, values)
        # MicroPython makes an int of whatever is returned, and a large one would allocate.
        code.ret(result if result.type == WORD else WORD(0))
        for each in self.code.functions:
            set.update(each.attributes, _SELF_CONTAINED)  # Its own `add` knows too few.
        return self.code

    def enter(self, code: Any, inner: Any, values: list[Any]) -> Any:
        return code.call(inner, values)

    def helper(self, source: Source, symbol: str) -> Body:
        return _ThumbBody(self, checked(source, is_step=False), symbol)


class _ThumbBody(Body):
    def build(self) -> None:
        is_pasted = "inline" in self.function.marks
        self.compiled.attributes.add("alwaysinline" if is_pasted else "noinline")
        super().build()

    def is_likely(self, node: ast.If) -> bool | None:
        """Not if its branch calls a `@rare` helper."""
        lines = (it for it in node.body if not isinstance(it, ast.If))
        calls = (it for line in lines for it in ast.walk(line) if isinstance(it, ast.Call))
        helpers = filter(inspect.isfunction, (self.function.named(it.func) for it in calls))
        return False if any("rare" in checked(it, is_step=False).marks for it in helpers) else None

    def call(self, callee: Any, values: list[Any]) -> Any:
        if callee is not wait_for_event:
            return super().call(callee, values)
        kind = ir.FunctionType(ir.VoidType(), [WORD])
        hint = self.module.code.declare_intrinsic("llvm.arm.hint", fnty=kind)
        return self.code.call(hint, [_WFE])


class Rp2040Module(ThumbModule):
    """A Cortex-M0+ cannot divide, and has so few registers that a loop's counters are dear."""

    def __init__(self) -> None:
        super().__init__()
        self.divider = WORD(rp2040_divider.ADDRESS).inttoptr(self.types["Volatile"])

    def enter(self, code: Any, inner: Any, values: list[Any]) -> Any:
        kept = code.alloca(WORD, rp2040_divider.KEPT_WORDS)
        code.call(self.function_of(rp2040_divider.save), [self.divider, kept])
        result = code.call(inner, values)
        code.call(self.function_of(rp2040_divider.restore), [self.divider, kept])
        return result

    def helper(self, source: Source, symbol: str) -> Body:
        return _Rp2040Body(self, checked(source, is_step=False), symbol)


class _Rp2040Body(_ThumbBody):
    """It unrolls each short loop whose bounds it knows, from constants or from `known` names."""

    module: Rp2040Module

    def floor_divide(self, dividend: Any, divisor: Any) -> Any:
        divider = self._opaque(self.module.divider)
        return self.call(rp2040_divider.floor_divide, [divider, dividend, divisor])

    def _opaque(self, value: Any) -> Any:
        """The same value, of which LLVM knows nothing, and so cannot rewrite the use."""
        return self.code.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], False)

    def run_function(self) -> None:
        if "unrolled" in self.function.marks and _changes(self.function.body, "terms"):
            raise self.function.refusal("terms =")
        for terms in self.function.marks.get("unrolled", ()):
            with self.code.if_then(self.compare("==", self.value(ast.Name("terms")), WORD(terms))):
                self.known["terms"] = terms
                super().run_function()
                del self.known["terms"]
        super().run_function()

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.For(ast.Name(name), ast.Call(args=bounds)) if _is_plain(node, name):
                numbers = [*map(self._number, bounds)]
                if None not in numbers and len(range(*numbers)) <= MOST_UNROLLED:
                    return self._unroll(name, range(*numbers), node.body)
        return super().statement(node)

    def value(self, node: ast.expr) -> Any:
        match node:
            case _ if type(number := self._number(node)) is int:
                return WORD(number)
            case ast.BinOp(left, ast.BitAnd(), mask) if self._number(mask) in _WIDE_MASKS:
                # Two shifts clear the top bits sooner than a mask that must be fetched.
                cleared = WORD(32 - self._number(mask).bit_length())
                raised = self.code.shl(self.value(left), cleared)
                return self.code.lshr(self._opaque(raised), cleared)
        return super().value(node)

    def function_for(self, callee: Source, values: list[Any]) -> Any:
        """An inline helper gets a copy for its constant arguments, unless it assigns to them."""
        function = checked(callee, is_step=False)
        known = tuple(
            (name, value.constant)
            for name, value in zip(parameters(function), values, strict=True)
            if value.type == WORD and isinstance(value, ir.Constant)
            if not _changes(function.body, name)
        )
        return self.module.function_of(callee, known if "inline" in function.marks else ())

    def _unroll(self, name: str, turns: range, body: list[ast.stmt]) -> None:
        for turn in turns:
            self.known[name] = turn
            self.assign(ast.Name(name), WORD(turn))
            self.run(body)
        self.known.pop(name, None)

    def _number(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name) if name in self.known:
                return self.known[name]
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
                if None not in (sides := (self._number(left), self._number(right))):
                    return sides[0] + (sides[1] if isinstance(sign, ast.Add) else -sides[1])
        return self.function.named(node)


def _is_plain(loop: ast.For, counter: str) -> bool:
    is_left_early = any(isinstance(it, ast.Break | ast.Continue) for it in ast.walk(loop))
    return not is_left_early and not _changes(loop.body, counter)


def _changes(body: list[ast.stmt], name: str) -> bool:
    names = (it for line in body for it in ast.walk(line) if isinstance(it, ast.Name))
    return any(it.id == name and isinstance(it.ctx, ast.Store) for it in names)
