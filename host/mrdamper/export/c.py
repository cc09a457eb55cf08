"""The model as a C99 step function that allocates nothing."""

from types import MappingProxyType

from mrdamper.export.context import Bundle, ExportContext
from mrdamper.export.translate import SAME_NAME, Translator, indented, number
from mrdamper.models.model import Model
from mrdamper.models.smoothing import SMOOTHER

# The header is for C++ too, and POSIX's math.h claims y0, y1 and gamma.
_WORDS = """auto bool case catch char class const default delete do double enum explicit extern
    false float friend goto inline int long namespace new operator private protected public register
    restrict short signed sizeof static struct switch template this throw true typedef union
    unsigned using virtual void volatile fabs fmin fmax pow copysign floor ceil round trunc
    remainder erf gamma j0 j1 jn y0 y1 yn main"""


class CTranslator(Translator):
    RESERVED = frozenset([*_WORDS.split(), *SAME_NAME])
    CALLS = MappingProxyType(
        {"abs": "fabs", "min": "fmin", "max": "fmax"}
        | {f"math.{name}": name for name in (*SAME_NAME, "pow", "copysign")}
    )
    MEMBER = "->"
    NOT = "!"
    IF = "if ({}) {{"
    ELSE_IF = "}} else if ({}) {{"
    ELSE = "} else {"
    LOOP = "for (int {counter} = 0; {counter} < {count}; ++{counter}) {{"
    END = "}"

    def __init__(self, model: Model, prefix: str) -> None:
        super().__init__(model)
        self._types = {"Parameters": f"const {prefix}_parameters *", "State": f"{prefix}_state *"}

    def definition(self, body: list[str]) -> list[str]:
        function = self.function
        arguments = ", ".join(
            self._types.get(kind, "double ") + self.name(name)
            for name, kind in function.arguments.items()
        )
        declarations = [
            *(f"const double {name} = {number(v)};" for name, v in function.constants.items()),
            *(f"double {self.name(name)} = 0.0;" for name in function.locals),
            *(f"(void){self.name(name)};" for name in function.unused),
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


def c_sources(context: ExportContext) -> dict[str, str]:
    code = CTranslator(context.model.equations, context.name)
    smoother = context.model.smoothing and CTranslator(SMOOTHER, f"{context.name}_filter")
    return {
        f"{context.name}.{end}": context.render(f"model.{end}", code=code, smoother=smoother)
        for end in "hc"
    }


def write_c(context: ExportContext) -> Bundle:
    return Bundle(
        {
            **c_sources(context),
            f"{context.name}_check.c": context.render("check.c"),
            context.vectors_name: context.vectors_csv(),
            f"{context.name}_c_readme.txt": context.readme("c"),
        }
    )
