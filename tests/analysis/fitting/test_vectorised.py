"""The vector code, beside Python running the same source with the C library's functions."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from mrdamper.analysis.fitting.problem import Problem
from mrdamper.analysis.fitting.training_set import TrainingSet
from mrdamper.models.model import Model, Parameter, Parameters, State
from mrdamper.models.registry import fittable_models
from mrdamper.models.rig import with_rig
from mrdamper.models.vectorised import run_sets
from tests.models.reference import switching

PASSES = 6


def in_lanes(model, values, x, v, u):
    states = np.zeros((1, len(values), len(model.states)))
    return run_sets(model, values, states, (x, v, u, None), np.array([0, len(x)]), [0.002])


def both_ways(model, values, x, v, u):
    vector = in_lanes(model, values, x, v, u)
    scalar = []
    for row in values.tolist():
        p = SimpleNamespace(**dict(zip(model.parameter_names, row, strict=True)))
        s = SimpleNamespace(**dict.fromkeys(model.states, 0.0))
        scalar.append([model.step(p, s, *now, 0.002) for now in np.c_[x, v, u].tolist()])
    return vector, np.array(scalar)


def toy(step):
    return Model("toy", "", (Parameter("a", "1", ""),), ("total",), step)


@pytest.mark.parametrize("model", fittable_models().values(), ids=fittable_models())
def test_each_set_gets_what_python_gives_it_whatever_the_others_are(model):
    motion, model = switching(0.4), with_rig(model)
    record = replace(motion, force_n=9 * motion.velocity_mm_s)
    problem = Problem.of(model, TrainingSet.of([record], 0, [None], None).samples)
    problem = problem.with_effects(problem.optional)
    free = np.random.default_rng(0).uniform(
        *np.transpose([p.start for p in problem.free]), (11, len(problem.free))
    )
    values = np.array([list(problem.damper(row).parameters.values()) for row in free])
    channels = record.displacement_mm, record.velocity_mm_s, record.drive
    vector, scalar = both_ways(model, values, *channels)
    assert np.abs(vector - scalar).max() < 1e-11 * np.abs(scalar).max()
    assert np.array_equal(both_ways(model, values[3:4], *channels)[0][0], vector[3])


def functions(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    if p.a == 0.0:
        return math.exp(x)
    if p.a == 1.0:
        return math.expm1(x)
    if p.a == 2.0:
        return math.tanh(x)
    if p.a == 3.0:
        return math.log(abs(x))
    if p.a == 4.0:
        return math.pow(abs(x), 1.7)
    if p.a == 5.0:
        return math.pow(x, 3.0) + math.pow(x, 2.0) * x + math.pow(0.0 * x, 0.5)
    return math.hypot(math.sin(x), math.atan(x))


def test_the_functions_match_the_c_librarys():
    sizes = np.geomspace(1e-12, 700, 3000)
    x = np.r_[sizes, -sizes]
    vector, scalar = both_ways(toy(functions), np.arange(7.0)[:, None], x, x, x)
    np.testing.assert_allclose(vector[:4], scalar[:4], rtol=1e-15)
    np.testing.assert_allclose(vector[4:], scalar[4:], rtol=3e-14)


def winding(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    left = p.a * x
    for _ in range(PASSES):
        left -= 1.0
        if left < -3.0 or (not left < 9.0 and x > 0.0):
            break
        if abs(left - 0.5) < 0.5:
            continue
        if left == 2.0:
            return s.total
        s.total += left
    return s.total - left


def test_lanes_leave_a_loop_each_in_their_own_way():
    x = np.arange(-2, 6, 0.25)
    vector, scalar = both_ways(toy(winding), np.arange(-2, 3, 0.5)[:, None], x, x, x)
    assert np.array_equal(vector, scalar)


def logarithm(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    if p.a == 0.0:
        return math.log(x)
    return math.pow(x, p.a)


def test_log_and_pow_give_what_ieee_754_does_at_the_edges_of_their_domains():
    x, exponents = np.array([-2.0, 0.0, np.nan, 3.0]), np.array([[0.5], [-1.0], [-2.0], [3.0]])
    found = in_lanes(toy(logarithm), exponents, x, x, x)
    extremes = np.r_[x, -np.inf, np.inf, 5e-324, 1.7e308]
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(found, x**exponents, rtol=1e-14)
        found = in_lanes(toy(logarithm), np.zeros((1, 1)), *[extremes] * 3)
        np.testing.assert_allclose(found[0], np.log(extremes), rtol=1e-15)


def counted(s: State) -> float:
    s.total += 1.0
    return s.total


def short_circuit(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    if (x > p.a and counted(s) > 2.0) or (x < 0 and counted(s) > math.pi):
        return -s.total
    return s.total


def test_an_operand_that_python_skips_changes_no_state():
    x = np.arange(-2, 6, 0.25)
    vector, scalar = both_ways(toy(short_circuit), np.arange(-2, 3, 0.5)[:, None], x, x, x)
    assert np.array_equal(vector, scalar)
