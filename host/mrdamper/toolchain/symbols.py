"""Finds what a name in the firmware stands for, from its source alone.

The firmware imports `machine` and other modules that only a board has, so it is never run here.
"""

import ast
import importlib.util
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Function:
    """A function's definition, and the module in which its own names are looked up."""

    module: str
    node: ast.FunctionDef

    def is_marked(self, mark: str) -> bool:
        return any(isinstance(it, ast.Name) and it.id == mark for it in self.node.decorator_list)


@dataclass(frozen=True)
class Record:
    """A named tuple: each field's annotation."""

    fields: dict[str, str]

    @classmethod
    def of(cls, node: ast.ClassDef) -> "Record":
        lines = (it for it in node.body if isinstance(it, ast.AnnAssign))
        return cls({ast.unparse(it.target): ast.unparse(it.annotation) for it in lines})


@dataclass(frozen=True)
class _Module:
    name: str


_Symbol = int | Function | Record | _Module | None


class Sources:
    """The modules of some packages, by dotted name."""

    def __init__(self, packages: Iterable[str]) -> None:
        #: Each module's path below its source root, such as `mrdamper_core/rls.py`.
        self.paths: dict[str, str] = {}
        self.texts: dict[str, str] = {}
        self._statements: dict[str, list[ast.stmt]] = {}
        self._symbols: dict[tuple[str, str], _Symbol] = {}
        for package in packages:
            self._add_package(package)

    def parse(self, module: str) -> ast.Module:
        """A fresh tree, which the caller may change."""
        return ast.parse(self.texts[module], self.paths[module])

    def resolve(self, module: str, node: ast.expr) -> _Symbol:
        """The integer, function, record or module that `node` names at the top of `module`."""
        if isinstance(node, ast.Name):
            return self._look_up(module, node.id)
        if isinstance(node, ast.Attribute):
            owner = self.resolve(module, node.value)
            if isinstance(owner, _Module):
                return self._look_up(owner.name, node.attr)
        return None

    def _add_package(self, package: str) -> None:
        spec = importlib.util.find_spec(package)
        if spec is None or spec.origin is None:
            raise ModuleNotFoundError(f"{package} is not an installed package")
        folder = Path(spec.origin).parent
        for path in sorted(folder.rglob("*.py")):
            inner = path.relative_to(folder)
            name = ".".join([package, *inner.with_suffix("").parts]).removesuffix(".__init__")
            self.paths[name] = f"{package.replace('.', '/')}/{inner.as_posix()}"
            self.texts[name] = path.read_text(encoding="utf-8")

    def _look_up(self, module: str, name: str) -> _Symbol:
        if (module, name) not in self._symbols:
            self._symbols[module, name] = None  # Ends a cycle of imports.
            self._symbols[module, name] = self._find(module, name)
        return self._symbols[module, name]

    def _find(self, module: str, name: str) -> _Symbol:
        if f"{module}.{name}" in self.paths:
            return _Module(f"{module}.{name}")
        if module not in self.paths:
            return None
        if module not in self._statements:
            self._statements[module] = self.parse(module).body
        for statement in self._statements[module]:
            match statement:
                case ast.FunctionDef() if statement.name == name:
                    return Function(module, statement)
                case ast.ClassDef(bases=[ast.Name("NamedTuple")]) if statement.name == name:
                    return Record.of(statement)
                case ast.ImportFrom(module=str(origin), names=aliases, level=0):
                    for alias in aliases:
                        if (alias.asname or alias.name) == name:
                            return self._look_up(origin, alias.name)
                case (
                    ast.Assign(targets=[ast.Name(id=target)], value=value)
                    | ast.AnnAssign(target=ast.Name(id=target), value=ast.expr() as value)
                ) if target == name and name.isupper():
                    return self._evaluate(module, value)
        return None

    def _evaluate(self, module: str, node: ast.expr) -> int | None:
        match node:
            case ast.Constant(value=int(value)) if not isinstance(value, bool):
                return value
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return self._evaluate(module, ast.BinOp(ast.Constant(0), ast.Sub(), operand))
            case ast.BinOp(left=left, op=operator, right=right):
                sides = [self._evaluate(module, side) for side in (left, right)]
                if None in sides:
                    return None
                folded = ast.BinOp(ast.Constant(sides[0]), operator, ast.Constant(sides[1]))
                result = eval(ast.unparse(folded))
                return result if isinstance(result, int) else None
        found = self.resolve(module, node)
        return found if isinstance(found, int) else None
