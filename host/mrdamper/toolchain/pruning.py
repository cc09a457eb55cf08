"""Leaves out what a board would load and never use.

Once helpers and constants are pasted into their users, their own definitions only take heap.
"""

import ast
from collections import Counter
from dataclasses import dataclass


@dataclass(eq=False)
class _Statement:
    """`defines` is None for a statement that stays whether or not anything uses it."""

    module: str
    node: ast.stmt
    defines: str | None
    uses: set[tuple[str | None, str]]


def prune(sources: dict[str, str], entry: str | None = None) -> dict[str, str]:
    """MicroPython source by path, without unused functions, constants and imports, but `entry`."""
    statements = {
        path: [
            _describe(path.removesuffix(".py").replace("/", "."), single)
            for node in ast.parse(source).body
            for single in _one_name_each(node)
        ]
        for path, source in sources.items()
    }
    kept = {statement for module in statements.values() for statement in module}
    while unused := {it for it in _unused(kept) if it.defines != entry}:
        kept -= unused
    bodies = {path: [it.node for it in module if it in kept] for path, module in statements.items()}
    return {
        path: ast.unparse(ast.Module(body, [])) + "\n"
        for path, body in bodies.items()
        if body or path.endswith("__init__.py")
    }


def _unused(statements: set[_Statement]) -> set[_Statement]:
    uses = Counter(use for statement in statements for use in statement.uses)

    def is_used(it: _Statement, name: str) -> bool:
        is_import = isinstance(it.node, ast.ImportFrom)
        return bool(uses[it.module, name] or (uses[None, name] and not is_import))

    return {it for it in statements if it.defines and not is_used(it, it.defines)}


def _one_name_each(node: ast.stmt) -> list[ast.stmt]:
    match node:
        case ast.ImportFrom(module, names, level):
            return [ast.ImportFrom(module, [name], level) for name in names]
        case ast.Pass() | ast.Expr(ast.Constant()):
            return []
    return [node]


def _describe(module: str, node: ast.stmt) -> _Statement:
    """An attribute may be any module's name, so it counts as a use of them all."""
    uses: set[tuple[str | None, str]] = set()
    for part in ast.walk(node):
        match part:
            case ast.Name(name, ast.Load()):
                uses.add((module, name))
            case ast.Attribute(attr=name):
                uses.add((None, name))
            case ast.ImportFrom(source, names):
                uses.update((source, alias.name) for alias in names)
    match node:
        case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]):
            return _Statement(module, node, name, uses)
        case ast.ImportFrom(names=[alias]):
            return _Statement(module, node, alias.asname or alias.name, uses)
    return _Statement(module, node, None, uses)
