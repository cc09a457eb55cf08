"""Finds the even clock behind a column of times, and the gaps in it.

Times are rarely exact. They are rounded when printed, jitter when a computer stamps them, jump at
a pause, and sometimes start again. Rounding is harmless, so it is told from the rest by its size.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mrdamper.arrays import Floats, Indices, Mask
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.records.record import Gap
from mrdamper.warning import CodedWarning

# The pause assumed where the clock starts again, and so cannot tell its length.
RESTART_PAUSE_S = 1.0
_HARMLESS_JITTER = 0.02
_NEIGHBOURS = 5
_SLOWER_STRETCH = 20
_LONGEST_FILL = 20


@dataclass(frozen=True, eq=False)
class Timebase:
    """`positions` gives, for times that were uneven, the fractional row of each even sample."""

    rate_hz: float
    start_s: float = 0.0
    gaps: tuple[Gap, ...] = ()
    positions: Floats | None = None
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def place(self, values: Floats) -> Floats:
        """A channel's values on the even clock."""
        if self.positions is None:
            return values
        return np.interp(self.positions, np.arange(len(values)), values)


def find_timebase(time_s: Floats, holes: Indices) -> Timebase:
    """`holes` are the rows that come just after a row that was left out."""
    resolution_s = _resolution_s(time_s)
    if not len(holes) and (even := _even(time_s, holes, resolution_s)):
        return even
    steps = np.diff(time_s)
    if not (steps > 0).any():
        raise InputError(
            f"the time never advances. Give {option('time')} another column, or "
            f"{option('time', 'none')} and {option('rate', 'HZ')}."
        )
    # The fewest breaks that explain the times are the right ones.
    pauses, dropouts, every_long = (np.union1d(rows, holes) for rows in _breaks(steps))
    for starts in (pauses, dropouts, every_long):
        if even := _even(time_s, starts, resolution_s):
            return even
    return _uneven(time_s, dropouts)


def _resolution_s(time_s: Floats) -> float:
    """The last digit that the times were printed to, where it is coarsest."""
    last = max(int(np.argmax(time_s)), 500)
    tail = time_s[last - 500 : last + 1] - time_s[last - 500]
    largest_s = max(abs(time_s.min()), abs(time_s.max()))
    noise_s = 4 * float(np.spacing(largest_s)) + 1e-10
    for digits in range(10):
        if np.abs(tail - np.round(tail, digits)).max() <= noise_s:
            break
    single_s = 2 * float(np.spacing(np.float32(min(largest_s, 1e30))))
    step_s = abs(tail[-1]) / len(tail)
    return max(10.0**-digits, noise_s, single_s if single_s < step_s / 2 else 0.0)


