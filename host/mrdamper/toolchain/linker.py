"""Gathers a kernel, and all that it calls, with the constants that the board's build gives them."""

import ast
from collections.abc import Callable
from typing import Any

from mrdamper.toolchain.inliner import expand
from mrdamper.toolchain.symbols import Function, Sources


def link(entry: Callable[..., Any]) -> list[ast.FunctionDef]:
    """The functions that `entry` reaches, callees first, with their constants as literals."""
    sources = Sources(["mrdamper_core", entry.__module__.rpartition(".")[0]])
    linked: dict[str, ast.FunctionDef] = {}

    def add(function: object) -> None:
        if isinstance(function, Function) and function.node.name not in linked:
            node = expand(function, sources, paste=False)
            for inner in ast.walk(node):
                if isinstance(inner, ast.Call):
                    add(sources.resolve(function.module, inner.func))
            node.decorator_list = []
            linked[node.name] = node

    add(sources.resolve(entry.__module__, ast.Name(entry.__name__)))
    return list(linked.values())
