"""Gives the weak blocks that a fit still misses more weight in the sizes of its forces.

It rises to twice that of the strongest block, in percent, and no further. The loop's shape
and the rig's constants stay: strong blocks show those best, and weak ones would bias them.
"""

from dataclasses import replace

import numpy as np

from mrdamper.analysis.fitting.blocks import level_spans, misfit_percent
from mrdamper.analysis.fitting.problem import Constraints, Problem
from mrdamper.analysis.fitting.samples import Samples
from mrdamper.analysis.fitting.search import polish
from mrdamper.arrays import Floats
from mrdamper.records.noise import is_signal
from mrdamper.records.training import FEWEST_SAMPLES

_SIZES = ("yield_force", "damping", "stiffness", "drive_", "seal_", "force_offset")
_ROUNDS = 3
#: A block that is missed by more than the first gains weight. Past the second it is another test.
_AIM_PERCENT, _HOPELESS_PERCENT = 16, 50
_WEAK_SHARE = 0.25
_MOST_WEIGHT = 2


def balanced(problem: Problem, values: Floats) -> Floats:
    samples, weak = problem.samples, _weak_blocks(problem.samples)
    known = dict(zip((parameter.name for parameter in problem.free), values.tolist(), strict=True))
    shape = {name: value for name, value in known.items() if not name.startswith(_SIZES)}
    if not weak or shape == known:
        return values
    fixed, bounds = problem.constraints.fixed, problem.constraints.bounds
    sizes = replace(problem, constraints=Constraints({**fixed, **shape}, bounds))
    point, factors = sizes.point_at(known), np.ones(len(samples.scored))
    for _ in range(_ROUNDS):
        errors_n = sizes.errors_n(sizes.coordinates.to_values(point))[0] / samples.scored_weights
        raised = factors.copy()
        for span, most in weak:
            measured_n = samples.measured_n[span]
            missed = misfit_percent(measured_n + errors_n[span], measured_n)
            if _AIM_PERCENT < missed < _HOPELESS_PERCENT:
                raised[span] = np.clip(factors[span] * (missed / _AIM_PERCENT) ** 3, 1, most)
        if np.all(raised < 1.1 * factors):
            break
        factors = raised
        point = polish(sizes.on(samples.times(factors)), point, iterations=1).point
    found = sizes.values_at(point)
    return np.array([found[name] for name in known])


def _weak_blocks(samples: Samples) -> list[tuple[slice, float]]:
    """Each one's place among the scored samples, and the factor that its weight may rise by."""
    blocks, start = [], 0
    for run in samples.runs:
        for level in level_spans(run):
            span = slice(*np.searchsorted(samples.scored, start + np.r_[level.start, level.stop]))
            force_n = samples.measured_n[span]
            if len(force_n) >= FEWEST_SAMPLES and is_signal(run.displacement_mm[level]):
                weight = samples.scored_weights[span].max() * force_n.std() * np.sqrt(len(force_n))
                blocks.append((span, float(force_n.std()), float(weight)))
        start += len(run)
    largest_n, most_weight = np.max([(0, 0), *(block[1:] for block in blocks)], axis=0)
    return [
        (span, max(_MOST_WEIGHT * most_weight / weight, 1))
        for span, spread_n, weight in blocks
        if 0 < spread_n < _WEAK_SHARE * largest_n
    ]
