"""Where a drive was held, and the steps between its holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.records.drive_levels import SAME_LEVEL_SHARE, drive_scale
from mrdamper.records.record import Record

#: A drive with more levels than this, in no order, is random: any long hold in it is chance.
_MOST_PLANNED_LEVELS = 8
_BIN_SHARE = 0.004
_SMALLEST_LEVEL_SHARE = 0.01
_HELD_SHARE = 0.7
_SHORTEST_HOLD = 3
_SLOWEST_STEP_S = 0.1
#: The hold after a step lasts this many times as long as the step.
_HOLDS_TO_STEP = 4


@dataclass(frozen=True)
class Hold:
    """The drive stayed at `level` from sample `start` up to `stop`."""

    level: float
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True)
class Step:
    """The drive passed half way from one hold to the next at sample `at`, with its fraction."""

    before: Hold
    after: Hold
    at: float


def find_holds(record: Record) -> list[Hold]:
    """In order of time. A block has none if its drive is absent, random or mostly on the move."""
    if record.drive is None:
        return []
    scale, levels = drive_scale(record), list[float]()
    holds: list[Hold] = []
    for span in record.block_spans():
        for hold in _holds_of_block(record.drive[span], scale):
            # A level that comes again in another block keeps its value.
            same = (it for it in levels if abs(it - hold.level) < SAME_LEVEL_SHARE * scale)
            if (level := next(same, hold.level)) not in levels:
                levels.append(level)
            holds.append(Hold(level, span.start + hold.start, span.start + hold.stop))
    gaps = {gap.index for gap in record.gaps}
    joined = holds[:1]
    for hold in holds[1:]:
        last = joined[-1]
        if (last.level, last.stop) == (hold.level, hold.start) and hold.start not in gaps:
            joined[-1] = Hold(last.level, last.start, hold.stop)
        else:
            joined.append(hold)
    return joined


def _holds_of_block(drive: Floats, scale: float) -> list[Hold]:
    if not len(levels := _levels(drive, _BIN_SHARE * scale)):
        return []
    tolerance = min(np.diff(levels).min(initial=np.inf) / 4, 0.1 * scale)
    nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, drive)
    labels = np.where(np.abs(drive - levels[nearest]) <= tolerance, nearest, -1)
    edges = [0, *(np.flatnonzero(np.diff(labels)) + 1).tolist(), len(drive)]
    holds = [
        Hold(float(levels[labels[start]]), start, stop)
        for start, stop in pairwise(edges)
        if labels[start] >= 0 and stop - start >= _SHORTEST_HOLD
    ]
    holds = [hold for hold in holds if _is_level(drive[hold.start : hold.stop] - hold.level, scale)]
    ways = np.sign(np.diff([hold.level for hold in holds]))
    turns = np.count_nonzero(np.diff(ways[ways != 0]))
    is_random = len(levels) > _MOST_PLANNED_LEVELS and turns > len(holds) / 3
    return holds if sum(map(len, holds)) >= _HELD_SHARE * len(drive) and not is_random else []


def _is_level(departure: Floats, scale: float) -> bool:
    """Both halves are at the level, whatever ripple they have."""
    halves = np.array_split(departure, 2)
    return all(abs(half.mean()) < SAME_LEVEL_SHARE * scale + half.std() for half in halves)


def _levels(drive: Floats, width: float) -> Floats:
    """The prominent peaks of the drive's histogram. scipy's would take half a second to load."""
    bins = np.rint((drive - drive.min()) / width).astype(np.int64)
    counts = np.convolve(np.pad(np.bincount(bins), 1), [1, 2, 3, 2, 1]) / 3
    least = _SMALLEST_LEVEL_SHARE * len(drive)
    levels = []
    for peak in np.flatnonzero(counts >= least).tolist():
        sides = counts[:peak][::-1] + 1e-9, counts[peak + 1 :]  # Of two equal bins, the first.
        valleys = (side[np.cumsum(side > counts[peak]) == 0] for side in sides)
        if all(len(valley) and valley.min() <= counts[peak] - least for valley in valleys):
            levels.append(np.median(drive[np.abs(bins - peak + 3) <= 2]))
    return np.array(levels)


def find_steps(record: Record, holds: Sequence[Hold]) -> Iterator[Step]:
    """Quick changes from one held level to another, with no gap in between."""
    gaps = np.array([gap.index for gap in record.gaps])
    for before, after in pairwise(holds):
        longest = min(_SLOWEST_STEP_S * record.rate_hz, len(before), len(after) / _HOLDS_TO_STEP)
        slow = after.start - before.stop > longest
        broken = np.any((before.stop <= gaps) & (gaps <= after.start))
        if record.drive is None or before.level == after.level or slow or broken:
            continue
        passage = record.drive[before.stop - 1 : after.start + 1]
        done = np.maximum.accumulate((passage - before.level) / (after.level - before.level))
        at = before.stop - 1 + np.interp(0.5, done, np.arange(len(done)))
        yield Step(before, after, float(at))
