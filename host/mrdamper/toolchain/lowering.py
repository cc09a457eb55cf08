"""Translates a kernel, and all that it calls, from its Python source to LLVM's instructions.

A kernel takes ints, floats, flat arrays and named tuples of those, all annotated. An int has 64
bits, a variable keeps the type of its first value, and an index is never checked.
"""

import ast
import functools
import inspect
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir

_INT, _FLOAT, _BYTE = ir.IntType(64), ir.DoubleType(), ir.IntType(8)
_TYPES = {
    "None": ir.VoidType(),
    "int": _INT,
    "float": _FLOAT,
    "Words": ir.IntType(32).as_pointer(),
    "Bytes": _BYTE.as_pointer(),
    "Floats": _FLOAT.as_pointer(),
}
_INT_OPERATORS = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.LShift: "shl", ast.RShift: "ashr"},
    **{ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor"},
}
_FLOAT_OPERATORS = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"}
_TESTS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}

Kernel = Callable[..., Any]


def signature(kernel: Kernel) -> tuple[dict[str, str], str]:
    """The annotations of its parameters, with a named tuple's as `name.field`, and its result's."""
    node, parameters = _definition(kernel), {}
    for argument in node.args.args:
        kind = ast.unparse(argument.annotation)
        if kind in _TYPES:
            parameters[argument.arg] = kind
            continue
        for field in _definition(kernel.__globals__[kind]).body:
            if isinstance(field, ast.AnnAssign):
                name = f"{argument.arg}.{ast.unparse(field.target)}"
                parameters[name] = ast.unparse(field.annotation)
    return parameters, ast.unparse(node.returns)


def lower(entry: Kernel) -> ir.Module:
    """Its one visible function is named "entry"."""
    module, functions = ir.Module(), dict[Kernel, ir.Function]()

    def function_of(kernel: Kernel) -> ir.Function:
        if kernel not in functions:
            parameters, result = signature(kernel)
            kind = ir.FunctionType(_TYPES[result], [_TYPES[it] for it in parameters.values()])
            name = "entry" if kernel is entry else f"{kernel.__module__}.{kernel.__name__}"
            function = functions[kernel] = ir.Function(module, kind, name)
            function.linkage = "" if kernel is entry else "internal"
            _Body(kernel, function, list(parameters), function_of).build()
        return functions[kernel]

    function_of(entry)
    return module


@functools.cache
def _definition(source: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(source))).body[0]


