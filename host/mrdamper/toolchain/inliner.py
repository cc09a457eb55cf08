"""Pastes constants and `@inline` helpers into the functions that use them.

In viper a call costs as much as seven multiplies, and a global is an object, not an integer.
"""

import ast
import copy

from mrdamper.toolchain.symbols import Function, Sources


def expand(function: Function, sources: Sources, kernels: list[Function]) -> ast.FunctionDef:
    """A copy of `function` with its constants as literals and, in native code, no helper calls.

    The kernels that it calls are added to `kernels`, since a pasted helper may bring a name that
    its new module lacks.
    """
    node = copy.deepcopy(function.node)
    node.body = node.body[1:] if ast.get_docstring(node) and len(node.body) > 1 else node.body
    node.body = _Expander(function, sources, kernels).expand_block(node.body)
    return node


def _assigned_names(node: ast.AST) -> set[str]:
    names = (it for it in ast.walk(node) if isinstance(it, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _literal(value: int) -> ast.expr:
    return ast.UnaryOp(ast.USub(), ast.Constant(-value)) if value < 0 else ast.Constant(value)


class _Expander(ast.NodeTransformer):
    def __init__(self, function: Function, sources: Sources, kernels: list[Function]) -> None:
        self._kernels = kernels
        self._function = function
        self._sources = sources
        self._native = any(map(function.is_marked, ("kernel", "inline", "viper")))
        arguments = (it.arg for it in ast.walk(function.node) if isinstance(it, ast.arg))
        self._locals = _assigned_names(function.node) | set(arguments)

    def expand_block(self, block: list[ast.stmt]) -> list[ast.stmt]:
        holder = ast.Module(block, [])
        self.generic_visit(holder)
        return holder.body

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        found = self._resolve(node)
        return _literal(found) if isinstance(found, int) else self.generic_visit(node)

    visit_Attribute = visit_Name

    def visit_Call(self, node: ast.Call) -> ast.AST:
        helper = self._helper(node)
        if helper is None:
            return self._mark_kernel_call(node)
        match self._expanded(helper).body:
            case [ast.Return(value=ast.expr() as value)]:
                values = {it.arg: self.visit(arg) for it, arg in self._bind(helper.node, node)}
                result: ast.AST = _Substitution(values).visit(value)
                return result
        raise self._error(node, f"{helper.node.name}() has several lines: give it a statement")

    def visit_Assign(self, node: ast.Assign | ast.AugAssign | ast.Expr | ast.Return) -> object:
        """A helper of several lines goes before the statement whose whole value it is."""
        helper = self._helper(node.value)
        if helper is None or self._is_one_line(helper):
            return self.generic_visit(node)
        assert isinstance(node.value, ast.Call)
        body = self._paste(self._expanded(helper), node.value)
        last = body[-1]
        if not isinstance(last, ast.Return):
            return body
        node.value = ast.Constant(0)
        self.generic_visit(node)
        node.value = last.value or node.value
        return body[:-1] if isinstance(node, ast.Expr) else [*body[:-1], node]

    visit_AugAssign = visit_Expr = visit_Return = visit_Assign

    def _paste(self, helper: ast.FunctionDef, call: ast.Call) -> list[ast.stmt]:
        returns = [it for it in ast.walk(helper) if isinstance(it, ast.Return)]
        if returns not in ([], helper.body[-1:]):
            raise self._error(call, f"only the last line of {helper.name}() may return")
        # Names with "__" belong to helpers pasted into this one, and may share their stack slots.
        assigned = {name for name in _assigned_names(helper) if "__" not in name}
        values: dict[str, ast.expr] = {
            name: ast.Name(f"{helper.name}__{name}") for name in assigned
        }
        copies: list[ast.stmt] = []
        for parameter, argument in self._bind(helper, call):
            value = self.visit(argument)
            if parameter.arg in assigned or not isinstance(value, ast.Name | ast.Constant):
                own = f"{helper.name}__{parameter.arg}"
                copies.append(ast.Assign([ast.Name(own, ast.Store())], value, lineno=0))
                value = ast.Name(own)
            values[parameter.arg] = value
        return copies + [_Substitution(values).visit(statement) for statement in helper.body]

    def _bind(self, helper: ast.FunctionDef, call: ast.Call) -> list[tuple[ast.arg, ast.expr]]:
        if call.keywords or len(call.args) != len(helper.args.args):
            raise self._error(call, f"give {helper.name}() all its arguments, by position")
        return list(zip(helper.args.args, call.args, strict=True))

    def _helper(self, call: ast.expr | None) -> Function | None:
        found = self._resolve(call.func) if isinstance(call, ast.Call) else None
        is_helper = isinstance(found, Function) and found.is_marked("inline")
        return found if isinstance(found, Function) and is_helper and self._native else None

    def _is_one_line(self, helper: Function) -> bool:
        """Not if its one line returns the value of a longer helper."""
        first = helper.node.body[1 if ast.get_docstring(helper.node) else 0]
        if not isinstance(first, ast.Return):
            return False
        inner = _Expander(helper, self._sources, [])._helper(first.value)
        return inner is None or self._is_one_line(inner)

    def _expanded(self, helper: Function) -> ast.FunctionDef:
        return expand(helper, self._sources, self._kernels)

    def _mark_kernel_call(self, call: ast.Call) -> ast.AST:
        """One kernel sees another's result as an object, until it is cast."""
        found = self._resolve(call.func)
        self.generic_visit(call)
        if not (self._native and isinstance(found, Function) and found.node.decorator_list):
            return call
        self._kernels.append(found)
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
