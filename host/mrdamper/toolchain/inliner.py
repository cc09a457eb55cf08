"""Pastes constants and `@inline` helpers into the functions that use them.

In viper a call costs as much as seven multiplies, and a global is an object, not an integer.
"""

import ast
import copy

from mrdamper.toolchain.symbols import Function, Sources


def expand(function: Function, sources: Sources) -> ast.FunctionDef:
    """A copy of `function` with its constants as literals and, in native code, no helper calls."""
    node = copy.deepcopy(function.node)
    expander = _Expander(function, sources)
    node.body = node.body[1:] if ast.get_docstring(node) and len(node.body) > 1 else node.body
    node.body = expander.expand_block(node.body)
    return node


def _assigned_names(node: ast.AST) -> set[str]:
    names = (it for it in ast.walk(node) if isinstance(it, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _literal(value: int) -> ast.expr:
    return ast.UnaryOp(ast.USub(), ast.Constant(-value)) if value < 0 else ast.Constant(value)


class _Expander(ast.NodeTransformer):
    def __init__(self, function: Function, sources: Sources) -> None:
        self._function = function
        self._sources = sources
        self._native = function.is_marked("kernel") or function.is_marked("inline")
        arguments = (it.arg for it in ast.walk(function.node) if isinstance(it, ast.arg))
        self._locals = _assigned_names(function.node) | set(arguments)

    def expand_block(self, block: list[ast.stmt]) -> list[ast.stmt]:
        holder = ast.Module(block, [])
        self.generic_visit(holder)
        return holder.body

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        found = self._resolve(node)
        return _literal(found) if isinstance(found, int) else self.generic_visit(node)

    visit_Attribute = visit_Name  # type: ignore[assignment]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        helper = self._helper(node)
        if helper is None:
            return self._mark_kernel_call(node)
        match helper.body:
            case [ast.Return(value=ast.expr() as value)]:
                values = {it.arg: self.visit(arg) for it, arg in self._bind(helper, node)}
                result: ast.AST = _Substitution(values).visit(value)
                return result
        raise self._error(node, f"{helper.name}() has several lines: call it on a line of its own")

    def visit_Assign(self, node: ast.Assign | ast.AugAssign | ast.Expr | ast.Return) -> object:
        """A helper of several lines goes before the statement whose whole value it is."""
        call = node.value
        helper = self._helper(call) if isinstance(call, ast.Call) else None
        if (
            not isinstance(call, ast.Call)
            or helper is None
            or isinstance(helper.body[0], ast.Return)
        ):
            return self.generic_visit(node)
        body = self._paste(helper, call)
        last = body[-1]
        if not isinstance(last, ast.Return):
            return body
        node.value = ast.Constant(0)
        self.generic_visit(node)
        node.value = last.value or node.value
        return body[:-1] if isinstance(node, ast.Expr) else [*body[:-1], node]

    visit_AugAssign = visit_Expr = visit_Return = visit_Assign  # type: ignore[assignment]

    def _paste(self, helper: ast.FunctionDef, call: ast.Call) -> list[ast.stmt]:
        returns = [it for it in ast.walk(helper) if isinstance(it, ast.Return)]
        if returns not in ([], helper.body[-1:]):
            raise self._error(call, f"only the last line of {helper.name}() may return")
        assigned = _assigned_names(helper)
        values: dict[str, ast.expr] = {name: ast.Name(f"{helper.name}_{name}") for name in assigned}
        copies: list[ast.stmt] = []
        for parameter, argument in self._bind(helper, call):
            value = self.visit(argument)
            if parameter.arg in assigned or not isinstance(value, ast.Name | ast.Constant):
                own = f"{helper.name}_{parameter.arg}"
                copies.append(ast.Assign([ast.Name(own, ast.Store())], value, lineno=0))
                value = ast.Name(own)
            values[parameter.arg] = value
        return copies + [_Substitution(values).visit(statement) for statement in helper.body]

    def _bind(self, helper: ast.FunctionDef, call: ast.Call) -> list[tuple[ast.arg, ast.expr]]:
        if call.keywords or len(call.args) != len(helper.args.args):
            raise self._error(call, f"give {helper.name}() all its arguments, by position")
        return list(zip(helper.args.args, call.args, strict=True))

    def _helper(self, call: ast.Call) -> ast.FunctionDef | None:
        found = self._resolve(call.func)
        if self._native and isinstance(found, Function) and found.is_marked("inline"):
            return expand(found, self._sources)
        return None

    def _mark_kernel_call(self, call: ast.Call) -> ast.AST:
        """One kernel sees another's result as an object, until it is cast."""
        found = self._resolve(call.func)
        self.generic_visit(call)
        if not (self._native and isinstance(found, Function) and found.is_marked("kernel")):
            return call
        if self._function.is_marked("inline"):
            raise self._error(call, "a helper cannot call a kernel: make it a kernel too")
        returns_int = found.node.returns is not None and ast.unparse(found.node.returns) == "int"
        return ast.Call(ast.Name("int", ast.Load()), [call], []) if returns_int else call

    def _resolve(self, node: ast.expr) -> object:
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        if isinstance(root, ast.Name) and root.id in self._locals:
            return None
        return self._sources.resolve(self._function.module, node)

    def _error(self, node: ast.expr, message: str) -> SyntaxError:
        return SyntaxError(f"{self._sources.paths[self._function.module]}:{node.lineno}: {message}")


class _Substitution(ast.NodeTransformer):
    def __init__(self, values: dict[str, ast.expr]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        value = self._values.get(node.id, node)
        return ast.Name(value.id, node.ctx) if isinstance(value, ast.Name) else copy.deepcopy(value)
