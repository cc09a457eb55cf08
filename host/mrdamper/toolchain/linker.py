"""Gathers kernels, and all that they call, into one module for the host.

numba's disk cache misses a change to a function in another file. One file, named by its own
contents, cannot go stale.
"""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from mrdamper.files import cache_folder, replacing
from mrdamper.toolchain.inliner import expand
from mrdamper.toolchain.symbols import Function, Sources

_Kernel = TypeVar("_Kernel", bound=Callable[..., Any])


def link(entry: Callable[..., Any], decorator: str | None = None) -> ast.Module:
    """`entry` and the kernels that it reaches, with helpers inlined and no imports."""
    sources = Sources(["mrdamper_core", entry.__module__.rpartition(".")[0]])
    waiting = [sources.resolve(entry.__module__, ast.Name(entry.__name__))]
    linked: dict[str, ast.stmt] = {}
    while waiting:
        function = waiting.pop()
        if not isinstance(function, Function) or function.node.name in linked:
            continue
        node = linked[function.node.name] = expand(function, sources)
        node.decorator_list = [ast.Name(decorator)] if decorator else []
        node.returns = None
        for inner in ast.walk(node):
            if isinstance(inner, ast.arg):
                inner.annotation = None
            if isinstance(inner, ast.Call):
                callee = sources.resolve(function.module, inner.func)
                if isinstance(callee, Function):
                    inner.func = ast.Name(callee.node.name)
                    waiting.append(callee)
    return ast.fix_missing_locations(ast.Module(list(linked.values()), []))


def compile_for_host(entry: _Kernel) -> _Kernel:
    """The kernel `entry` as machine code, by numba. It takes numpy arrays for its pointers."""
    header = "import numba\ncompiled = numba.njit(cache=True, nogil=True)\n"
    source = header + ast.unparse(link(entry, "compiled")) + "\n"
    name = f"mrdamper_{entry.__name__}_{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    if name not in sys.modules:
        path = cache_folder("kernels") / f"{name}.py"
        if not path.exists():
            with replacing(path) as scratch:
                scratch.write_text(source, encoding="utf-8")
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return cast(_Kernel, getattr(sys.modules[name], entry.__name__))
