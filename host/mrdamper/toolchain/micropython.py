"""The firmware as MicroPython takes it: kernels as machine code, no typing, through mpy-cross."""

import ast
import importlib
import importlib.metadata
import json
import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import mpy_cross

from mrdamper.cache import cached
from mrdamper.errors import RunError
from mrdamper.toolchain.inliner import expand
from mrdamper.toolchain.pruning import prune
from mrdamper.toolchain.symbols import Function, Record, Sources
from mrdamper.toolchain.viper import as_viper

FIRMWARE = ("mrdamper_core", "mrdamper_board")
#: mpy-cross's names for the processors whose kernels LLVM compiles. On the others, viper does.
THUMB = ("armv6m", "armv7m", "armv7em", "armv7emsp", "armv7emdp")

#: They would be those of the translated source, which nobody has, and cost a board its heap.
_NO_LINE_NUMBERS = "-O3"
_HOST_ONLY_MODULES = {"__future__", "typing", "collections.abc", "mrdamper_core.native"}
_MARKS = ("kernel", "inline", "viper", "rare", "unrolled")
_NAMED_TUPLE = "{name} = __import__('collections').namedtuple({name!r}, {fields!r})"
# It keeps no array alive. MicroPython finds the address of bytes sooner than an array's.
_TABLE_OF_ADDRESSES = """
def {name}({fields}):
    import array, uctypes
    fields = [{fields}]
    addresses = [it if type(it) is int else uctypes.addressof(it) for it in fields]
    return bytes(array.array("I", addresses))
"""


def translate(
    architecture: str | None, packages: Iterable[str] = FIRMWARE, entry: str | None = None
) -> dict[str, str]:
    """MicroPython source by relative path, for an mpy-cross `-march`, or for bytecode if None.

    Functions that nothing calls are left out, unless `entry` names them.
    """
    sources = Sources(packages)

    def as_json() -> bytes:
        translated = {
            path: _translate_module(module, sources, architecture)
            for module, path in sources.paths.items()
            if module not in _HOST_ONLY_MODULES
        }
        kept = prune(translated, entry)
        return json.dumps({it: _with_thumb(it, kept[it], architecture) for it in kept}).encode()

    recipe = architecture, THUMB, entry, sources.texts, Sources([__package__]).texts
    return dict(json.loads(cached("translated", recipe, as_json)))


def build(
    architecture: str | None, packages: Iterable[str] = FIRMWARE, entry: str | None = None
) -> dict[str, bytes]:
    """The contents of each `.mpy` file, by relative path."""
    return {
        path.removesuffix(".py") + ".mpy": compile_source(path, source, architecture)
        for path, source in translate(architecture, packages, entry).items()
    }


def compile_source(path: str, source: str, architecture: str | None) -> bytes:
    """One module through mpy-cross. `path` is the name that a traceback on the board shows."""
    recipe = importlib.metadata.version("mpy-cross"), _NO_LINE_NUMBERS, architecture, path, source
    return cached("mpy", recipe, lambda: _run_mpy_cross(path, source, architecture))


def _run_mpy_cross(path: str, source: str, architecture: str | None) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        source_file, compiled = Path(folder) / "module.py", Path(folder) / "module.mpy"
        source_file.write_text(source, encoding="utf-8")
        march = [f"-march={architecture}"] if architecture else []
        arguments = [*march, _NO_LINE_NUMBERS, "-s", path, "-o", str(compiled), str(source_file)]
        compiler = mpy_cross.run(*arguments, stderr=subprocess.PIPE, text=True)
        complaint = compiler.communicate()[1]
        if compiler.returncode:
            raise RunError(f"mpy-cross cannot compile {path}: {complaint.strip()}")
        return compiled.read_bytes()


def _translate_module(module: str, sources: Sources, architecture: str | None) -> str:
    translator = _ForMicroPython(module, sources, architecture)
    tree = translator.visit(sources.parse(module))
    _import_kernels(tree, module, sources, translator.kernels)
    return ast.unparse(ast.fix_missing_locations(tree)) + "\n"


def _import_kernels(
    tree: ast.Module, module: str, sources: Sources, called: list[Function]
) -> None:
    for origin, name in sorted({(it.module, it.node.name) for it in called}):
        known = sources.resolve(module, ast.Name(name))
        if known is None:
            tree.body.insert(0, ast.ImportFrom(origin, [ast.alias(name)], 0))
        elif not isinstance(known, Function) or known.module != origin:
            raise SyntaxError(f"{sources.paths[module]}: {name} hides a kernel of {origin}")


def _with_thumb(path: str, source: str, architecture: str | None) -> str:
    """Only the kernels that MicroPython calls are left by now. Each brings all that it calls."""
    if architecture not in THUMB:
        return source
    from mrdamper.toolchain.thumb import assembler_function  # which loads LLVM

    def compiled(stub: re.Match[str]) -> str:
        module = importlib.import_module(path.removesuffix(".py").replace("/", "."))
        return assembler_function(getattr(module, stub[1]), architecture)

    return re.sub(r"@kernel\ndef (\w+)\(\):\n    pass", compiled, source)


class _ForMicroPython(ast.NodeTransformer):
    def __init__(self, module: str, sources: Sources, architecture: str | None) -> None:
        self._module = module
        self._sources = sources
        self._architecture = architecture
        self.kernels: list[Function] = []

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        return ast.Pass() if node.module in _HOST_ONLY_MODULES else node

    def visit_If(self, node: ast.If) -> object:
        self.generic_visit(node)
        return (node.orelse or ast.Pass()) if ast.unparse(node.test) == "TYPE_CHECKING" else node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        return ast.Assign([node.target], node.value, lineno=0) if node.value else ast.Pass()

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        record = self._sources.resolve(self._module, ast.Name(node.name))
        if not isinstance(record, Record):
            return self.generic_visit(node)
        if self._architecture in THUMB:
            text = _TABLE_OF_ADDRESSES.format(name=node.name, fields=", ".join(record.fields))
        else:
            text = _NAMED_TUPLE.format(name=node.name, fields=tuple(record.fields))
        return ast.parse(text).body[0]

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        function = Function(self._module, node)
        if function.is_marked("kernel") and self._architecture in THUMB:
            # A stub, which `_with_thumb` fills in unless it is pruned.
            return ast.parse(f"@kernel\ndef {node.name}(): pass").body[0]
        node = expand(function, self._sources, self.kernels)
        self.generic_visit(node)
        if self._architecture and (function.is_marked("kernel") or function.is_marked("viper")):
            is_64_bit, has_tables = self._architecture == "x64", self._architecture in THUMB
            return as_viper(node, self._records(node), is_64_bit=is_64_bit, has_tables=has_tables)
        node.decorator_list = [
            it for it in node.decorator_list if not ast.unparse(it).startswith(_MARKS)
        ]
        node.returns = None
        for argument in ast.walk(node.args):
            if isinstance(argument, ast.arg):
                argument.annotation = None
        return node

    def _records(self, node: ast.FunctionDef) -> dict[str, Record]:
        typed = {it.arg: it.annotation for it in node.args.args if it.annotation}
        found = {name: self._sources.resolve(self._module, kind) for name, kind in typed.items()}
        return {name: it for name, it in found.items() if isinstance(it, Record)}
