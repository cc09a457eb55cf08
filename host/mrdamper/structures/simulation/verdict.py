"""The reasons, if any, to doubt a simulation."""

from collections.abc import Iterator, Mapping

import numpy as np

from mrdamper.analysis.bayes.posterior import Posterior
from mrdamper.messages import option
from mrdamper.models.validity import NO_COIL_LAG
from mrdamper.structures.dynamics.convergence import TOLERANCE
from mrdamper.structures.dynamics.damper_limits import limit_warnings
from mrdamper.structures.simulation.case import Case
from mrdamper.structures.system.dampers import MountedDamper
from mrdamper.structures.system.structure import Structure
from mrdamper.warning import CodedWarning

_ENERGY_TOLERANCE_PERCENT = 1.0


def run_warnings(
    structure: Structure, cases: Mapping[str, Case], posterior: Posterior | None, step_error: float
) -> Iterator[CodedWarning]:
    errors = {name: case.measures["energy_error_percent"] for name, case in cases.items()}
    if step_error > TOLERANCE:
        message = f"Halving the step changes a peak by {step_error:.1%}. Leave the step out."
        yield CodedWarning("step-too-long", message, withdraws_trust=True)
    elif unbalanced := ", ".join(n for n in cases if not errors[n] <= _ENERGY_TOLERANCE_PERCENT):
        message = (
            f"The energy does not balance to 1% ({unbalanced}). Give a shorter {option('step')}."
        )
        yield CodedWarning("energy-unbalanced", message, withdraws_trust=True)
    if posterior and not posterior.trusted:
        message = "The structure's posterior is not trusted, so neither are the bands."
        yield CodedWarning("posterior-untrusted", message, withdraws_trust=True)
    # A car with no damper is expected to hop.
    damped = {name: case for name, case in cases.items() if name != "none"}
    if lifted := [n for n, case in damped.items() if case.measures.get("least_tyre_load", 0) < -1]:
        yield CodedWarning(
            "tyre-lifts",
            f"The tyre would leave the road ({', '.join(lifted)}), and the model holds it on. "
            "Try a lower speed, or a smoother road.",
        )
    for place, damper in enumerate(structure.dampers):
        for warning in _damper_warnings(damper, place, damped):
            yield warning.about(f"The damper {damper.name!r}")
    if "controlled" in cases and not any(each.max_drive for each in structure.dampers):
        yield CodedWarning(
            "law-has-no-effect",
            "No damper depends on its drive, so the law changes nothing. "
            "Fit a model to records at two drives or more.",
        )


def _damper_warnings(
    damper: MountedDamper, place: int, cases: Mapping[str, Case]
) -> Iterator[CodedWarning]:
    yield from limit_warnings(damper, place, cases, (0.0, damper.max_drive))
    if "controlled" in cases and damper.model.lacks_coil_lag:
        yield NO_COIL_LAG
    if "controlled" in cases and (wanted_n := cases["controlled"].wanted_n) is not None:
        tripped = np.isnan(wanted_n[:, place])
        if tripped[-1] and not tripped[0] and not cases["controlled"].drive[tripped, place].any():
            yield CodedWarning(
                "tracker-tripped",
                f"the force tracker overflowed or diverged {tripped.argmax() / len(tripped):.0%} "
                "of the way through, and turned the coil off, as the board would. The law asks "
                "for far more than the damper gives, or the stroke is lost in its sensor's noise.",
                withdraws_trust=True,
            )
    if damper.posterior and not damper.posterior.trusted:
        message = "its posterior is not trusted, so neither are the bands."
        yield CodedWarning("posterior-untrusted", message, withdraws_trust=True)
