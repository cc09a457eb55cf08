"""The kernels with every intermediate value checked against what 32-bit viper can hold."""

import ast
import copy
import functools

from mrdamper.toolchain.subset import checked as parsed
from mrdamper.toolchain.subset import definition, reached

_GUARDS = """
def _word(value):
    if not -0x80000000 <= value <= 0x7FFFFFFF:
        raise OverflowError("a value left 32 bits")
    return value

def _shift(count):
    if not 0 <= count <= 31:
        raise OverflowError("a shift whose result depends on the processor")
    return count

def _place(index):
    if index < 0:
        raise IndexError("a word before the array")
    return index
"""


def _guarded(guard, node):
    return ast.Call(ast.Name(guard, ast.Load()), [node], [])


class _Guard(ast.NodeTransformer):
    def __init__(self, kernel):
        self._named = parsed(kernel, is_step=False).named

    def visit_Name(self, node):
        """Constants become literals, since all the functions will share one namespace."""
        return ast.Constant(value) if isinstance(value := self._named(node), int) else node

    visit_Attribute = visit_Name

    def visit_FunctionDef(self, node):
        node.decorator_list = []
        return self.generic_visit(node)

    def visit_AugAssign(self, node):
        loaded = ast.parse(ast.unparse(node.target), mode="eval").body
        value = ast.BinOp(loaded, node.op, node.value)
        return self.generic_visit(ast.Assign([node.target], value, lineno=0))

    def visit_BinOp(self, node):
        self.generic_visit(node)
        if isinstance(node.op, ast.LShift | ast.RShift) and not isinstance(
            node.right, ast.Constant
        ):
            node.right = _guarded("_shift", node.right)
        can_grow = isinstance(node.op, ast.Add | ast.Sub | ast.Mult | ast.LShift)
        return _guarded("_word", node) if can_grow else node

    def visit_Subscript(self, node):
        self.generic_visit(node)
        node.slice = _guarded("_place", node.slice)
        return node


@functools.cache
def checked(kernel, compiled=False):
    """`kernel` as Python, on lists; or, slow to make and fast to run, by numba, on int64 arrays."""
    functions = ast.parse(_GUARDS).body
    functions += [_Guard(it).visit(copy.deepcopy(definition(it))) for it in reached(kernel)]
    source = "\n\n".join(ast.unparse(ast.fix_missing_locations(it)) for it in functions)
    names = {}
    exec("from __future__ import annotations\n" + source, names)
    if compiled:
        import numba

        for function in functions:
            names[function.name] = numba.njit(names[function.name], boundscheck=True)
    return names[kernel.__name__]
