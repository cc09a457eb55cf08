"""The model as a C99 step function that allocates nothing."""

from mrdamper.export.context import Bundle, ExportContext
from mrdamper.models.smoothing import SMOOTHER
from mrdamper.toolchain.c import CTranslator


def c_sources(context: ExportContext) -> dict[str, str]:
    code = CTranslator(context.model.equations.step, context.name)
    smoother = context.model.smoothing and CTranslator(SMOOTHER.step, f"{context.name}_filter")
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
