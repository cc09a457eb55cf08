"""Shortens records for a search, keeping stretches with motion from all through them."""

from collections.abc import Sequence

import numpy as np

from mrdamper.models.scales import amplitude
from mrdamper.records.record import Record

_FEWEST_CYCLES = 1.5
_MOST_EXCERPTS_OF_A_RUN = 4


def excerpts(runs: Sequence[Record], samples: int) -> list[Record]:
    """About `samples` in all, or more where whole cycles of every run need more."""
    if sum(map(len, runs)) <= 1.25 * samples:
        return list(runs)
    return [excerpt for run in runs for excerpt in _excerpts_of(run, samples // len(runs))]


def _excerpts_of(run: Record, samples: int) -> list[Record]:
    stroke_mm = amplitude(run.displacement_mm)
    # Travel in coarse steps, which sensor noise at rest does not add to.
    coarse_mm = np.round(run.displacement_mm / (stroke_mm or 1) * 4) / 4 * stroke_mm
    travel_mm = np.cumsum(np.abs(np.diff(coarse_mm, prepend=coarse_mm[0])))
    cycles = max(travel_mm[-1] / (4 * stroke_mm or 1), 1.0)
    shortest = max(int(_FEWEST_CYCLES * len(run) / cycles), 200)
    count = int(np.clip(samples // shortest, 1, _MOST_EXCERPTS_OF_A_RUN))
    length = max(samples // count, shortest)
    if count * length >= len(run):
        return [run]
    middles = np.searchsorted(travel_mm, (np.arange(count) + 0.5) / count * travel_mm[-1])
    starts = np.unique(np.clip(middles - length // 2, 0, len(run) - length))
    return [run.cut(start, start + length) for start in starts.tolist()]
