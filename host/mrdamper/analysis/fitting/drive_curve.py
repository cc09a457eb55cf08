"""Which parameter bends the drive's law, where three levels can determine only one.

With an exponent below 1, the law's slope at no drive is infinite, and a small drive would give far
too much force. So a law that levels off is fitted by its saturation.
"""

from dataclasses import replace

from mrdamper.analysis.fitting.problem import Constraints, Problem
from mrdamper.arrays import Floats
from mrdamper.models.model import Needs

_LEAST_EXPONENT = 0.9
_OF_THE_EXPONENT, _OF_THE_SATURATION = Needs.THREE_DRIVE_LEVELS, Needs.FOUR_DRIVE_LEVELS


def with_finite_slope(
    problem: Problem, point: Floats, constraints: Constraints
) -> tuple[Problem, Floats]:
    """And a start for it. The law stays as it is if the user has had a say in it."""
    met, values = problem.excitation.needs_met, problem.values_at(point)
    is_chosen = {"drive_exponent", "drive_saturation"} & {*constraints.fixed, *constraints.bounds}
    if is_chosen or _OF_THE_SATURATION in met or values["drive_exponent"] >= _LEAST_EXPONENT:
        return problem, point
    excitation = replace(
        problem.excitation, needs_met=met - {_OF_THE_EXPONENT} | {_OF_THE_SATURATION}
    )
    problem = replace(problem, excitation=excitation)
    halfway = 0.5 ** values["drive_exponent"]
    saturation = (2 * halfway - 1) / (1 - halfway)
    return problem, problem.point_at({**values, "drive_saturation": saturation})
