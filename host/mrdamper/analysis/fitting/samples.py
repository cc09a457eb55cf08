"""The runs that a model is set against, and how much each of their samples counts."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from mrdamper.analysis.fitting.excitation import Excitation
from mrdamper.arrays import Floats, Indices, Mask
from mrdamper.cores import mapped
from mrdamper.models.batch import Inputs
from mrdamper.models.damper import DamperModel
from mrdamper.models.smoothing import Smoothing
from mrdamper.records.drive_levels import drive_varies
from mrdamper.records.excerpts import excerpts, samples_in_a_cycle
from mrdamper.records.faults import CHANNELS
from mrdamper.records.record import Record
from mrdamper.records.scales import work_j
from mrdamper.records.training import run_in_samples, settled_samples

_SAMPLES_IN_A_COARSE_CYCLE = 100


def constant_weights(run: Record, weight: float = 1.0) -> Floats:
    """A view of one number, which takes no memory."""
    return np.broadcast_to(weight, len(run))


@dataclass(frozen=True, eq=False)
class Samples:
    """A model runs through every sample, and is scored on those whose weight is above zero.

    `days` numbers each run's day. Every day but the first has a force zero of its own. Runs of one
    of the `groups` were cut from one test, and share its strength. The arrays that join the runs
    are built only when they are asked for, and those of a large campaign never are.
    """

    runs: tuple[Record, ...]
    weights: tuple[Floats, ...]
    days: tuple[int, ...]
    groups: tuple[int, ...]
    reference_position_mm: float
    smoothing: Smoothing | None = None
    work_before_j: tuple[float, ...] | None = None

    def __len__(self) -> int:
        return sum(map(len, self.runs))

    @cached_property
    def excitation(self) -> Excitation:
        return Excitation.of(self.runs)

    @cached_property
    def inputs(self) -> Inputs:
        inputs = Inputs.of(self.runs, self.reference_position_mm, self.smoothing)
        before_j = None if self.work_before_j is None else np.array(self.work_before_j)
        return replace(inputs, work_before_j=before_j)

    @cached_property
    def scored(self) -> Indices:
        """Places among the runs laid end to end. A run's last velocity is one-sided."""
        scored, start = [], 0
        for first, weights in zip(self._run_ins, self.weights, strict=True):
            scored.append(start + first + np.flatnonzero(weights[first:-1]))
            start += len(weights)
        return np.concatenate(scored)

    @cached_property
    def spans(self) -> list[slice]:
        """Each run's place among the scored samples."""
        edges = np.searchsorted(self.scored, np.cumsum([0, *map(len, self.runs)])).tolist()
        return [slice(start, stop) for start, stop in pairwise(edges)]

    @cached_property
    def measured_n(self) -> Floats:
        return np.concatenate([run.force_n for run in self.runs])[self.scored]

    @cached_property
    def scored_weights(self) -> Floats:
        return np.concatenate(self.weights)[self.scored]

    def weighted(self, errors_n: Floats) -> Floats:
        """Of (sets, scored samples), in place, less the zero that suits each later day best."""
        for spans, shares in self._later_days.values():
            pairs = zip(spans, shares, strict=True)
            zeros_n = np.sum([np.einsum("ij,j->i", errors_n[:, at], it) for at, it in pairs], 0)
            for span in spans:
                errors_n[:, span] -= zeros_n[:, None]
        errors_n *= self.scored_weights
        return errors_n

    def times(self, factors: Floats | Mask) -> "Samples":
        """With each scored sample's weight times its factor."""
        joined = np.zeros(len(self))
        joined[self.scored] = self.scored_weights * factors
        edges = np.cumsum([len(run) for run in self.runs[:-1]], dtype=np.int64)
        other = replace(self, weights=tuple(np.split(joined, edges)))
        return self._sharing(other, "inputs", "_run_ins")

    def with_weights(self, weights: Sequence[Floats]) -> "Samples":
        """They must be zero where these are, so that the same excerpts serve."""
        other = self._sharing(
            replace(self, weights=tuple(weights)), "inputs", "scored", "excitation"
        )
        for samples, (places, short) in self._excerpts.items():
            cut = [weights[at][span] for at, span in places]
            other._excerpts[samples] = places, short.with_weights(cut)
        return other

    def with_smoothing(self, smoothing: Smoothing | None) -> "Samples":
        other = self._sharing(replace(self, smoothing=smoothing), "scored", "excitation")
        for samples, (places, short) in self._excerpts.items():
            other._excerpts[samples] = places, short.with_smoothing(smoothing)
        return other

    def unweighted(self) -> "Samples":
        """With every weight 1 or 0."""
        return self.with_weights([np.sign(weights) for weights in self.weights])

    def shortened(self, samples: int) -> "Samples":
        """Excerpts of about `samples` in all."""
        if len(self) <= 1.25 * samples:
            return self
        if samples not in self._excerpts:
            places = excerpts(self.runs, self.weights, samples)
            self._excerpts[samples] = places, self._sharing(self._cut(places), "excitation")
        short = self._excerpts[samples][1]
        return short if len(short.scored) > len(short) / 20 else self

    def _cut(self, places: Sequence[tuple[int, slice]]) -> "Samples":
        before_j = self.work_before_j or (0.0,) * len(self.runs)
        return replace(
            self,
            runs=tuple(self.runs[at].cut(span.start, span.stop) for at, span in places),
            weights=tuple(self.weights[at][span] for at, span in places),
            days=tuple(self.days[at] for at, _ in places),
            groups=tuple(self.groups[at] for at, _ in places),
            work_before_j=tuple(before_j[at] + work_j(self.runs[at])[s.start] for at, s in places),
        )

    def decimated(self, samples: int) -> "Samples":
        """Excerpts, at a lower rate if their cycles are too long. They serve to find a start."""
        short = self.shortened(samples)
        return short if len(short) < 2 * samples else short._coarser

    @cached_property
    def _coarser(self) -> "Samples":
        strides = [_stride(run) for run in self.runs]
        noise_mm = self.smoothing.noise_mm / min(strides) ** 0.5 if self.smoothing else 0
        return replace(
            self,
            runs=tuple(map(_averaged, self.runs, strides)),
            weights=tuple(
                _rows(w, n).min(axis=1) for w, n in zip(self.weights, strides, strict=True)
            ),
            smoothing=Smoothing(noise_mm) if noise_mm else None,
        )

    def _sharing(self, other: "Samples", *names: str) -> "Samples":
        """Hand on what has been worked out already, and is the same there."""
        vars(other).update({name: vars(self)[name] for name in names if name in vars(self)})
        return other

    @cached_property
    def _run_ins(self) -> list[int]:
        return [run_in_samples(run) for run in self.runs]

    @cached_property
    def _excerpts(self) -> dict[int, tuple[list[tuple[int, slice]], "Samples"]]:
        return {}

    @cached_property
    def _later_days(self) -> dict[int, tuple[list[slice], list[Floats]]]:
        """Each one's spans, and their samples' shares in its weighted mean."""
        by_day: dict[int, list[slice]] = {}
        for day, span in zip(self.days, self.spans, strict=True):
            if span.stop > span.start:
                by_day.setdefault(day, []).append(span)
        days = {}
        for day in sorted(by_day)[1:]:
            squares = [self.scored_weights[span] ** 2 for span in by_day[day]]
            total = sum(map(np.sum, squares))
            days[day] = by_day[day], [each / total for each in squares]
        return days


