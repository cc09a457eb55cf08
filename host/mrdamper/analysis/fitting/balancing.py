"""Gives the weak blocks that a fit still misses more weight in the sizes of its forces.

It rises to twice that of the strongest block, in percent, and no further. The loop's shape
and the rig's constants stay: strong blocks show those best, and weak ones would bias them.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np

from mrdamper.analysis.fitting.blocks import level_spans, misfit_percent
from mrdamper.analysis.fitting.problem import Problem
from mrdamper.analysis.fitting.samples import Samples, day_zeros_n
from mrdamper.analysis.fitting.search import polish
from mrdamper.arrays import Floats, Mask
from mrdamper.cores import mapped
from mrdamper.models.damper import DamperModel
from mrdamper.records.noise import is_signal
from mrdamper.records.record import Record
from mrdamper.records.training import FEWEST_SAMPLES

_SIZES = {
    *(
        f"{name}{gain}"
        for name in ("yield_force", "damping", "stiffness")
        for gain in ("", "_gain")
    ),
    *("drive_exponent", "drive_saturation", "seal_friction", "seal_rho", "force_offset"),
}
_ROUNDS = 3
#: A block that is missed by more than the first gains weight. Past the second it is another test.
_AIM_PERCENT, _HOPELESS_PERCENT = 16, 50
_WEAK_SHARE = 0.25
_MOST_WEIGHT = 2


def balanced(
    problem: Problem, values: Floats, most_samples: int, executor: Executor | None
) -> tuple[Problem, Floats]:
    """The problem with its new weights, and the values that suit them."""
    names = [parameter.name for parameter in problem.free]
    sizes = tuple(parameter for parameter in problem.free if parameter.name in _SIZES)
    weak = _weak_blocks(problem.samples) if sizes else []
    factors = np.ones(len(weak))
    first = problem.samples
    for _ in range(_ROUNDS if weak else 0):
        zeros_n = day_zeros_n(problem.damper(values), problem.samples, executor)
        tasks = [
            (first.runs[at], span, first.weights[at][span] > 0, zeros_n[first.days[at]])
            for at, span, _ in weak
        ]
        errors = np.array(list(mapped(partial(_misfit, problem.damper(values)), tasks, executor)))
        gains = np.where(
            (errors > _AIM_PERCENT) & (errors < _HOPELESS_PERCENT), errors, _AIM_PERCENT
        )
        raised = np.minimum(factors * (gains / _AIM_PERCENT) ** 3, [most for *_, most in weak])
        if np.all(raised < 1.1 * factors):
            break
        factors, known = raised, dict(zip(names, values.tolist(), strict=True))
        problem = problem.on(first.with_weights(_raised(first, weak, factors)))
        held = {name: value for name, value in known.items() if name not in _SIZES}
        part = Problem(problem.model, problem.samples, sizes, {**problem.held, **held})
        part = part.shortened(most_samples)
        known |= part.values_at(polish(part, part.point_at(known), iterations=1).point)
        values = np.array([known[name] for name in names])
    return problem, values


def _weak_blocks(samples: Samples) -> list[tuple[int, slice, float]]:
    """Each one's run and span, and the factor that it may rise by."""
    blocks = []
    for at, (run, weights) in enumerate(zip(samples.runs, samples.weights, strict=True)):
        for span in level_spans(run):
            force_n = run.force_n[span][weights[span] > 0]
            if len(force_n) >= FEWEST_SAMPLES and is_signal(run.displacement_mm[span]):
                weight = weights[span].max() * force_n.std() * np.sqrt(len(force_n))
                blocks.append((at, span, float(force_n.std()), float(weight)))
    largest_n, most_weight = np.max([(0, 0), *(block[2:] for block in blocks)], axis=0)
    return [
        (at, span, _MOST_WEIGHT * most_weight / weight)
        for at, span, spread_n, weight in blocks
        if 0 < spread_n < _WEAK_SHARE * largest_n
    ]


def _misfit(damper: DamperModel, task: tuple[Record, slice, Mask, float]) -> float:
    run, span, usable, zero_n = task
    model_n = damper.simulate(run.cut(0, span.stop))[span] + zero_n
    return misfit_percent(model_n[usable], run.force_n[span][usable])


def _raised(
    samples: Samples, weak: Sequence[tuple[int, slice, float]], factors: Floats
) -> list[Floats]:
    weights = list(samples.weights)
    for (at, span, _), factor in zip(weak, factors, strict=True):
        if factor > 1:
            weights[at] = weights[at].copy()
            weights[at][span] *= factor
    return weights
