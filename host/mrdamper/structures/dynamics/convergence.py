"""Chooses the time step, by halving it until the peaks no longer change."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.structures.dynamics.history import HISTORIES, History
from mrdamper.structures.dynamics.plant import MOST_NUMBERS, SteadyRun, run_steadily
from mrdamper.structures.system.excitation import Loading
from mrdamper.structures.system.structure import Structure

#: Shares of a peak: the change that is aimed for, and the most that is put up with.
_AIM, TOLERANCE = 0.001, 0.005
_LONGEST_STEP_S, _SHORTEST_STEP_S = 1e-3, 1e-6
_MOST_HALVINGS = 7
#: A peak counts as at least this share of what it is with no damper.
_LOCKED = 1e-3
#: A peak that still changes by this many times itself, after so many halvings, never settles.
_DIVERGED, _PATIENCE = 10, 2


class Converged(NamedTuple):
    """The steps in a sample, and the largest share by which a peak changed at the last halving.

    `histories` are those of the runs, at that step.
    """

    substeps: int
    change: float
    histories: list[History]


@np.errstate(all="ignore")  # a run may diverge
def choose_substeps(
    structure: Structure,
    loading: Loading,
    runs: Sequence[SteadyRun],
    rate_hz: float,
    step_s: float | None = None,
) -> Converged:
    """A given `step_s` is only shortened to fit the sample, and checked."""
    if step_s is not None and not _SHORTEST_STEP_S <= step_s < math.inf:
        raise InputError(f"The step is {step_s:g} s. Give one of a microsecond or more.")

    def histories_with(substeps: int) -> list[History]:
        return list(run_steadily(structure, loading, 1 / rate_hz / substeps, runs))

    longest_s = step_s or min(_LONGEST_STEP_S, 1 / loading.rate_hz)
    substeps = math.ceil(1 / rate_hz / longest_s * (1 - 1e-6))
    undamped = runs[0]._replace(variant=runs[0].variant._replace(strength=0.0))
    *coarse, free = run_steadily(structure, loading, 1 / rate_hz / substeps, [*runs, undamped])
    # Friction can hold a structure still, and what is left of its motion is only the step's error.
    least = {key: _LOCKED * free.peaks(key).max(initial=0) + 1e-12 for key in HISTORIES}
    for halving in range(_MOST_HALVINGS):
        fine = histories_with(2 * substeps)
        changes = [
            _change(before.peaks(key), after.peaks(key), least[key])
            for before, after in zip(coarse, fine, strict=True)
            for key in HISTORIES
        ]
        change = float(np.max(changes))
        if step_s and math.isfinite(change):
            return Converged(substeps, change, coarse)
        substeps, coarse = 2 * substeps, fine
        diverges = halving >= _PATIENCE and not change < _DIVERGED
        if change <= _AIM or diverges or 2 * fine[0].rows.size > MOST_NUMBERS:
            break
    if not change <= TOLERANCE:
        cause = f"its peaks still change by {change:.1%}" if change < _DIVERGED else "it diverges"
        raise InputError(
            f"{structure.origin} cannot be integrated: at a step of {1 / rate_hz / substeps:.2g} "
            f"s, {cause}. A damper is too stiff for the mass that it moves, or something gives out "
            "energy. Check the masses' unit, lever_ratio and the model, or keep fewer seconds."
        )
    return Converged(substeps, change, coarse)


def _change(coarse: Floats, fine: Floats, least: float) -> float:
    """Against each peak itself, unless it is next to nothing beside the others."""
    least = max(least, 0.01 * fine.max(initial=0))
    return float(np.max(np.abs(coarse - fine) / np.maximum(fine, least), initial=0))