def _breaks(steps: Floats) -> list[Indices]:
    """The rows after each restart and: each pause; each sure loss of samples; each long step."""
    sample = steps[:: len(steps) // 100_000 + 1]
    usual = float(np.median(sample[sample > 0] if (sample > 0).any() else steps[steps > 0]))
    restarts = np.flatnonzero(steps < -2.5 * usual)
    long = np.flatnonzero(steps > 1.5 * usual)
    offsets = np.r_[-_NEIGHBOURS:0, 1 : _NEIGHBOURS + 1]
    around = np.pad(steps, _NEIGHBOURS, constant_values=usual)[
        long[:, None] + _NEIGHBOURS + offsets
    ]
    # A step is judged by its neighbours, so that jitter or a slower stretch is not a row of gaps.
    before, after = (np.median(half, axis=1) for half in np.hsplit(around, 2))
    local = np.maximum(usual, np.maximum(before, after))
    scatter = np.median(np.abs(around - np.median(around, axis=1, keepdims=True)), axis=1)
    made_up = np.clip(local[:, None] - around[:, _NEIGHBOURS - 1 :], 0, None).sum(axis=1)
    excess = steps[long] - local
    paused: Mask = excess > 4 * local + made_up
    lost: Mask = (excess > 0.5 * local + made_up) & (excess > 8 * scatter)
    slower_stretch = (long[_SLOWER_STRETCH:] - long[:-_SLOWER_STRETCH] == _SLOWER_STRETCH).any()
    choices = long[paused], long[lost | paused], long[lost | paused] if slower_stretch else long
    return [np.union1d(restarts, rows) + 1 for rows in choices]


def _even(time_s: Floats, starts: Indices, resolution_s: float) -> Timebase | None:
    """The even clock that explains the runs between `starts`, but for rounding."""
    edges = np.r_[0, starts, len(time_s)]
    firsts, lengths = edges[:-1], np.diff(edges)
    step_s = _mean_step_s(time_s, edges)
    if not step_s > 0:
        return None
    drift = np.arange(len(time_s), dtype=np.float64)
    drift *= -step_s
    drift += time_s
    spread_s = np.max(np.maximum.reduceat(drift, firsts) - np.minimum.reduceat(drift, firsts))
    del drift
    # Each end of the line is itself rounded, which can double the spread.
    if spread_s > _HARMLESS_JITTER * step_s and not (
        spread_s <= 2.01 * resolution_s and _steps_are_rounded(time_s, starts, resolution_s)
    ):
        return None
    rate_hz = _simplest_rate_hz(step_s, 2 * spread_s / (step_s * lengths.max()))
    warnings = []
    if resolution_s > 10 * step_s and spread_s > step_s:
        warnings.append(
            CodedWarning(
                "coarse-times",
                f"the times are rounded to {resolution_s:g} s, so the rate of {rate_hz:g} Hz is "
                f"an estimate, and short gaps cannot be seen. Give {option('rate', 'HZ')} if you "
                "know it.",
            )
        )
    gaps, restarted = _gaps(time_s, edges, lengths, rate_hz)
    return Timebase(rate_hz, float(time_s[0]), gaps, None, (*warnings, *restarted))


def _steps_are_rounded(time_s: Floats, starts: Indices, resolution_s: float) -> bool:
    """Rounding gives steps of two neighbouring sizes: at 800 Hz to the millisecond, 1 and 2 ms."""
    steps = np.delete(np.diff(time_s), starts - 1)
    shortest_s, longest_s = steps.min(), steps.max()
    if longest_s - shortest_s > 1.01 * resolution_s:
        return False
    if longest_s < 1.6 * shortest_s:
        return True
    # A step that is twice the usual, or none, and rare, is a sample lost or written twice.
    long = np.count_nonzero(steps > (shortest_s + longest_s) / 2)
    rarer = min(long, len(steps) - long)
    coarse = shortest_s == 0 and long == rarer
    return bool(coarse or rarer > max(5, len(steps) / 200))


def _mean_step_s(time_s: Floats, edges: Indices) -> float:
    span_s = float(np.sum(time_s[edges[1:] - 1] - time_s[edges[:-1]]))
    return span_s / max(1, len(time_s) - len(edges) + 1)


def _simplest_rate_hz(step_s: float, tolerance: float) -> float:
    """The rate, or the step, with the fewest digits that the times allow."""
    for digits in range(1, 12):
        for rate_hz in (float(f"{1 / step_s:.{digits}g}"), 1 / float(f"{step_s:.{digits}g}")):
            if abs(rate_hz * step_s - 1) <= tolerance + 1e-12:
                return rate_hz
    return 1 / step_s


def _uneven(time_s: Floats, starts: Indices) -> Timebase:
    """Interpolate each run between `starts` onto an even clock."""
    edges = np.r_[0, starts, len(time_s)]
    steps = np.delete(np.diff(time_s), starts - 1)
    mean_s = _mean_step_s(time_s, edges)
    if not mean_s > 0 or np.mean(steps <= 0) > 0.2:
        raise InputError(
            (
                f"the time stands still or runs back in {np.sum(steps <= 0)} of {len(steps)} "
                f"steps. If the samples are evenly spaced, give {option('time', 'none')} and "
                f"{option('rate', 'HZ')}"
            )
            + (f" (about {1 / mean_s:.4g})." if mean_s > 0 else ".")
        )
    median_s = float(np.median(steps))
    step_s = mean_s if mean_s < 1.1 * median_s else max(median_s, mean_s / _LONGEST_FILL)
    rate_hz = _simplest_rate_hz(step_s, 2e-3)
    positions = []
    for start, stop in pairwise(edges):
        run_s = np.maximum.accumulate(time_s[start:stop]) - time_s[start]
        even_s = np.arange(math.floor(run_s[-1] * rate_hz + 1e-6) + 1) / rate_hz
        positions.append(np.interp(even_s, run_s, np.arange(start, stop)))
    gaps, restarted = _gaps(time_s, edges, np.array([len(run) for run in positions]), rate_hz)
    uneven = CodedWarning(
        "uneven-times",
        f"the time steps are uneven, from {1e3 * steps.min():.4g} to {1e3 * steps.max():.4g} ms, "
        f"so the samples were interpolated to {rate_hz:g} Hz. If only the stamps are uneven and "
        f"the samples are not, give {option('time', 'none')} and {option('rate', 'HZ')}.",
    )
    return Timebase(
        rate_hz, float(time_s[0]), gaps, np.concatenate(positions), (uneven, *restarted)
    )


def _gaps(
    time_s: Floats, edges: Indices, lengths: Indices, rate_hz: float
) -> tuple[tuple[Gap, ...], tuple[str, ...]]:
    """The gaps between runs that begin at rows `edges` and give `lengths` even samples."""
    missing_s = np.diff(time_s[edges[:-1]]) - lengths[:-1] / rate_hz
    restarts = time_s[edges[1:-1]] < time_s[edges[1:-1] - 1]
    missing_s = np.where(restarts, RESTART_PAUSE_S, np.maximum(missing_s, 0))
    gaps = tuple(map(Gap, np.cumsum(lengths[:-1]).tolist(), np.round(missing_s, 9).tolist()))
    if not restarts.any():
        return gaps, ()
    return gaps, (
        CodedWarning(
            "time-restarts",
            f"the time runs back {restarts.sum()} time(s), first after "
            f"{time_s[edges[1:-1][restarts][0] - 1]:g} s. Each such place starts a new block, "
            f"after a pause taken as {RESTART_PAUSE_S:g} s. Give {option('segment', 'K')} to read "
            "one block.",
        ),
    )
