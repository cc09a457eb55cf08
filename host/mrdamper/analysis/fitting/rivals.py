"""Other dampers that fit the records as well as the chosen one, and yet differ from it.

A test spends little time near its reversals, so models that agree on it can disagree on a small
motion, which is all reversals. A structure often gives its damper just such a motion. The model
keeps its rivals, so that a simulation can tell whether its result depends on the choice.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from mrdamper.analysis.fitting.problem import Problem
from mrdamper.analysis.fitting.samples import Samples
from mrdamper.analysis.fitting.search import polish
from mrdamper.analysis.fitting.validation_split import VALIDATION_SAMPLES, Candidate
from mrdamper.arrays import Floats
from mrdamper.cores import mapped
from mrdamper.models.damper import DamperModel, FittedRange
from mrdamper.records.record import Record
from mrdamper.scores import Score

#: A rival's error is within this factor of the chosen model's.
_AS_GOOD = 1.15
#: A richer model also takes up what the rig's part misses: so many percent of the force, at most.
_RIGS_MISFIT_PERCENT = 1.3
_MOST_RIVALS = 2
#: They are compared on a sine that grows to this share of the stroke, and must differ by so much.
_PROBE_SHARE, _LEAST_DIFFERENCE_PERCENT = 0.2, 4
_PROBE_CYCLES, _SAMPLES_IN_A_CYCLE = 8, 100
#: A long log's rivals get a short polish on more of it.
_SAMPLES, _TOLERANCE, _ITERATIONS = 30_000, 1e-2, 4

_Rival = tuple[Problem, Floats]


def rivals_of(
    model: DamperModel,
    chosen: Candidate,
    tried: Iterable[Candidate],
    samples: Samples,
    fitted: FittedRange,
) -> tuple[DamperModel, ...]:
    """Those that differ most come first. Each is a damper alone, and none is a richer model."""
    error, size = chosen.error_percent, len(chosen.problem.model.parameters)
    limit = math.hypot(_AS_GOOD * error, min(error, _RIGS_MISFIT_PERCENT))
    own_n = _probed(model.without_rig(), fitted)

    def alone(rival: _Rival) -> DamperModel:
        problem, point = rival
        return replace(problem.damper_at(point), fitted_range=fitted).without_rig()

    def difference_percent(rival: _Rival) -> float:
        pairs = zip(_probed(alone(rival), fitted), own_n, strict=True)
        return max(Score.of(*pair).error_percent for pair in pairs)

    def most_different(rivals: Iterable[_Rival]) -> list[_Rival]:
        ranked = sorted(((difference_percent(it), it) for it in rivals), key=lambda it: -it[0])
        return [it for percent, it in ranked[:_MOST_RIVALS] if percent > _LEAST_DIFFERENCE_PERCENT]

    rivals = most_different(
        (each.problem, each.point)
        for each in tried
        if each is not chosen
        and each.error_percent <= limit
        and len(each.problem.model.parameters) <= size
    )
    if rivals and samples.shortened(VALIDATION_SAMPLES) is not samples:
        # They have seen only excerpts, which may lack whole levels of the drive.
        longer = samples.shortened(_SAMPLES).with_smoothing(chosen.problem.samples.smoothing)
        rivals = most_different(mapped(partial(_polished, longer), rivals))
    return tuple(replace(alone(rival), fitted_range=None, origin="") for rival in rivals)


def _polished(samples: Samples, rival: _Rival) -> _Rival:
    problem, point = rival
    return problem, polish(problem.on(samples), point, _TOLERANCE, _ITERATIONS).point


def _probed(damper: DamperModel, fitted: FittedRange) -> list[Floats]:
    """The force at each end of the fitted drive."""
    growth = np.linspace(0, 1, _PROBE_CYCLES * _SAMPLES_IN_A_CYCLE)
    stroke_mm = np.ptp(fitted.position_mm) / 2
    frequency_hz = np.ptp(fitted.velocity_mm_s) / (4 * np.pi * stroke_mm)
    motion = Record(
        rate_hz=frequency_hz * _SAMPLES_IN_A_CYCLE,
        displacement_mm=_PROBE_SHARE
        * stroke_mm
        * growth
        * np.sin(2 * np.pi * _PROBE_CYCLES * growth),
        force_n=np.full(len(growth), np.nan),
        drive_unit=damper.drive_unit or "V",
    )
    drives = sorted(set(fitted.drive or [0.0]))
    return [damper.simulate(replace(motion, drive=np.full(len(growth), it))) for it in drives]
