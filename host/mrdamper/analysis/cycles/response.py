"""How quickly the force follows a step of the drive.

The force also swings with the motion, so its rise cannot be read off the trace. Instead, two force
laws are fitted, one for each side of the step, together with the transition from one to the other:
a dead time and then a first-order lag. That works for one step on a sine, and for random switching
under random motion.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

import numpy as np
from scipy.linalg import solve_banded
from scipy.optimize import OptimizeResult, least_squares

from mrdamper.analysis.cycles.holds import Step
from mrdamper.arrays import Floats, Indices, Mask
from mrdamper.messages import option
from mrdamper.records.excerpts import samples_in_a_cycle
from mrdamper.records.record import Record
from mrdamper.tables import Column
from mrdamper.warning import CodedWarning

_SIDE_S, _SIDE_CYCLES = 3.0, 2
_MOST_SAMPLES = 20_000
_MOST_PAIRS = 24
_FEWEST_SAMPLES = 100
# Hysteresis that saturates over these fractions of the stroke amplitude.
_YIELD_TRAVELS = (1 / 6, 1 / 24, 1 / 96, 1 / 384)
_LAG_RANGE_SAMPLES = (0.05, 2000.0)
_LARGEST_RELATIVE_ERROR = 0.2
#: While the force changes, the two laws must differ by so many times their misfit. Repeats help.
_LEAST_CONTRAST, _MOST_REPEATS = 16, 100
_LARGEST_MISFIT = 0.5
#: Each level must have seen each part of the motion for this share of the time that is its due,
#: and so many cycles in all.
_LEAST_EXPOSURE, _FEWEST_CYCLES = 0.25, 1.3
#: After so many lags, 99.5% of a change is done.
_SETTLING_LAGS = 5.3


@dataclass(frozen=True, eq=False)
class Transition:
    """The share of the change that is done, against time since the step, averaged over steps."""

    time_ms: Floats
    measured: Floats
    fitted: Floats


@dataclass(frozen=True, kw_only=True)
class Response:
    """Over `steps` steps of the drive, timed from the moment that the drive is half way.

    `force_ratio` is the RMS swing of the settled force after the step over that before it, for the
    same motion. At each of `samples`, `settled_n` is the force as it would be with no lag.
    """

    origin: str
    from_drive: float
    to_drive: float
    steps: Annotated[int, Column("count")]
    time_to_63_ms: Annotated[float, Column("to 63% (ms)")]
    standard_error_ms: Annotated[float, Column("its error (ms)")]
    time_to_95_ms: Annotated[float, Column("to 95% (ms)")]
    force_ratio: Annotated[float, Column("RMS force ratio")]
    transition: Transition = field(repr=False)
    settling_ms: float = field(repr=False)
    samples: Indices = field(repr=False, compare=False)
    settled_n: Floats = field(repr=False, compare=False)


def find_responses(
    record: Record, every_step: Sequence[Step]
) -> tuple[list[Response], list[CodedWarning]]:
    """One response for each kind of step, and a warning about those that could not be timed."""
    by_levels: dict[tuple[float, ...], list[Step]] = defaultdict(list)
    for step in every_step:
        by_levels[tuple(sorted((step.before.level, step.after.level)))].append(step)
    commonest = sorted(by_levels.values(), key=len, reverse=True)[:_MOST_PAIRS]
    cycle = samples_in_a_cycle(record) if commonest else 0
    responses = [it for steps in commonest for it in _StepFit(record, steps, cycle).responses()]
    kinds = {(step.before.level, step.after.level) for steps in commonest for step in steps}
    warnings = []
    if len(responses) < len(kinds):
        text = (
            f"{len(kinds) - len(responses)} of {len(kinds)} kinds of drive step could not be "
            "timed. Use large steps, repeated while the damper moves quickly."
        )
        warnings.append(CodedWarning("untimed-steps", text).about(record.origin))
    if len(by_levels) > _MOST_PAIRS:
        text = f"only the steps between {_MOST_PAIRS} pairs of levels were timed. Pick others with"
        warnings.append(
            CodedWarning(
                "many-steps", f"{record.origin}: {text} {option('from')} and {option('to')}."
            )
        )
    return responses, warnings


class _StepFit:
    """The samples around the steps between two levels. Time is counted in samples.

    The unknowns are the dead time, and the logarithms of the falling and the rising lag.
    """

    def __init__(self, record: Record, steps: list[Step], cycle: float) -> None:
        self._record, self._cycle = record, cycle
        side = round(max(_SIDE_S * record.rate_hz, _SIDE_CYCLES * cycle))
        used = np.zeros(len(record), dtype=np.bool_)
        self._steps: list[Step] = []
        for step in steps:
            at = math.ceil(step.at)
            # What came before the first hold is unknown, so its first part is left to settle.
            settled = step.before.start and step.before.start + len(step.before) // 3
            used[max(settled, at - side) : min(step.after.stop, at + side)] = True
            self._steps.append(step)
            if np.count_nonzero(used) > _MOST_SAMPLES and self._steps[1:]:
                break
        self._samples = np.flatnonzero(used)
        self._force_n = record.force_n[self._samples]
        self._times = np.array([step.at for step in self._steps])
        self._rises = np.array([step.after.level > step.before.level for step in self._steps])
        self._used = used

    @cached_property
    def _basis(self) -> Floats:
        return _motion_basis(self._record, self._used)

    def responses(self) -> list[Response]:
        if len(self._samples) < _FEWEST_SAMPLES or np.ptp(self._force_n) == 0:
            return []
        if not self._both_levels_see_the_motion():
            return []
        low, high = np.log(_LAG_RANGE_SAMPLES)
        starts = [np.array([0.5, lag, lag]) for lag in np.linspace(low + 1, high - 1, 7)]
        start = min(starts, key=lambda unknowns: float(np.sum(self._residuals(unknowns) ** 2)))
        longest_dead_time = 0.25 * self._record.rate_hz + 1
        bounds = [-1, low, low], [longest_dead_time, high, high]
        solution = least_squares(self._residuals, start, bounds=bounds, ftol=1e-5, max_nfev=40)
        if np.std(solution.fun) > _LARGEST_MISFIT * np.std(self._force_n):
            return []
        found = (self._response(solution, rising) for rising in (True, False))
        return [response for response in found if response]

    def _both_levels_see_the_motion(self) -> bool:
        """Each way, at each end and in the middle. A law that control uses only at the reversals
        says nothing of the force at speed.
        """
        x = self._record.displacement_mm[self._samples]
        third = np.searchsorted(np.quantile(x, [1 / 3, 2 / 3]), x)
        part = 2 * third + (self._record.velocity_mm_s[self._samples] > 0)
        upper, counts = self._upper_share(np.zeros(3)), np.bincount(part)
        return all(
            share.sum() > _FEWEST_CYCLES * self._cycle
            and (np.bincount(part, share) >= _LEAST_EXPOSURE * share.mean() * counts).all()
            for share in (upper, 1 - upper)
        )

    def _response(self, solution: OptimizeResult, rising: bool) -> Response | None:
        steps = [step for step, up in zip(self._steps, self._rises, strict=True) if up == rising]
        dead_time, lag = solution.x[0], math.exp(solution.x[1 + rising])
        gradient = np.array([1, lag * (not rising), lag * rising])
        error = _standard_error(solution, gradient)
        low, change = self._laws(solution.x)
        # An error under one sample is as good as the record allows, however quick the damper.
        if not steps or not error < max(_LARGEST_RELATIVE_ERROR * (dead_time + lag), 1):
            return None
        since = self._since_step(rising)
        changing = (since >= 0) & (since < dead_time + lag + 2)
        misfit_n = np.std(solution.fun) + 1e-3 * np.std(self._force_n)
        least_n = _LEAST_CONTRAST * misfit_n / math.sqrt(min(len(steps), _MOST_REPEATS))
        is_seen = np.sum(change[changing] ** 2) > least_n**2 * np.count_nonzero(changing)
        if not is_seen or lag > np.median([len(step.after) for step in steps]):
            return None
        ratio = float(np.std(low + change) / np.std(low))
        ms, to_come = 1000 / self._record.rate_hz, rising - self._upper_share(solution.x)
        return Response(
            origin=self._record.origin,
            from_drive=steps[0].before.level,
            to_drive=steps[0].after.level,
            steps=len(steps),
            time_to_63_ms=float(max(dead_time + lag, 0) * ms),
            standard_error_ms=float(error * ms),
            time_to_95_ms=float(max(dead_time + lag * math.log(20), 0) * ms),
            force_ratio=ratio if rising else 1 / ratio,
            transition=self._transition(solution.x, rising, dead_time + 5 * lag + 3),
            settling_ms=float(max(dead_time + lag * _SETTLING_LAGS, 0) * ms),
            samples=self._samples,
            settled_n=self._force_n + to_come * change,
        )

    def _transition(self, unknowns: Floats, rising: bool, duration: float) -> Transition:
        """Each sample counts by how far the two laws differ there."""
        low, change = self._laws(unknowns)
        since = self._since_step(rising)
        shown = (since >= 0) & (since < duration)
        bins = (since[shown] // math.ceil(duration / 40)).astype(np.int64)
        weights = np.bincount(bins, change[shown] ** 2)

        def average(times_change: Floats) -> Floats:
            totals = np.bincount(bins, (times_change * change)[shown])
            return totals[weights > 0] / weights[weights > 0]

        shares = [average(self._force_n - low), average(self._upper_share(unknowns) * change)]
        time_ms = average(since * change) * 1000 / self._record.rate_hz
        return Transition(time_ms, *(share if rising else 1 - share for share in shares))

    def _since_step(self, rising: bool) -> Floats:
        """For each sample, the time since the last step, or -1 if that went the other way."""
        step_of = np.searchsorted(self._times, self._samples, side="right") - 1
        is_after = (step_of >= 0) & (self._rises[step_of] == rising)
        return np.where(is_after, self._samples - self._times[step_of], -1.0)

    def _laws(self, unknowns: Floats) -> list[Floats]:
        """The settled force at the lower level, and what the upper level adds to it."""
        return [self._basis @ part for part in np.split(self._fit(unknowns)[1], 2)]

    def _residuals(self, unknowns: Floats) -> Floats:
        return self._fit(unknowns)[0]

    def _fit(self, unknowns: Floats) -> tuple[Floats, Floats]:
        """The residuals, and the coefficients of both laws."""
        share = self._upper_share(unknowns)
        matrix = np.hstack([self._basis, share[:, None] * self._basis])
        normal = matrix.T @ matrix, matrix.T @ self._force_n
        law = np.linalg.lstsq(*normal, rcond=1e-12)[0].astype(np.float64)
        return matrix @ law - self._force_n, law

    def _upper_share(self, unknowns: Floats) -> Floats:
        """How far the damper has gone from its lower law, 0, to its upper, 1, at each sample."""
        targets = self._rises.astype(np.float64)
        dead_time, lags = unknowns[0], np.exp(unknowns[1 + self._rises])
        shortfalls = 1 - 2 * targets
        for at in range(1, len(targets)):
            if self._steps[at].before == self._steps[at - 1].after:
                decay = math.exp((self._times[at - 1] - self._times[at]) / lags[at - 1])
                shortfalls[at] += shortfalls[at - 1] * decay
        # A sample belongs to the last step that took effect, or else to the one it leads up to.
        begun = self._times + dead_time
        for at, step in enumerate(self._steps):
            if at == 0 or step.before != self._steps[at - 1].after:
                begun[at] = step.before.start
        step_of = np.maximum(np.searchsorted(begun, self._samples, side="right") - 1, 0)
        elapsed = np.maximum(self._samples - self._times[step_of] - dead_time, 0)
        return np.asarray(targets[step_of] + shortfalls[step_of] * np.exp(-elapsed / lags[step_of]))


def _motion_basis(record: Record, used: Mask) -> Floats:
    """Orthonormal shapes that any fixed-drive force is close to a sum of, at the used samples."""
    first, last = np.flatnonzero(used)[[0, -1]]
    window = slice(max(first - round(record.rate_hz), 0), last + 1)
    piece, used = record.cut(window.start, window.stop), used[window]
    x, velocity = piece.displacement_mm, piece.velocity_mm_s
    amplitude_mm = math.sqrt(2) * np.std(x[used]) or 1.0
    knee_mm_s = 0.1 * np.abs(velocity[used]).max() or 1.0
    shapes = [np.ones(len(x)), x - x.mean(), velocity, np.gradient(velocity)]
    shapes.append(velocity / (np.abs(velocity) + knee_mm_s))
    travel = np.diff(x, prepend=x[0]) / amplitude_mm
    travel[[gap.index for gap in piece.gaps]] = 0
    for scale in _YIELD_TRAVELS:
        # z(t)·(1 + |step|) - z(t-1) = step, for every t at once.
        bands = np.array([1 + np.abs(travel) / scale, -np.ones(len(x))])
        shapes.append(solve_banded((1, 0), bands, travel / scale))
    shapes += [np.abs(velocity), np.abs(shapes[-3]), np.abs(shapes[-1])]  # Rebound may be stronger.
    return np.linalg.qr(np.column_stack([shape[used] for shape in shapes])).Q


def _standard_error(solution: OptimizeResult, gradient: Floats) -> float:
    """Of `gradient` times the unknowns, widened for the residuals' correlation."""
    residuals = solution.fun
    squares = float(residuals @ residuals) + 1e-300
    correlation = min(max(float(residuals[1:] @ residuals[:-1]) / squares, 0), 0.99)
    variance = squares / len(residuals) * (1 + correlation) / (1 - correlation)
    information = solution.jac.T @ solution.jac
    information += np.eye(len(gradient)) * (1e-12 * np.trace(information) + 1e-300)
    return math.sqrt(variance * abs(gradient @ np.linalg.solve(information, gradient)))
