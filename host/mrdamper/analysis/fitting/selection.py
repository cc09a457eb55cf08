"""Chooses a model, and its optional effects, by validation inside the training samples."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from mrdamper.analysis.fitting.problem import OPTIONAL_EFFECTS, Constraints, Problem
from mrdamper.analysis.fitting.samples import Samples
from mrdamper.analysis.fitting.search import (
    Values,
    multistart_each,
    part_of,
    polish,
)
from mrdamper.arrays import Floats, Mask
from mrdamper.cores import mapped
from mrdamper.models.model import Needs
from mrdamper.progress import Progress, no_progress
from mrdamper.records.excerpts import coarse_travel_mm
from mrdamper.records.record import Record
from mrdamper.scores import ties_with

VALIDATION_SAMPLES = 8000
#: Each run is cut into this many stretches of equal travel, of which these are kept back.
_STRETCHES, _VALIDATING = 8, (3, 7)
_FEWEST_VALIDATING = 20
#: A model this many times worse than the best after the multistart is not polished.
_WORTH_POLISHING = 1.4
_TOLERANCE = 5e-3
#: The share of the validation error that an effect must remove, beyond a tie. At one drive,
#: asymmetry is much like a force offset, so it readily takes up other faults of a model.
_LEAST_GAIN = {Needs.ASYMMETRY: 0.08, Needs.TWO_TEMPERATURES: 0.0}
#: And so many times that, to overturn the finding of a simpler model that the effect is absent.
_TO_OVERTURN = 4


@dataclass(frozen=True, eq=False)
class Candidate:
    problem: Problem
    point: Floats
    validation_error_percent: float

    @property
    def effects(self) -> set[Needs]:
        free = {parameter.name for parameter in self.problem.free}
        needs = {p.needs for p in self.problem.model.parameters if p.name in free}
        return needs.intersection(OPTIONAL_EFFECTS)


@dataclass(frozen=True, eq=False)
class ValidationSplit:
    """Excerpts of the training samples, split into those to learn from and those kept back."""

    learning: Samples
    validating: Samples
    spread_n: float

    @classmethod
    def of(cls, samples: Samples) -> "ValidationSplit":
        short = samples.shortened(VALIDATION_SAMPLES)
        validating = np.concatenate([_validation_mask(run) for run in short.runs])[short.scored]
        if not _FEWEST_VALIDATING <= validating.sum() < 0.7 * len(validating):
            validating = np.arange(len(validating)) >= 0.75 * len(validating)
        weights, force_n = short.scored_weights, short.measured_n
        spread_n = np.sqrt(np.mean((weights * (force_n - force_n.mean())) ** 2))
        return cls(short.times(~validating), short.times(validating), spread_n or 1.0)

    def scored(self, problem: Problem, point: Floats) -> Candidate:
        missed_n = problem.on(self.validating).residuals_at(point)
        return Candidate(problem, point, float(100 * np.sqrt(np.mean(missed_n**2)) / self.spread_n))

    def polished(self, problem: Problem, point: Floats, iterations: int = 100) -> Candidate:
        found = polish(problem.on(self.learning), point, _TOLERANCE, iterations)
        return self.scored(problem, found.point)

    def _polished(self, candidate: Candidate) -> Candidate:
        return self.polished(candidate.problem, candidate.point)

    def ranked(
        self,
        problems: Sequence[Problem],
        start_values: Values | None = None,
        polish_all: bool = False,
        executor: Executor | None = None,
        progress: Progress = no_progress,
    ) -> list[Candidate]:
        """One candidate for each problem, with the chosen one first and the rest by their error."""
        learning = [problem.on(self.learning) for problem in problems]
        points = multistart_each(learning, start_values, executor, part_of(progress, 0, 0.8))
        candidates = list(mapped(lambda p: self.scored(*p), zip(learning, points, strict=True)))
        limit = _WORTH_POLISHING * min(each.validation_error_percent for each in candidates)
        best = [
            at
            for at, each in enumerate(candidates)
            if polish_all or each.validation_error_percent <= limit
        ]
        progress("Validating the best models", 0.8)
        tasks = [candidates[at] for at in best[::-1]]
        for at, found in zip(best[::-1], mapped(self._polished, tasks, executor), strict=True):
            candidates[at] = found
        whole = [replace(c, problem=p) for c, p in zip(candidates, problems, strict=True)]
        return _chosen_first(whole)

    def ranked_unfiltered(self, ranked: Sequence[Candidate], close: int) -> list[Candidate]:
        """With the first `close` of them validated again, on the motion as it was logged."""
        learning, validating = (it.with_smoothing(None) for it in (self.learning, self.validating))
        split = ValidationSplit(learning, validating, self.spread_n)
        again = list(
            mapped(
                split._polished,
                ranked[:close],
            )
        )
        return [*_chosen_first(again), *ranked[close:]]

    def with_supported_effects(
        self, candidate: Candidate, constraints: Constraints, is_first: bool = False
    ) -> Candidate:
        """Tries the model with and without each optional effect, and keeps what validates."""
        for effect in OPTIONAL_EFFECTS:
            problem, has_it = candidate.problem, effect in candidate.effects
            other = Problem.of(
                problem.model, problem.samples, constraints, candidate.effects ^ {effect}
            )
            if len(other.free) == len(problem.free):
                continue
            gain = _LEAST_GAIN[effect] * (1 if is_first or has_it else _TO_OVERTURN)
            start = other.point_at(problem.values_at(candidate.point))
            # One step shows most of what an effect can gain, and costs a fraction of a polish.
            rival = self.polished(other, start, iterations=1)
            if has_it or _gains(rival, candidate, gain / 3):
                rival = self.polished(other, rival.point)
            with_it, without = (candidate, rival) if has_it else (rival, candidate)
            candidate = with_it if _gains(with_it, without, gain) else without
        return candidate


def _gains(richer: Candidate, simpler: Candidate, share: float) -> bool:
    to_beat = simpler.validation_error_percent * (1 - share)
    return not ties_with(to_beat, richer.validation_error_percent)


def _chosen_first(candidates: list[Candidate]) -> list[Candidate]:
    ranked = sorted(candidates, key=lambda candidate: candidate.validation_error_percent)
    best = ranked[0].validation_error_percent
    tied = [each for each in ranked if ties_with(each.validation_error_percent, best)]
    chosen = min(tied, key=lambda candidate: len(candidate.problem.free))
    return [chosen, *(candidate for candidate in ranked if candidate is not chosen)]


def _validation_mask(run: Record) -> Mask:
    travel_mm = coarse_travel_mm(run)
    stretch = np.minimum(_STRETCHES * travel_mm // (travel_mm[-1] or 1), _STRETCHES - 1)
    has_not_stopped = travel_mm < travel_mm[-1]
    return np.asarray(np.isin(stretch, _VALIDATING) & has_not_stopped)
