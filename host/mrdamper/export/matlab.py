"""The model as one MATLAB function file, which Octave runs too."""

from mrdamper.export.context import Bundle, ExportContext
from mrdamper.models.smoothing import SMOOTHER
from mrdamper.toolchain.matlab import MatlabTranslator


def write_matlab(context: ExportContext) -> Bundle:
    code = MatlabTranslator(context.model.equations.step)
    smoother = context.model.smoothing and MatlabTranslator(SMOOTHER.step)
    return Bundle(
        {
            f"{context.name}.m": context.render("model.m", code=code, smoother=smoother),
            f"{context.name}_check.m": context.render("check.m"),
            context.vectors_name: context.vectors_csv(),
            f"{context.name}_matlab_readme.txt": context.readme("matlab"),
        }
    )
