"""Translates a model's step from its Python source, so that the equations stand in one place.

Here is what C and MATLAB share: the walk through statements and expressions, with the same order of
operations as the source.
"""

import ast
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from mrdamper.errors import RunError
from mrdamper.toolchain.subset import Function, Source, checked, reached

INDENT = "    "

_OR, _AND, _COMPARISON, _SUM, _PRODUCT, _UNARY, _ATOM = range(7)
_OPERATORS: dict[type[ast.AST], tuple[str, int]] = {
    ast.Or: ("||", _OR),
    ast.And: ("&&", _AND),
    ast.Eq: ("==", _COMPARISON),
    ast.NotEq: ("!=", _COMPARISON),
    ast.Lt: ("<", _COMPARISON),
    ast.LtE: ("<=", _COMPARISON),
    ast.Gt: (">", _COMPARISON),
    ast.GtE: (">=", _COMPARISON),
    ast.Add: ("+", _SUM),
    ast.Sub: ("-", _SUM),
    ast.Mult: ("*", _PRODUCT),
    ast.Div: ("/", _PRODUCT),
}
#: The functions of `math` that have one name in Python, C and MATLAB.
SAME_NAME = ("exp", "expm1", "log", "log1p", "sqrt", "tanh", "sin", "cos", "atan", "hypot")
SAME_CALLS: dict[object, str] = {getattr(math, name): name for name in SAME_NAME}


def number(value: float) -> str:
    """A literal that reads back as the same double, and never divides as an integer."""
    if not math.isfinite(value):
        raise RunError(f"{value} cannot be written as a number in exported code.")
    return repr(float(value))


def indented(lines: Sequence[str]) -> list[str]:
    return [INDENT + line for line in lines]


class Translator(ABC):
    """Writes one model in one language."""

    #: Words of the language, and of the code around the model, that no name may take.
    RESERVED: ClassVar[frozenset[str]]
    CALLS: ClassVar[Mapping[object, str]]
    MEMBER: ClassVar[str]
    NOT: ClassVar[str]
    IF: ClassVar[str]
    ELSE_IF: ClassVar[str]
    ELSE: ClassVar[str]
    LOOP: ClassVar[str]
    END: ClassVar[str]

    def __init__(self, step: Source) -> None:
        #: The step comes last, and every helper before its callers.
        self.functions = {it: checked(it, is_step=True) for it in reached(step)}
        self.step = self.function = self.functions[step]
        names = [it.name for it in self.functions.values()]
        for name in {it for it in names if names.count(it) > 1}:
            raise RunError(f"The model has two helpers called {name}. Rename one.")

    def source(self) -> str:
        texts = []
        for function in self.functions.values():
            self.function = function
            texts.append("\n".join(self.definition(self.block(function.body, depth=1))))
        return "\n\n".join(texts)

    def constants(self) -> list[str]:
        """`NAME = value;` for each one that the present function uses."""
        names = (it for it in self.function.nodes() if isinstance(it, ast.Name))
        values = {it.id: self.function.named(it) for it in names}
        return [f"{k} = {number(v)};" for k, v in values.items() if isinstance(v, int | float)]

    def written_state(self, function: Function) -> str | None:
        """The argument that holds the state, if `function` or one that it calls writes to it."""
        nodes = (node for it in reached(function.source) for node in self.functions[it].nodes())
        if any(isinstance(it, ast.Attribute) and isinstance(it.ctx, ast.Store) for it in nodes):
            return {kind: name for name, kind in function.arguments.items()}.get("State")
        return None

    def name(self, name: str) -> str:
        return f"{name}_" if name in self.RESERVED else name

    @abstractmethod
    def definition(self, body: list[str]) -> list[str]:
        """The present function, around its translated body."""

    @abstractmethod
    def assignment(self, target: str | None, value: str, written_state: str | None) -> str:
        """`value` is a call that changes `written_state`, if that is given."""

    @abstractmethod
    def leaving(self, value: str | None, written_state: str | None) -> list[str]:
        """A return statement."""

    def block(self, statements: Sequence[ast.stmt], depth: int) -> list[str]:
        return indented([line for node in statements for line in self._statement(node, depth)])

    def _statement(self, node: ast.stmt, depth: int) -> list[str]:
        match node:
            case ast.Assign(targets=[target]):
                return [self.assignment(self._text(target), *self._whole(node.value))]
            case ast.AugAssign():
                value = self._text(ast.BinOp(node.target, node.op, node.value))
                return [self.assignment(self._text(node.target), value, None)]
            case ast.Expr():
                return [self.assignment(None, *self._whole(node.value))]
            case ast.Return():
                return self.leaving(*(self._whole(node.value) if node.value else (None, None)))
            case ast.If():
                return [*self._branches(node, self.IF, depth), self.END]
            case ast.For(iter=ast.Call(args=[count])):
                opening = self.LOOP.format(counter=f"pass_{depth}", count=self._text(count, _ATOM))
                return [opening, *self.block(node.body, depth + 1), self.END]
            case ast.Break() | ast.Continue():
                return [f"{ast.unparse(node)};"]
        return []

    def _branches(self, node: ast.If, opening: str, depth: int) -> Iterator[str]:
        yield opening.format(self._text(node.test))
        yield from self.block(node.body, depth)
        match node.orelse:
            case [ast.If() as other]:
                yield from self._branches(other, self.ELSE_IF, depth)
            case [_, *_]:
                yield self.ELSE
                yield from self.block(node.orelse, depth)

    def _whole(self, node: ast.expr) -> tuple[str, str | None]:
        """An expression that stands alone, and so may be a call that writes to the state."""
        if isinstance(node, ast.Call) and self._writes_state(node):
            return self._call(node), self.written_state(self.function)
        return self._text(node), None

    def _writes_state(self, call: ast.Call) -> bool:
        callee = self.functions.get(self.function.named(call.func))
        return bool(callee and self.written_state(callee))

    def _text(self, node: ast.expr, binding: int = _OR) -> str:
        text, own_binding = self._expression(node)
        return text if own_binding >= binding else f"({text})"

    def _expression(self, node: ast.expr) -> tuple[str, int]:
        match node:
            case ast.Name(id=name):
                return self.name(name), _ATOM
            case ast.Attribute(value=ast.Name(id=owner)) if owner in self.function.arguments:
                return f"{self.name(owner)}{self.MEMBER}{self.name(node.attr)}", _ATOM
            case ast.Constant() | ast.Attribute():
                return number(self.function.named(node)), _ATOM
            case ast.UnaryOp(op=ast.USub()):
                return f"-{self._text(node.operand, _ATOM)}", _UNARY
            case ast.UnaryOp(op=ast.Not()):
                return f"{self.NOT}{self._text(node.operand, _ATOM)}", _UNARY
            case ast.BoolOp():
                symbol, binding = _OPERATORS[type(node.op)]
                return f" {symbol} ".join(self._text(v, _COMPARISON) for v in node.values), binding
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                symbol, binding = _OPERATORS[type(op)]
                sides = self._text(left, max(binding, _SUM)), self._text(right, binding + 1)
                return f" {symbol.replace('!', self.NOT)} ".join(sides), binding
            case ast.Call() if not self._writes_state(node):
                return self._call(node), _ATOM
        raise self.function.refusal(node)

    def _call(self, node: ast.Call) -> str:
        callee = self.function.named(node.func)
        name = self.name(callee.__name__) if callee in self.functions else self.CALLS.get(callee)
        if name is None:
            raise self.function.refusal(node)
        return f"{name}({', '.join(map(self._text, node.args))})"