class _Body:
    """Every variable is a slot on the stack, which LLVM then turns into a register."""

    def __init__(
        self, kernel: Kernel, function: Any, names: list[str], function_of: Callable[[Kernel], Any]
    ) -> None:
        self._kernel, self._function, self._function_of = kernel, function, function_of
        self._stack = ir.IRBuilder(function.append_basic_block())
        self._code = ir.IRBuilder(function.append_basic_block())
        self._slots: dict[str, Any] = {}
        #: For each enclosing loop, where `continue` and `break` go.
        self._loops: list[tuple[Any, Any]] = []
        for name, argument in zip(names, function.args, strict=True):
            self._assign(ast.Name(name), argument)

    def build(self) -> None:
        self._run(_definition(self._kernel).body)
        if self._function.ftype.return_type == _TYPES["None"]:
            self._code.ret_void()
        else:
            self._code.unreachable()
        self._stack.branch(self._function.blocks[1])

    def _run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        code = self._code
        match node:
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                pass
            case ast.Expr():
                self._value(node.value)
            case ast.Assign():
                value = self._value(node.value)
                for target in node.targets:
                    self._assign(target, value)
            case ast.AugAssign():
                self._assign(node.target, self._value(ast.BinOp(node.target, node.op, node.value)))
            case ast.If():
                with code.if_else(self._truth(self._value(node.test))) as branches:
                    for branch, statements in zip(branches, (node.body, node.orelse), strict=True):
                        with branch:
                            self._run(statements)
            case ast.While(orelse=[]):
                self._loop(lambda: self._truth(self._value(node.test)), lambda: None, node.body)
            case ast.For(iter=ast.Call(func=ast.Name("range"), args=bounds), orelse=[]):
                self._count(node, *map(self._value, bounds))
            case ast.Return() | ast.Continue() | ast.Break():
                if not isinstance(node, ast.Return):
                    code.branch(self._loops[-1][isinstance(node, ast.Break)])
                elif node.value:
                    code.ret(self._as(self._function.ftype.return_type, self._value(node.value)))
                else:
                    code.ret_void()
                code.position_at_end(code.append_basic_block())  # which nothing reaches
            case _:
                raise self._refusal(ast.unparse(node))

    def _count(self, node: ast.For, *bounds: Any) -> None:
        code, counter = self._code, self._stack.alloca(_INT)
        start, stop, step = (*[_INT(0)] * (len(bounds) == 1), *bounds, _INT(1))[:3]
        code.store(start, counter)

        def goes_on() -> Any:
            to_go = code.mul(code.sub(stop, code.load(counter)), step)
            return code.icmp_signed(">", to_go, _INT(0))

        def begin_turn() -> None:
            self._assign(node.target, code.load(counter))
            code.store(code.add(code.load(counter), step), counter)

        self._loop(goes_on, begin_turn, node.body)

    def _loop(
        self, goes_on: Callable[[], Any], begin_turn: Callable[[], None], body: list[ast.stmt]
    ) -> None:
        code = self._code
        test, turn, after = (code.append_basic_block() for _ in range(3))
        code.branch(test)
        code.position_at_end(test)
        code.cbranch(goes_on(), turn, after)
        code.position_at_end(turn)
        begin_turn()
        self._loops.append((test, after))
        self._run(body)
        self._loops.pop()
        code.branch(test)
        code.position_at_end(after)

    def _assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Subscript):
            place = self._item(target)
        elif isinstance(target, ast.Name):
            if target.id not in self._slots:
                self._slots[target.id] = self._stack.alloca(value.type)
            place = self._slots[target.id]
        else:
            raise self._refusal(ast.unparse(target))
        self._code.store(self._as(place.type.pointee, value), place)

    def _item(self, node: ast.Subscript) -> Any:
        index = self._as(_INT, self._value(node.slice))
        return self._code.gep(self._value(node.value), [index], inbounds=True)

    def _value(self, node: ast.expr) -> Any:
        code = self._code
        match node:
            case ast.Name() | ast.Attribute() if ast.unparse(node) in self._slots:
                return code.load(self._slots[ast.unparse(node)])
            case ast.Name() | ast.Attribute() | ast.Constant():
                if isinstance(number := self._global(node), int | float):
                    return _FLOAT(number) if isinstance(number, float) else _INT(int(number))
            case ast.Subscript():
                item = code.load(self._item(node))
                widen = code.zext if item.type == _BYTE else code.sext
                return item if item.type == _FLOAT else widen(item, _INT)
            case ast.BinOp():
                return self._arithmetic(node, self._value(node.left), self._value(node.right))
            case ast.UnaryOp(op=ast.Not()):
                return code.zext(code.not_(self._truth(self._value(node.operand))), _INT)
            case ast.UnaryOp(op=ast.USub()):
                return self._negated(self._value(node.operand))
            case ast.Compare(ops=[test], comparators=[right]) if type(test) in _TESTS:
                sides = self._value(node.left), self._value(right)
                return code.zext(self._compare(_TESTS[type(test)], *sides), _INT)
            case ast.BoolOp(values=[first, *others]):
                value = self._value(first)
                rest = ast.BoolOp(node.op, others) if len(others) > 1 else others[0]
                ways = [lambda: value, lambda: self._value(rest)]
                return self._choose(value, *(ways if isinstance(node.op, ast.Or) else ways[::-1]))
            case ast.IfExp():
                ways = [lambda: self._value(node.body), lambda: self._value(node.orelse)]
                return self._choose(self._value(node.test), *ways)
            case ast.Call(keywords=[]):
                return self._call(self._global(node.func), list(self._arguments(node)))
        raise self._refusal(ast.unparse(node))

    def _global(self, node: ast.expr) -> Any:
        return eval(ast.unparse(node), self._kernel.__globals__)

    def _arguments(self, call: ast.Call) -> Iterator[Any]:
        for argument in call.args:
            fields = [it for it in self._slots if it.startswith(f"{ast.unparse(argument)}.")]
            yield from map(self._value, map(ast.Name, fields) if fields else [argument])

    def _call(self, callee: Any, values: list[Any]) -> Any:
        code = self._code
        if callee is int:
            return self._as(_INT, *values)
        if callee is abs:
            callee, values = max, [*values, self._negated(*values)]
        if callee in (min, max):
            best, *others = self._alike(*values)
            for value in others:
                is_better = self._compare("<" if callee is min else ">", value, best)
                best = code.select(is_better, value, best)
            return best
        function = self._function_of(callee)
        return code.call(function, [*map(self._as, function.ftype.args, values)])

    def _arithmetic(self, node: ast.BinOp, left: Any, right: Any) -> Any:
        code, operator = self._code, type(node.op)
        if operator is ast.Pow and ast.unparse(node.right) == "2":
            operator, right = ast.Mult, left
        left, right = self._alike(left, self._as(_FLOAT, right) if operator is ast.Div else right)
        if method := (_FLOAT_OPERATORS if left.type == _FLOAT else _INT_OPERATORS).get(operator):
            return getattr(code, method)(left, right)
        if operator not in (ast.FloorDiv, ast.Mod) or left.type == _FLOAT:
            raise self._refusal(ast.unparse(node))
        # Python rounds down, and a processor towards 0. A divisor of 0 would end the process.
        right = code.select(self._truth(right), right, _INT(1))
        remainder = code.srem(left, right)
        is_negative = self._compare("<", code.xor(remainder, right), _INT(0))
        excess = code.zext(code.and_(self._truth(remainder), is_negative), _INT)
        quotient = code.sub(code.sdiv(left, right), excess)
        return quotient if operator is ast.FloorDiv else code.sub(left, code.mul(quotient, right))

    def _choose(self, test: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
        """Only the chosen way is worked out. The first gives the type."""
        slot = None
        with self._code.if_else(self._truth(test)) as branches:
            for branch, way in zip(branches, (if_true, if_false), strict=True):
                with branch:
                    value = way()
                    slot = slot or self._stack.alloca(value.type)
                    self._code.store(self._as(slot.type.pointee, value), slot)
        return self._code.load(slot)

    def _negated(self, value: Any) -> Any:
        return self._code.fneg(value) if value.type == _FLOAT else self._code.neg(value)

    def _truth(self, value: Any) -> Any:
        return self._compare("!=", value, _INT(0))

    def _compare(self, test: str, left: Any, right: Any) -> Any:
        left, right = self._alike(left, right)
        if left.type == _INT:
            return self._code.icmp_signed(test, left, right)
        with_nan = self._code.fcmp_unordered if test == "!=" else self._code.fcmp_ordered
        return with_nan(test, left, right)

    def _alike(self, *values: Any) -> list[Any]:
        kind = _FLOAT if any(value.type == _FLOAT for value in values) else _INT
        return [self._as(kind, value) for value in values]

    def _as(self, kind: Any, value: Any) -> Any:
        if value.type == kind:
            return value
        if value.type != _INT or isinstance(kind, ir.PointerType):
            raise self._refusal(f"a {value.type} as a {kind}")
        return self._code.sitofp(value, kind) if kind == _FLOAT else self._code.trunc(value, kind)

    def _refusal(self, what: str) -> SyntaxError:
        return SyntaxError(f"{self._kernel.__name__}: a kernel cannot use {what}")
