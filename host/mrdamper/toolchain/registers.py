"""Lends viper's one spare register to the counter of each innermost `while counter:` loop.

Viper keeps a function's first two variables in registers, and all others on the stack, where each
use costs up to six cycles more. The first is a kernel's pointer. This makes the second a name of
its own, which each loop borrows.
"""

import ast

_REGISTER = "in_register"


def lend_register(kernel: ast.FunctionDef) -> None:
    """For a kernel whose second argument, if it has one, is an int."""
    arguments = kernel.args.args
    pointers = {it.arg for it in arguments if ast.unparse(it.annotation or ast.Pass()) != "int"}
    if not arguments or (arguments[1:] and arguments[1].arg in pointers):
        return
    lender = _Lender(pointers)
    lender.generic_visit(kernel)
    if not lender.has_lent:
        return
    if arguments[1:]:
        kernel.body.insert(0, _copy(arguments[1].arg, _REGISTER))
        arguments[1].arg = _REGISTER
    else:
        kernel.body.insert(0, ast.parse(f"{_REGISTER} = 0").body[0])


class _Lender(ast.NodeTransformer):
    def __init__(self, pointers: set[str]) -> None:
        self._pointers = pointers
        self.has_lent = False

    def visit_While(self, loop: ast.While) -> object:
        """The counter is the candidate: it is an int, and has a value before the loop."""
        inner = [node for statement in loop.body for node in ast.walk(statement)]
        if any(isinstance(node, ast.While | ast.For) for node in inner):
            return self.generic_visit(loop)
        if not isinstance(loop.test, ast.Name) or loop.test.id in self._pointers:
            return loop
        counter = loop.test.id
        for node in [loop.test, *inner]:
            if isinstance(node, ast.Name) and node.id == counter:
                node.id = _REGISTER
        self.has_lent = True
        return [_copy(_REGISTER, counter), loop, _copy(counter, _REGISTER)]


def _copy(target: str, source: str) -> ast.stmt:
    return ast.parse(f"{target} = {source}").body[0]
