"""The kernels with every intermediate value checked against what 32-bit viper can hold."""

import ast
import functools

from mrdamper.toolchain.linker import link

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
    functions = [*ast.parse(_GUARDS).body, *map(_Guard().visit, link(kernel))]
    source = "\n\n".join(ast.unparse(ast.fix_missing_locations(it)) for it in functions)
    names = {}
    exec("from __future__ import annotations\n" + source, names)
    if compiled:
        import numba

        for function in functions:
            names[function.name] = numba.njit(names[function.name], boundscheck=True)
    return names[kernel.__name__]
