"""A function, with its helpers pasted in, as MicroPython's viper emitter takes it."""

import ast
import copy

from mrdamper.toolchain.symbols import Record

_TYPES = {"Words": "ptr32", "Volatile": "ptr32", "Bytes": "ptr8", "int": "int"}
_BUILTINS = {
    "abs": "(-({0}) if ({0}) < 0 else ({0}))",
    "min": "(({1}) if ({1}) < ({0}) else ({0}))",
    "max": "(({1}) if ({1}) > ({0}) else ({0}))",
}


def as_viper(
    node: ast.FunctionDef, records: dict[str, Record], *, is_64_bit: bool, has_tables: bool
) -> ast.FunctionDef:
    """`records` are its arguments that are named tuples. With `has_tables`, they hold addresses."""
    for argument in node.args.args:
        kind = ast.unparse(argument.annotation or ast.Pass())
        viper_type = "ptr32" if has_tables and argument.arg in records else _TYPES.get(kind)
        argument.annotation = ast.Name(viper_type) if viper_type else None
    if node.returns is not None and ast.unparse(node.returns) != "int":
        node.returns = None
    node.decorator_list = [ast.Attribute(ast.Name("micropython"), "viper")]
    _Speller(records, is_64_bit, has_tables).generic_visit(node)
    return node


def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


class _Speller(ast.NodeTransformer):
    """Spells out what viper lacks, or would do with objects."""

    def __init__(self, records: dict[str, Record], is_64_bit: bool, has_tables: bool) -> None:
        self._records, self._is_64_bit, self._has_tables = records, is_64_bit, has_tables

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if not isinstance(node.target, ast.Subscript):
            return self.generic_visit(node)
        load = copy.deepcopy(node.target)
        load.ctx = ast.Load()
        spelt_out = ast.Assign([node.target], ast.BinOp(load, node.op, node.value), lineno=0)
        return self.generic_visit(spelt_out)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        """A 64-bit viper loads a word as unsigned."""
        self.generic_visit(node)
        is_pointer = isinstance(node.value, ast.Name | ast.Call)
        if self._is_64_bit and is_pointer and isinstance(node.ctx, ast.Load):
            raised = ast.BinOp(node, ast.LShift(), ast.Constant(32))
            return ast.BinOp(raised, ast.RShift(), ast.Constant(32))
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if (record := self._records.get(owner := ast.unparse(node.value))) is None:
            return self.generic_visit(node)
        place = list(record.fields).index(node.attr)
        field = f"{owner}[{place}]" if self._has_tables else ast.unparse(node)
        return _parsed(f"{_TYPES[record.fields[node.attr]]}({field})")

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and (spelling := _BUILTINS.get(node.func.id)):
            return _parsed(spelling.format(*map(ast.unparse, node.args)))
        return node
