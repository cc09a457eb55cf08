"""The runs that a model is set against, and how much each of their samples counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from mrdamper.arrays import Floats, Indices
from mrdamper.fitting.identifiability import Conditions
from mrdamper.models.simulation import Inputs
from mrdamper.models.smoothing import Smoothing
from mrdamper.records.excerpts import excerpts
from mrdamper.records.record import Record
from mrdamper.records.scales import centre_of_motion_mm, work_j
from mrdamper.records.training import run_in_samples


def constant_weights(run: Record, weight: float = 1.0) -> Floats:
    """A view of one number, which takes no memory."""
    return np.broadcast_to(weight, len(run))


@dataclass(frozen=True, eq=False)
class Samples:
    """A model runs through every sample, and is scored on those whose weight is above zero.

    `days` numbers each run's day. Every day but the first has a force zero of its own. Runs of one
    of the `families` were cut from one test, and share its strength. The arrays that join the runs
    are built only when they are asked for, and those of a large campaign never are.
    """

    runs: tuple[Record, ...]
    weights: tuple[Floats, ...]
    days: tuple[int, ...]
    families: tuple[int, ...]
    reference_position_mm: float
    smoothing: Smoothing | None = None
    work_before_j: tuple[float, ...] | None = None

    @classmethod
    def of(cls, runs: Sequence[Record]) -> "Samples":
        weights = tuple(map(constant_weights, runs))
        days, families = (0,) * len(runs), tuple(range(len(runs)))
        return cls(tuple(runs), weights, days, families, centre_of_motion_mm(runs))

    def __len__(self) -> int:
        return sum(map(len, self.runs))

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions.of(self.runs)

    @cached_property
    def inputs(self) -> Inputs:
        inputs = Inputs.of(self.runs, self.reference_position_mm, self.smoothing)
        before_j = None if self.work_before_j is None else np.array(self.work_before_j)
        return replace(inputs, work_before_j=before_j)

    @cached_property
    def scored(self) -> Indices:
        """Places among the runs laid end to end. A run's last velocity is one-sided."""
        scored, start = [], 0
        for run, weights in zip(self.runs, self.weights, strict=True):
            first = run_in_samples(run)
            scored.append(start + first + np.flatnonzero(weights[first:-1]))
            start += len(run)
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
        for spans, shares in self._later_days:
            pieces = zip(spans, shares, strict=True)
            zeros_n = sum(np.einsum("ij,j->i", errors_n[:, span], share) for span, share in pieces)
            for span in spans:
                errors_n[:, span] -= np.reshape(zeros_n, (-1, 1))
        errors_n *= self.scored_weights
        return errors_n

    def times(self, factors: Floats) -> "Samples":
        """With each scored sample's weight times its factor."""
        joined = np.zeros(len(self))
        joined[self.scored] = self.scored_weights * factors
        edges = np.cumsum([len(run) for run in self.runs[:-1]], dtype=np.int64)
        other = replace(self, weights=tuple(np.split(joined, edges)))
        vars(other)["inputs"] = self.inputs  # They are the same, and filtering them takes time.
        return other

    def unweighted(self) -> "Samples":
        """With every weight 1 or 0."""
        if all(weights.max() in (0, 1) for weights in self.weights):
            return self
        weights = tuple(
            constant_weights(run) if weights.all() else np.sign(weights)
            for run, weights in zip(self.runs, self.weights, strict=True)
        )
        return replace(self, weights=weights)

    def shortened(self, samples: int) -> "Samples":
        """Excerpts of about `samples` in all."""
        if len(self) <= 1.25 * samples:
            return self
        if samples not in self._excerpts:
            places = excerpts(self.runs, self.weights, samples)
            before_j = self.work_before_j or (0.0,) * len(self.runs)
            self._excerpts[samples] = replace(
                self,
                runs=tuple(self.runs[at].cut(span.start, span.stop) for at, span in places),
                weights=tuple(self.weights[at][span] for at, span in places),
                days=tuple(self.days[at] for at, _ in places),
                families=tuple(self.families[at] for at, _ in places),
                work_before_j=tuple(
                    before_j[at] + work_j(self.runs[at])[span.start] for at, span in places
                ),
            )
        short = self._excerpts[samples]
        return short if len(short.scored) > len(short) / 20 else self

    @cached_property
    def _excerpts(self) -> dict[int, "Samples"]:
        return {}

    @cached_property
    def _later_days(self) -> list[tuple[list[slice], list[Floats]]]:
        """Each one's spans, and their samples' shares in its weighted mean."""
        by_day: dict[int, list[slice]] = {}
        for day, span in zip(self.days, self.spans, strict=True):
            if span.stop > span.start:
                by_day.setdefault(day, []).append(span)
        days = []
        for day in sorted(by_day)[1:]:
            squares = [self.scored_weights[span] ** 2 for span in by_day[day]]
            total = sum(map(np.sum, squares))
            days.append((by_day[day], [each / total for each in squares]))
        return days
