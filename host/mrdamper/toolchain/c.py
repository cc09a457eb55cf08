"""A step as C99 functions that allocate nothing."""

import ast
import math

from mrdamper.toolchain.subset import Source
from mrdamper.toolchain.translate import SAME_CALLS, SAME_NAME, Translator, indented

# The header is for C++ too, and POSIX's math.h claims y0, y1 and gamma.
_WORDS = """auto bool case catch char class const default delete do double enum explicit extern
    false float friend goto inline int long namespace new operator private protected public register
    restrict short signed sizeof static struct switch template this throw true typedef union
    unsigned using virtual void volatile fabs fmin fmax pow copysign floor ceil round trunc
    remainder erf gamma j0 j1 jn y0 y1 yn main"""


class CTranslator(Translator):
    RESERVED = frozenset([*_WORDS.split(), *SAME_NAME])
    CALLS = SAME_CALLS | {abs: "fabs", min: "fmin", max: "fmax"}
    CALLS |= {math.pow: "pow", math.copysign: "copysign"}
    MEMBER = "->"
    NOT = "!"
    IF = "if ({}) {{"
    ELSE_IF = "}} else if ({}) {{"
    ELSE = "} else {"
    LOOP = "for (int {counter} = 0; {counter} < {count}; ++{counter}) {{"
    END = "}"

    def __init__(self, step: Source, prefix: str) -> None:
        super().__init__(step)
        self._types = {"Parameters": f"const {prefix}_parameters *", "State": f"{prefix}_state *"}

    def definition(self, body: list[str]) -> list[str]:
        function = self.function
        arguments = ", ".join(
            self._types.get(kind, "double ") + self.name(name)
            for name, kind in function.arguments.items()
        )
        used = {it.id for it in function.nodes() if isinstance(it, ast.Name)}
        declarations = [
            *(f"const double {constant}" for constant in self.constants()),
            *(f"double {self.name(name)} = 0.0;" for name in function.locals),
            *(f"(void){self.name(name)};" for name in function.arguments if name not in used),
        ]
        result = "double" if function.returns_value else "void"
        return [
            *([f"// {function.summary}"] if function.summary else []),
            f"static {result} {self.name(function.name)}({arguments or 'void'})",
            "{",
            *indented(declarations),
            *body,
            "}",
        ]

    def assignment(self, target: str | None, value: str, written_state: str | None) -> str:
        return f"{target} = {value};" if target else f"{value};"

    def leaving(self, value: str | None, written_state: str | None) -> list[str]:
        return [f"return {value};" if value else "return;"]
