"""Chooses a model by validation inside the training samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats, Mask
from mrdamper.fitting.problem import Problem
from mrdamper.fitting.search import Coordinates, multistart, polish, values_by_name
from mrdamper.progress import Progress
from mrdamper.records.excerpts import coarse_travel_mm
from mrdamper.records.record import Record
from mrdamper.scores import ties_with

_SAMPLES = 8000
#: Each run is cut into this many stretches of equal travel, of which these are kept back.
_STRETCHES, _KEPT_BACK = 8, (3, 7)
_FEWEST_KEPT_BACK = 20
#: A model this many times worse than the best after the multistart is not polished.
_WORTH_POLISHING = 1.4


@dataclass(frozen=True, eq=False)
class Candidate:
    problem: Problem
    point: Floats
    validation_error_percent: float


def rank(problems: Sequence[Problem], progress: Progress) -> list[Candidate]:
    """One candidate for each problem, with the chosen one first and the rest by their error."""
    shortened = [problem.shortened(_SAMPLES) for problem in problems]
    kept_back = np.concatenate([_kept_back(run) for run in shortened[0].runs])[shortened[0].scored]
    if not _FEWEST_KEPT_BACK <= kept_back.sum() < 0.7 * len(kept_back):
        kept_back = np.arange(len(kept_back)) >= 0.75 * len(kept_back)
    learning = [problem.scoring(~kept_back) for problem in shortened]

    def validated(place: int, point: Floats) -> Candidate:
        short = shortened[place]
        missed_n = short.residuals(Coordinates(short.free).to_values(point))[0, kept_back]
        error = 100 * np.sqrt(np.mean(missed_n**2)) / (np.std(short.measured_n) or 1)
        return Candidate(problems[place], point, float(error))

    candidates = []
    found: dict[str | None, dict[str, float]] = {}
    for place, problem in enumerate(learning):
        progress(f"Trying {problem.model.name}", 0.6 * place / len(problems))
        point = multistart(problem, found.get(problem.model.extends))
        found[problem.model.name] = values_by_name(problem, point)
        candidates.append(validated(place, point))
    limit = _WORTH_POLISHING * min(candidate.validation_error_percent for candidate in candidates)
    for place, problem in enumerate(learning):
        if candidates[place].validation_error_percent <= limit:
            progress("Validating the best models", 0.6 + 0.3 * place / len(problems))
            candidates[place] = validated(
                place, polish(problem, candidates[place].point, 5e-3).point
            )
    return _chosen_first(candidates)


def _chosen_first(candidates: list[Candidate]) -> list[Candidate]:
    ranked = sorted(candidates, key=lambda candidate: candidate.validation_error_percent)
    best = ranked[0].validation_error_percent
    tied = [each for each in ranked if ties_with(each.validation_error_percent, best)]
    chosen = min(tied, key=lambda candidate: len(candidate.problem.free))
    return [chosen, *(candidate for candidate in ranked if candidate is not chosen)]


def _kept_back(run: Record) -> Mask:
    travel_mm = coarse_travel_mm(run)
    stretch = np.minimum(_STRETCHES * travel_mm // (travel_mm[-1] or 1), _STRETCHES - 1)
    has_not_stopped = travel_mm < travel_mm[-1]
    return np.asarray(np.isin(stretch, _KEPT_BACK) & has_not_stopped)
