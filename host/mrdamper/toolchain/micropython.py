"""The firmware as MicroPython takes it: kernels in viper, no typing, compiled by mpy-cross."""

import ast
import copy
import importlib.metadata
import json
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import mpy_cross

from mrdamper.cache import cached
from mrdamper.errors import RunError
from mrdamper.toolchain.inliner import expand
from mrdamper.toolchain.registers import lend_register
from mrdamper.toolchain.symbols import Function, Sources

FIRMWARE = ("mrdamper_core", "mrdamper_board")

_VIPER_TYPES = {"Words": "ptr32", "Bytes": "ptr8", "int": "int"}
_HOST_ONLY_MODULES = {"__future__", "typing", "collections.abc", "mrdamper_core.native"}


def translate(architecture: str | None, packages: Iterable[str] = FIRMWARE) -> dict[str, str]:
    """MicroPython source by relative path, for an mpy-cross `-march`, or for bytecode if None."""
    sources = Sources(packages)

    def as_json() -> bytes:
        translated = {
            path: _translate_module(module, sources, architecture)
            for module, path in sources.paths.items()
            if module not in _HOST_ONLY_MODULES
        }
        return json.dumps(translated).encode()

    recipe = architecture, sources.texts, Sources([__package__]).texts
    return dict(json.loads(cached("translated", recipe, as_json)))


def build(architecture: str | None, packages: Iterable[str] = FIRMWARE) -> dict[str, bytes]:
    """The contents of each `.mpy` file, by relative path."""
    return {
        path.removesuffix(".py") + ".mpy": compile_source(path, source, architecture)
        for path, source in translate(architecture, packages).items()
    }


def compile_source(path: str, source: str, architecture: str | None) -> bytes:
    """One module through mpy-cross. `path` is the name that a traceback on the board shows."""
    recipe = importlib.metadata.version("mpy-cross"), architecture, path, source
    return cached("mpy", recipe, lambda: _run_mpy_cross(path, source, architecture))


def _run_mpy_cross(path: str, source: str, architecture: str | None) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        source_file, compiled = Path(folder) / "module.py", Path(folder) / "module.mpy"
        source_file.write_text(source, encoding="utf-8")
        march = [f"-march={architecture}"] if architecture else []
        arguments = [*march, "-s", path, "-o", str(compiled), str(source_file)]
        compiler = mpy_cross.run(*arguments, stderr=subprocess.PIPE, text=True)
        complaint = compiler.communicate()[1]
        if compiler.returncode:
            raise RunError(f"mpy-cross cannot compile {path}: {complaint.strip()}")
        return compiled.read_bytes()


def _translate_module(module: str, sources: Sources, architecture: str | None) -> str:
    translator = _ForMicroPython(module, sources, architecture)
    tree = translator.visit(sources.parse(module))
    _import_kernels(tree, module, sources, translator.kernels)
    _drop_unused_imports(tree, module, sources)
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


def _drop_unused_imports(tree: ast.Module, module: str, sources: Sources) -> None:
    """A module that was pasted in whole is then never loaded, and takes no heap."""
    if sources.paths[module].endswith("__init__.py"):
        return
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for statement in list(tree.body):
        if isinstance(statement, ast.ImportFrom) and statement.module in sources.paths:
            statement.names = [it for it in statement.names if (it.asname or it.name) in used]
            if not statement.names:
                tree.body.remove(statement)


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

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        function = Function(self._module, node)
        node = expand(function, self._sources, kernels=self.kernels)
        self.generic_visit(node)
        marks = ("kernel", "inline")
        node.decorator_list = [it for it in node.decorator_list if ast.unparse(it) not in marks]
        if function.is_marked("kernel") and self._architecture:
            return self._as_viper(node)
        node.returns = None
        for argument in ast.walk(node.args):
            if isinstance(argument, ast.arg):
                argument.annotation = None
        return node

    def _as_viper(self, node: ast.FunctionDef) -> ast.FunctionDef:
        word_pointers = set()
        for argument in node.args.args:
            viper_type = _VIPER_TYPES.get(ast.unparse(argument.annotation or ast.Pass()))
            argument.annotation = ast.Name(viper_type) if viper_type else None
            if viper_type == "ptr32":
                word_pointers.add(argument.arg)
        if node.returns is not None and ast.unparse(node.returns) != "int":
            node.returns = None
        node.decorator_list.append(ast.Attribute(ast.Name("micropython"), "viper"))
        _ViperLoads(word_pointers if self._architecture == "x64" else set()).visit(node)
        lend_register(node)
        return node


class _ViperLoads(ast.NodeTransformer):
    """Spells out `p[i] += x`, and sign-extends words, which a 64-bit viper loads as unsigned."""

    def __init__(self, to_sign_extend: set[str]) -> None:
        self._to_sign_extend = to_sign_extend

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if not isinstance(node.target, ast.Subscript):
            return self.generic_visit(node)
        load = copy.deepcopy(node.target)
        load.ctx = ast.Load()
        spelt_out = ast.Assign([node.target], ast.BinOp(load, node.op, node.value), lineno=0)
        return self.generic_visit(spelt_out)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load) and ast.unparse(node.value) in self._to_sign_extend:
            raised = ast.BinOp(node, ast.LShift(), ast.Constant(32))
            return ast.BinOp(raised, ast.RShift(), ast.Constant(32))
        return node