def _stride(run: Record) -> int:
    """A changing drive keeps its rate, since the coil may be far quicker than the motion."""
    if run.drive is not None and drive_varies(run.drive):
        return 1
    return max(int(samples_in_a_cycle(run) / _SAMPLES_IN_A_COARSE_CYCLE), 1)


def _averaged(run: Record, stride: int) -> Record:
    present = [name for name, _ in CHANNELS.values() if getattr(run, name) is not None]
    means = {name: _rows(getattr(run, name), stride).mean(axis=1) for name in present}
    return replace(run, rate_hz=run.rate_hz / stride, level_starts=(), **means)


def _rows(values: Floats, stride: int) -> Floats:
    return values[: len(values) // stride * stride].reshape(-1, stride)


def day_zeros_n(damper: DamperModel, samples: Samples, executor: Executor | None) -> Floats:
    """What each day's force has beyond the model's, on average. The first day's is the offset."""
    later = [at for at, day in enumerate(samples.days) if day]
    tasks = [(samples.runs[at], samples.weights[at]) for at in later]
    sums = np.zeros((max(samples.days) + 1, 2))
    for at, pair in zip(later, mapped(partial(_excess_sums, damper), tasks, executor), strict=True):
        sums[samples.days[at]] += pair
    return np.asarray(sums[:, 0] / np.maximum(sums[:, 1], 1e-300))


def _excess_sums(damper: DamperModel, task: tuple[Record, Floats]) -> tuple[float, float]:
    run, weights = task
    squares = weights**2 * settled_samples(run)
    return float(np.sum(squares * (run.force_n - damper.simulate(run)))), float(squares.sum())
