"""The Python that the toolchain translates, and the one check of it.

A *step* is a model's equations, on floats: models/model.py states its rules. A *kernel* has ints,
flat arrays and named tuples too, all annotated, and `while`, any `range`, and tests as values.
"""

import ast
import builtins
import functools
import inspect
import linecache
import math
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from mrdamper.errors import RunError

Source = Callable[..., Any]

_UNARY_MATH = """exp exp2 expm1 log log1p log2 log10 sqrt cbrt sin cos tan asin acos atan sinh cosh
    tanh asinh acosh atanh erf erfc lgamma fabs floor ceil trunc"""
_BINARY_MATH = "pow copysign hypot atan2 fmod remainder"
#: What a step may call beside its helpers, and with how many arguments. C has each by its name.
STEP_CALLS: dict[object, int] = {abs: 1, min: 2, max: 2} | {
    getattr(math, name): count
    for count, names in ((1, _UNARY_MATH), (2, _BINARY_MATH))
    for name in names.split()
}
_ARITHMETIC = ast.Add | ast.Sub | ast.Mult | ast.Div
_ORDER = ast.Eq | ast.NotEq | ast.Lt | ast.LtE | ast.Gt | ast.GtE


class Function:
    """A step, a kernel or a helper of one. It is refused here unless it keeps to its subset."""

    def __init__(self, source: Source, *, is_step: bool) -> None:
        tree = definition(source)
        self.source, self.name, self.is_step = source, source.__name__, is_step
        self.summary = (ast.get_docstring(tree) or "").partition("\n")[0]
        self.body: list[ast.stmt] = tree.body[bool(self.summary) :]
        self.arguments = {it.arg: self._type(it.annotation) for it in tree.args.args}
        self.returns_value = any(isinstance(it, ast.Return) and it.value for it in self.nodes())
        self.result = self._type(tree.returns) if self.returns_value else "None"
        self.locals = [it for it in source.__code__.co_varnames if it not in (*self.arguments, "_")]
        #: What mrdamper_core/native.py's decorators have noted.
        self.marks: dict[str, Any] = vars(source)
        self._outer = _outer_names(source)
        self._check(*self.body)
        if self.returns_value and not _always_returns(self.body):
            raise self.refusal("an end with no return")

    def nodes(self) -> Iterator[ast.AST]:
        return (node for statement in self.body for node in ast.walk(statement))

    def named(self, node: ast.expr) -> Any:
        """The constant, function or module that `node` stands for, or None for a variable."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name not in self.source.__code__.co_varnames:
                return self._outer.get(name, getattr(builtins, name, None))
            case ast.Attribute(owner, name) if inspect.ismodule(module := self.named(owner)):
                return getattr(module, name, None)
        return None

    def refusal(self, what: ast.AST | str) -> RunError:
        line = what if isinstance(what, str) else ast.unparse(what).partition("\n")[0]
        rules = "models/model.py" if self.is_step else "toolchain/subset.py"
        return RunError(
            f"`{line}` in {self.name}() cannot be translated. "
            f"Keep to the subset of Python that mrdamper/{rules} states."
        )

    def _type(self, annotation: ast.expr | None) -> str:
        kind = ast.unparse(annotation) if annotation else "no type"
        return "float" if self.is_step and kind not in ("Parameters", "State") else kind

    def _check(self, *nodes: ast.AST, is_test: bool = False) -> None:
        is_kernel = not self.is_step
        for node in nodes:
            match node:
                case ast.Pass() | ast.Break() | ast.Continue():
                    pass
                case ast.Return(None) if not self.returns_value:
                    pass
                case ast.Return(value) | ast.Expr(ast.Call() as value) if value:
                    self._check(value)
                case ast.Assign(targets, value) if is_kernel or len(targets) == 1:
                    self._check(*targets, value)
                case ast.AugAssign(target, operator, value):
                    self._check(ast.BinOp(target, operator, value))
                case ast.If(test, body, orelse):
                    self._check(test, is_test=True)
                    self._check(*body, *orelse)
                case ast.For(ast.Name(name), ast.Call(ast.Name("range"), bounds, []), body, []) if (
                    is_kernel or (name, [type(self.named(it)) for it in bounds]) == ("_", [int])
                ):
                    self._check(*bounds, *body)
                case ast.For(ast.Tuple(), ast.Name() as table, body, []) if is_kernel and (
                    isinstance(self.named(table), tuple)
                ):
                    self._check(*body)
                case ast.While(test, body, []) if is_kernel:
                    self._check(test, *body)
                case ast.Subscript(array, ast.Slice(ast.expr() as start, None, None), ast.Load()):
                    self._check(ast.Subscript(array, start))
                case ast.Subscript(first, second) | ast.BinOp(first, _, second) if is_kernel:
                    self._check(first, second)
                case ast.IfExp(test, first, second) if is_kernel:
                    self._check(test, first, second)
                case ast.BinOp(left, operator, right) if isinstance(operator, _ARITHMETIC):
                    self._check(left, right)
                case ast.UnaryOp(ast.USub(), operand):
                    self._check(operand)
                case ast.UnaryOp(ast.Not(), operand) if is_test or is_kernel:
                    self._check(operand, is_test=True)
                case ast.BoolOp(_, operands) if is_test or is_kernel:
                    self._check(*operands, is_test=True)
                case ast.Compare(left, [order], [right]) if isinstance(order, _ORDER) and (
                    is_test or is_kernel
                ):
                    self._check(left, right)
                case ast.Call(callee, arguments, []) if self._may_call(callee, len(arguments)):
                    self._check(*arguments)
                case _ if not self._is_value(node):
                    raise self.refusal(node)

    def _is_value(self, node: ast.AST) -> bool:
        match node:
            case ast.Name(name) if name in (*self.arguments, *self.locals):
                return True
            case ast.Attribute(ast.Name(owner), ctx=use) if owner in self.arguments:
                return isinstance(use, ast.Load) or self.arguments[owner] == "State"
        return isinstance(node, ast.expr) and isinstance(self.named(node), int | float)

    def _may_call(self, callee: ast.expr, count: int) -> bool:
        if inspect.isfunction(found := self.named(callee)):
            return isinstance(callee, ast.Name) and found.__code__.co_argcount == count
        if self.is_step:
            return callable(found) and STEP_CALLS.get(found) == count
        return found in ((int, abs) if count == 1 else (min, max))


checked = functools.cache(Function)


@functools.cache
def definition(source: Any) -> Any:
    """The syntax tree of a function or a class."""
    return ast.parse(textwrap.dedent(inspect.getsource(source))).body[0]


def reached(entry: Source) -> list[Source]:
    """`entry` and every function that it reaches, each after those that it calls."""
    seen, ordered = {entry}, []

    def visit(function: Source) -> None:
        for callee in _outer_names(function).values():
            if inspect.isfunction(callee) and callee not in seen:
                seen.add(callee)
                visit(callee)
        ordered.append(function)

    visit(entry)
    return ordered


def fingerprint(entry: Source) -> list[object]:
    """All that a translation of `entry` depends on, for a cache's recipe. It parses nothing."""
    functions = reached(entry)
    parts: list[object] = [*{it.__code__.co_filename: file_text(it) for it in functions}.values()]
    for function in functions:
        names, values = function.__code__.co_names, [*_outer_names(function).values()]
        values += [vars(it).get(name) for it in values if inspect.ismodule(it) for name in names]
        constants = [it for it in values if isinstance(it, int | float | tuple)]
        parts += [function.__name__, function.__code__.co_firstlineno, vars(function), constants]
    return parts


def file_text(function: Source) -> str:
    """Of the file, or the notebook's cell, that defines it."""
    linecache.checkcache(function.__code__.co_filename)
    return "".join(linecache.getlines(function.__code__.co_filename, function.__globals__))


def _always_returns(body: list[ast.stmt]) -> bool:
    match body:
        case [*_, ast.If(_, first, second)]:
            return _always_returns(first) and _always_returns(second)
    return bool(body) and isinstance(body[-1], ast.Return)


def _outer_names(function: Source) -> dict[str, Any]:
    code, known = function.__code__, function.__globals__
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    enclosing = {name: cell.cell_contents for name, cell in cells}
    return {name: known[name] for name in code.co_names if name in known} | enclosing
