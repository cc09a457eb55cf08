"""Gathers a kernel, and all that it calls, into one module for the host.

numba's disk cache misses a change to a function in another file. One file, named by the sources
that it came from, cannot go stale.
"""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

from mrdamper.files import cache_folder, replacing_cached
from mrdamper.toolchain.inliner import expand
from mrdamper.toolchain.symbols import Function, Sources

_NUMBA_TYPES = {"int": "int64", "None": "void", "Words": "int32[::1]", "Bytes": "uint8[::1]"}
_HEADER = """\
import numba

def compiled(signature):
    return numba.njit(signature, cache=True, nogil=True, error_model="numpy", _nrt=False)

"""


def link(entry: Callable[..., Any]) -> list[ast.FunctionDef]:
    """The functions that `entry` reaches, callees first, with their constants as literals."""
    sources = _sources_of(entry)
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


def compile_for_host(entry: Callable[..., Any]) -> Callable[..., Any]:
    """The kernel `entry` as machine code, by numba. It takes numpy arrays for its pointers."""
    name = f"mrdamper_{entry.__name__}_{_digest(entry)}"
    if name not in sys.modules:
        path = cache_folder("kernels") / f"{name}.py"
        if not path.exists():
            with replacing_cached(path) as scratch:
                scratch.write_text(numba_source(link(entry)), encoding="utf-8")
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    compiled: Callable[..., Any] = getattr(sys.modules[name], entry.__name__)
    return compiled


def numba_source(functions: list[ast.FunctionDef]) -> str:
    return _HEADER + "\n\n".join(_with_signature(function) for function in functions) + "\n"


def _with_signature(function: ast.FunctionDef) -> str:
    """Untold, numba compiles a function again for each literal that it is called with."""
    annotations = [function.returns, *(argument.annotation for argument in function.args.args)]
    result, *arguments = (_NUMBA_TYPES[ast.unparse(it)] for it in annotations if it)
    function.returns = None
    for argument in function.args.args:
        argument.annotation = None
    signature = f"{result}({', '.join(arguments)})"
    return f"@compiled({signature!r})\n{ast.unparse(ast.fix_missing_locations(function))}"


def _sources_of(entry: Callable[..., Any]) -> Sources:
    return Sources(["mrdamper_core", entry.__module__.rpartition(".")[0]])


def _digest(entry: Callable[..., Any]) -> str:
    sources = _sources_of(entry)
    core = [module for module in sources.paths if module.startswith("mrdamper_core")]
    texts = [_HEADER, *(sources.texts[module] for module in [*core, entry.__module__])]
    return hashlib.sha256("".join(texts).encode()).hexdigest()[:16]
