"""Translates a model's step from its Python source, so that the equations stand in one place.

models/model.py states the subset of Python. Here is what the languages share: the walk through
statements and expressions, with the same order of operations as the source.
"""

import ast
import inspect
import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import ClassVar

from mrdamper.errors import RunError
from mrdamper.models.model import Model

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


@dataclass(frozen=True)
class Function:
    """A step or a helper. `arguments` gives each one's type: Parameters, State or float."""

    name: str
    summary: str
    arguments: Mapping[str, str]
    constants: Mapping[str, float]
    locals: Sequence[str]
    unused: Sequence[str]
    returns_value: bool
    #: The argument that holds the state, if this function or one that it calls writes to it.
    written_state: str | None
    body: Sequence[ast.stmt]


def parse_functions(model: Model) -> dict[str, Function]:
    """The step comes last, and every helper before its callers."""
    parsed: dict[str, Function] = {}
    for function in model.functions():
        if function.__name__ in parsed:
            raise RunError(f"{model.name} has two helpers called {function.__name__}. Rename one.")
        parsed[function.__name__] = _parse(function, parsed)
    return parsed


def _parse(function: FunctionType, earlier: Mapping[str, Function]) -> Function:
    tree = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(tree, ast.FunctionDef)
    summary = ast.get_docstring(tree) or ""
    body = tree.body[bool(summary) :]
    arguments = {a.arg: ast.unparse(a.annotation or ast.Name("float")) for a in tree.args.args}
    nodes = [node for statement in body for node in ast.walk(statement)]
    names = dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name))
    own = [name for name in function.__code__.co_varnames if name not in (*arguments, "_")]
    reached = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    writes = any(isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store) for n in nodes)
    writes |= any(earlier[name].written_state for name in reached if name in earlier)
    state = next((name for name, kind in arguments.items() if kind == "State"), None)
    return Function(
        name=tree.name,
        summary=summary.partition("\n")[0],
        arguments=arguments,
        constants={k: v for k, v in reached.items() if k in names and isinstance(v, int | float)},
        locals=own,
        unused=[name for name in arguments if name not in names],
        returns_value=any(isinstance(node, ast.Return) and node.value for node in nodes),
        written_state=state if writes else None,
        body=body,
    )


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
    CALLS: ClassVar[Mapping[str, str]]
    MEMBER: ClassVar[str]
    NOT: ClassVar[str]
    IF: ClassVar[str]
    ELSE_IF: ClassVar[str]
    ELSE: ClassVar[str]
    LOOP: ClassVar[str]
    END: ClassVar[str]

    def __init__(self, model: Model) -> None:
        self.model = model
        self.functions = parse_functions(model)
        self.step = self.function = self.functions[model.step.__name__]

    def source(self) -> str:
        texts = []
        for function in self.functions.values():
            self.function = function
            texts.append("\n".join(self.definition(self.block(function.body, depth=1))))
        return "\n\n".join(texts)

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
            case ast.Assign(targets=[ast.Name() | ast.Attribute() as target]):
                return [self.assignment(self._text(target), *self._whole(node.value))]
            case ast.AugAssign():
                value = self._text(ast.BinOp(node.target, node.op, node.value))
                return [self.assignment(self._text(node.target), value, None)]
            case ast.Expr(value=ast.Call()):
                return [self.assignment(None, *self._whole(node.value))]
            case ast.Return():
                return self.leaving(*(self._whole(node.value) if node.value else (None, None)))
            case ast.If():
                return [*self._branches(node, self.IF, depth), self.END]
            case ast.For(
                target=ast.Name(id="_"),
                iter=ast.Call(func=ast.Name(id="range"), args=[count]),
                orelse=[],
            ):
                opening = self.LOOP.format(counter=f"pass_{depth}", count=self._text(count, _ATOM))
                return [opening, *self.block(node.body, depth + 1), self.END]
            case ast.Break() | ast.Continue():
                return [f"{ast.unparse(node)};"]
        raise self._outside_subset(node)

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
            return self._call(node), self.function.written_state
        return self._text(node), None

    def _writes_state(self, call: ast.Call) -> bool:
        callee = self.functions.get(ast.unparse(call.func))
        return bool(callee and callee.written_state)

    def _text(self, node: ast.expr, binding: int = _OR) -> str:
        text, own_binding = self._expression(node)
        return text if own_binding >= binding else f"({text})"

    def _expression(self, node: ast.expr) -> tuple[str, int]:
        match node:
            case ast.Constant(value=int(value) | float(value)):
                return number(value), _ATOM
            case ast.Name(id=name) if self._is_variable(name):
                return self.name(name), _ATOM
            case ast.Attribute(value=ast.Name(id=owner)) if owner in self.function.arguments:
                return f"{self.name(owner)}{self.MEMBER}{self.name(node.attr)}", _ATOM
            case ast.UnaryOp(op=ast.USub()):
                return f"-{self._text(node.operand, _ATOM)}", _UNARY
            case ast.UnaryOp(op=ast.Not()):
                return f"{self.NOT}{self._text(node.operand, _ATOM)}", _UNARY
            case ast.BoolOp():
                symbol, binding = _OPERATORS[type(node.op)]
                return f" {symbol} ".join(self._text(v, _COMPARISON) for v in node.values), binding
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                type(op) in _OPERATORS
            ):
                symbol, binding = _OPERATORS[type(op)]
                sides = self._text(left, max(binding, _SUM)), self._text(right, binding + 1)
                return f" {symbol.replace('!', self.NOT)} ".join(sides), binding
            case ast.Call() if not self._writes_state(node):
                return self._call(node), _ATOM
        raise self._outside_subset(node)

    def _is_variable(self, name: str) -> bool:
        function = self.function
        return name in (*function.arguments, *function.locals, *function.constants)

    def _call(self, node: ast.Call) -> str:
        callee = ast.unparse(node.func)
        many = callee in ("min", "max") and len(node.args) != 2
        if node.keywords or many or not (callee in self.functions or callee in self.CALLS):
            raise self._outside_subset(node)
        name = self.name(callee) if callee in self.functions else self.CALLS[callee]
        return f"{name}({', '.join(map(self._text, node.args))})"

    def _outside_subset(self, node: ast.AST) -> RunError:
        line = ast.unparse(node).partition("\n")[0]
        return RunError(
            f"`{line}` in {self.function.name}() cannot be exported. "
            "Keep the model to the subset of Python that mrdamper/models/model.py states."
        )
