"""Chooses the time step, by halving it until the peaks no longer change."""

import math
from collections.abc import Sequence

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.structures.dynamics.plant import HISTORIES, MOST_NUMBERS, Plant
from mrdamper.structures.system.excitation import Loading
from mrdamper.structures.system.structure import Structure

#: Shares of a peak: the change that is aimed for, and the most that is put up with.
_AIM, TOLERANCE = 0.001, 0.005
_LONGEST_STEP_S, _SHORTEST_STEP_S = 1e-3, 1e-6
_MOST_HALVINGS = 7
#: A peak that still changes by this many times itself, after so many halvings, never settles.
_DIVERGED, _PATIENCE = 10, 2


@np.errstate(all="ignore")  # a run may diverge
def choose_substeps(
    runs: Sequence[tuple[Structure, Floats]],
    loading: Loading,
    factors: Floats,
    rate_hz: float,
    step_s: float | None = None,
) -> tuple[int, float]:
    """The steps in a sample, and the largest share by which a peak changed at the last halving.

    Each run is a structure and its steady drives, the largest last. A given `step_s` is only
    shortened to fit the sample, and checked.
    """
    if step_s is not None and not _SHORTEST_STEP_S <= step_s < math.inf:
        raise InputError(f"The step is {step_s:g} s. Give one of a microsecond or more.")

    def peaks_with(substeps: int) -> tuple[list[Floats], int]:
        peaks = []
        for structure, drives in runs:
            history = Plant(structure, loading, 1 / rate_hz / substeps, factors).run_steady(drives)
            peaks += [history.peaks(name) for name in HISTORIES]
        return peaks, history.rows.size

    longest_s = step_s or min(_LONGEST_STEP_S, 1 / loading.rate_hz)
    substeps = math.ceil(1 / rate_hz / longest_s * (1 - 1e-6))
    coarse, _ = peaks_with(substeps)
    for halving in range(_MOST_HALVINGS):
        fine, numbers = peaks_with(2 * substeps)
        change = float(np.max([_change(*pair) for pair in zip(coarse, fine, strict=True)]))
        if step_s and math.isfinite(change):
            return substeps, change
        substeps, coarse = 2 * substeps, fine
        diverges = halving >= _PATIENCE and not change < _DIVERGED
        if change <= _AIM or diverges or 2 * numbers > MOST_NUMBERS:
            break
    if not change <= TOLERANCE:
        cause = f"its peaks still change by {change:.1%}" if change < _DIVERGED else "it diverges"
        raise InputError(
            f"{runs[-1][0].origin} cannot be integrated: at a step of {1 / rate_hz / substeps:.2g} "
            f"s, {cause}. A damper is too stiff for the mass that it moves, or something gives out "
            "energy. Check the masses' unit, lever_ratio and the model, or keep fewer seconds."
        )
    return substeps, change


def _change(coarse: Floats, fine: Floats) -> float:
    """Against each peak itself, unless it is next to nothing beside the others."""
    least = 0.01 * fine.max(initial=0) + 1e-12
    return float(np.max(np.abs(coarse - fine) / np.maximum(fine, least), initial=0))
