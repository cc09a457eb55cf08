"""Shortens records for a search, keeping stretches with motion from all through them."""

from collections.abc import Sequence

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.records.record import Record
from mrdamper.records.scales import amplitude

_FEWEST_CYCLES = 1.5
_FEWEST_SAMPLES = 200
_FEWEST_RUNS = 16
_MOST_EXCERPTS_OF_A_RUN = 6


def excerpts(
    runs: Sequence[Record], weights: Sequence[Floats], samples: int
) -> list[tuple[int, slice]]:
    """Each as a run's place and a span of it: about `samples` in all, unless cycles are long.

    Motion counts only where its weight is above zero. The runs taken cover drives and strokes,
    and include the first, whose sensor zeros are the model's.
    """
    probed = runs[:: len(runs) // _FEWEST_RUNS + 1]
    usual = np.mean([min(_shortest_excerpt(run), len(run)) for run in probed])
    count = max(int(samples / usual), _FEWEST_RUNS)
    scale = max(map(_mean_drive, runs)) or 1.0
    sizes = [(np.ptp(run.displacement_mm), round(_mean_drive(run) / scale, 2)) for run in runs]
    by_drive = np.lexsort(np.transpose(sizes))
    places = sorted(
        {0, *by_drive[np.linspace(0, len(runs) - 1, count).round().astype(int)].tolist()}
    )
    each = samples // len(places)
    return [(at, span) for at in places for span in _spans_of(runs[at], weights[at], each)]


def _mean_drive(run: Record) -> float:
    return 0.0 if run.drive is None else float(np.mean(np.abs(run.drive)))


def coarse_travel_mm(run: Record) -> Floats:
    """Distance covered so far, in steps so coarse that a sensor's noise adds little to it."""
    position_mm = run.displacement_mm - run.displacement_mm.mean()
    step_mm = amplitude(position_mm) / 8 or 1.0
    steps = np.round(position_mm / step_mm)
    # Flicker across one boundary returns to where it was two changes ago, and does not count.
    changes = np.flatnonzero(np.diff(steps)) + 1
    visited = steps[np.append(0, changes)]
    onward = np.append(True, visited[2:] != visited[:-2])[: len(changes)]
    moved = np.zeros(len(run))
    moved[changes] = np.abs(np.diff(visited)) * (onward | (np.abs(np.diff(visited)) > 1))
    return step_mm * np.cumsum(moved)


def cycles_in(run: Record) -> float:
    """The run's travel, as a number of cycles at its full stroke."""
    return float(coarse_travel_mm(run)[-1]) / (4 * amplitude(run.displacement_mm) or 1.0)


def samples_in_a_cycle(run: Record) -> float:
    return len(run) / max(cycles_in(run), 1)


def _shortest_excerpt(run: Record) -> int:
    return max(int(_FEWEST_CYCLES * samples_in_a_cycle(run)), _FEWEST_SAMPLES)


def _spans_of(run: Record, weights: Floats, samples: int) -> list[slice]:
    shortest = _shortest_excerpt(run)
    count = int(np.clip(samples // shortest, 1, _MOST_EXCERPTS_OF_A_RUN))
    length = max(samples // count, shortest)
    if count * length >= len(run):
        return [slice(0, len(run))]
    travel_mm = np.cumsum(np.diff(coarse_travel_mm(run), prepend=0) * (weights > 0))
    middles = np.searchsorted(travel_mm, (np.arange(count) + 0.5) / count * travel_mm[-1])
    starts = np.unique(np.clip(middles - length // 2, 0, len(run) - length))
    return [slice(start, start + length) for start in starts.tolist()]
