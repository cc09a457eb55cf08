"""The runs that a model is set against, and how much each of their samples counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from mrdamper.analysis.fitting.excitation import Excitation
from mrdamper.arrays import Floats, Indices, Mask
from mrdamper.models.batch import Inputs
from mrdamper.models.smoothing import LOOKING_AHEAD, Smoothing
from mrdamper.records.drive_levels import drive_varies
from mrdamper.records.excerpts import excerpts, samples_in_a_cycle
from mrdamper.records.faults import CHANNELS
from mrdamper.records.record import Record
from mrdamper.records.scales import work_j
from mrdamper.records.training import run_in_samples

_SAMPLES_IN_A_COARSE_CYCLE = 100


def constant_weights(run: Record, weight: float = 1.0) -> Floats:
    """A view of one number, which takes no memory."""
    return np.broadcast_to(weight, len(run))


@dataclass(frozen=True, eq=False)
class Samples:
    """A model runs through every sample, and is scored on those whose weight is above zero.

    `sources` numbers each run's record, and `days` its day. The arrays that join the runs are built
    only when they are asked for, and those of a large campaign never are.
    """

    runs: tuple[Record, ...]
    weights: tuple[Floats, ...]
    days: tuple[int, ...]
    sources: tuple[int, ...]
    reference_position_mm: float
    work_before_j: tuple[float, ...] | None = None
    #: Noise on the displacement would bias a fit, and favour a model that can filter it.
    smoothing: Smoothing | None = LOOKING_AHEAD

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

    def with_smoothing(self, smoothing: Smoothing | None) -> "Samples":
        if smoothing == self.smoothing:
            return self
        other = replace(self, smoothing=smoothing)
        return self._sharing(other, "excitation", "scored", "spans", "measured_n", "scored_weights")

    @cached_property
    def scored(self) -> Indices:
        """Places among the runs laid end to end."""
        scored, start = [], 0
        for (first, last), weights in zip(self._margins, self.weights, strict=True):
            scored.append(start + first + np.flatnonzero(weights[first:-last]))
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

    def remove_zeros(self, errors_n: Floats, groups: tuple[int, ...]) -> None:
        """From (sets, scored samples), the force zero that suits each group after the first."""
        if not any(groups):
            return
        if groups not in self._shares:
            of_samples = np.repeat(groups, [span.stop - span.start for span in self.spans])
            later = np.unique(of_samples)[1:, None] == of_samples
            shares = later * self.scored_weights**2
            self._shares[groups] = (shares / shares.sum(axis=1, keepdims=True)).T, later * 1.0
        shares, later = self._shares[groups]
        errors_n -= errors_n @ shares @ later

    @cached_property
    def _shares(self) -> dict[tuple[int, ...], tuple[Floats, Floats]]:
        return {}

    def unweighted(self) -> "Samples":
        is_even = self.scored_weights.min() == self.scored_weights.max() == 1
        return self if is_even else self.times(1 / self.scored_weights)

    def times(self, factors: Floats | Mask) -> "Samples":
        """With each scored sample's weight times its factor."""
        joined = np.zeros(len(self))
        joined[self.scored] = self.scored_weights * factors
        edges = np.cumsum([len(run) for run in self.runs[:-1]], dtype=np.int64)
        other = replace(self, weights=tuple(np.split(joined, edges)))
        return self._sharing(other, "inputs", "_margins")

    def shortened(self, samples: int) -> "Samples":
        """Excerpts of about `samples` in all."""
        if len(self) <= 1.25 * samples:
            return self
        if samples not in self._excerpts:
            places = excerpts(self.runs, self.weights, samples)
            self._excerpts[samples] = self._sharing(self._cut(places), "excitation")
        short = self._excerpts[samples]
        return short if len(short.scored) > len(short) / 20 else self

    def _cut(self, places: Sequence[tuple[int, slice]]) -> "Samples":
        before_j = self.work_before_j or (0.0,) * len(self.runs)
        return replace(
            self,
            runs=tuple(self.runs[at].cut(span.start, span.stop) for at, span in places),
            weights=tuple(self.weights[at][span] for at, span in places),
            days=tuple(self.days[at] for at, _ in places),
            sources=tuple(self.sources[at] for at, _ in places),
            work_before_j=tuple(before_j[at] + work_j(self.runs[at])[s.start] for at, s in places),
        )

    def decimated(self, samples: int) -> "Samples":
        """Excerpts, at a lower rate if their cycles are too long. They serve to find a start."""
        short = self.shortened(samples)
        return short if len(short) < 2 * samples else short._coarser

    @cached_property
    def _coarser(self) -> "Samples":
        strides = [_stride(run) for run in self.runs]
        return replace(
            self,
            runs=tuple(map(_averaged, self.runs, strides)),
            weights=tuple(
                _rows(w, n).min(axis=1) for w, n in zip(self.weights, strides, strict=True)
            ),
        )

    def _sharing(self, other: "Samples", *names: str) -> "Samples":
        """Hand on what has been worked out already, and is the same there."""
        vars(other).update({name: vars(self)[name] for name in names if name in vars(self)})
        return other

    @cached_property
    def _margins(self) -> list[tuple[int, int]]:
        """A run's last samples lack what follows them, which a delay or a derivative needs."""
        return [(first, 1 + first // 5) for first in map(run_in_samples, self.runs)]

    @cached_property
    def _excerpts(self) -> dict[int, "Samples"]:
        return {}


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
