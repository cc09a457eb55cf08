"""Asymmetry, temperature and noise are fitted where they are, and only there."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from mrdamper import fit
from tests.analysis.fitting.dampers import YIELD_N, driven, logged, wander

FOUR_CURRENTS = np.repeat([0, 0.25, 0.5, 1], 500)


@pytest.mark.parametrize(("model", "ratio"), [("auto", 3), ("bouc-wen", 0.6)])
def test_rebound_and_gas_force_are_found(model, ratio):
    record = driven(FOUR_CURRENTS, rebound=ratio, noise_n=1)
    found = fit(replace(record, force_n=record.force_n + 100), model)
    assert found.model.parameters["rebound_ratio"] == pytest.approx(ratio, rel=0.03)
    assert found.model.force_offset_n == pytest.approx(100, abs=3)
    assert [block.drive for block in found.blocks] == [0, 0.25, 0.5, 1]
    assert max(block.error_percent for block in found.blocks) < 3


def test_a_symmetric_damper_at_any_temperature_gets_neither_effect():
    found = fit(logged(temperature_c=np.linspace(20, 60, 1200)), "dahl")
    assert {"rebound_ratio", "damping_slope"}.isdisjoint(each.name for each in found.parameters)
    assert found.model.fitted_range.temperature_c == (20, 60)


def test_fixing_or_bounding_an_effect_overrules_the_validation():
    assert fit(logged(rebound=2), "dahl", fixed={"rebound_ratio": 1}).error_percent > 3
    bounded = fit(logged(), "dahl", bounds={"rebound_ratio": (0.5, 2)})
    assert bounded.to_pandas().value["rebound_ratio"] == pytest.approx(1, abs=0.03)


def warm(temperature_c, **options):
    sizes = (np.exp(slope * (temperature_c - 20)) for slope in (-0.004, -0.02))
    yield_n, damping = YIELD_N * next(sizes), 6 * next(sizes)
    return logged(yield_n=yield_n, damping=damping, temperature_c=temperature_c, **options)


@pytest.mark.parametrize(
    "records",
    [[warm(np.linspace(20, 70, 1200))], [warm(np.full(1200, c), seed=c) for c in (20, 45, 70)]],
    ids=["logged", "stated"],
)
def test_both_temperature_slopes_are_found(records):
    values = fit(records, "dahl").model.parameters
    assert values["yield_force_slope"] == pytest.approx(-0.004, rel=0.05)
    assert values["damping_slope"] == pytest.approx(-0.02, rel=0.05)
    assert values["yield_force"] == pytest.approx(YIELD_N, rel=0.02)


@pytest.mark.parametrize(("rate_hz", "noise_mm"), [(20_000, 0.005), (2000, 0.02)])
def test_displacement_noise_does_not_bias_the_fit(rate_hz, noise_mm):
    record = logged(2, rate_hz)
    noise = np.random.default_rng(0).normal(0, noise_mm, len(record))
    found = fit(replace(record, displacement_mm=record.displacement_mm + noise), "dahl")
    assert found.model.parameters["yield_force"] == pytest.approx(YIELD_N, rel=0.03)
    assert found.model.parameters["damping"] == pytest.approx(2, rel=0.15)
    assert "noise" in found.notes[0]


@pytest.mark.parametrize("model", ["bouc-wen", "auto"])
def test_a_hardening_loop_is_called_one(model):
    def z_rate(t, z):
        v = 0.13 * (wander(t + 1e-6) - wander(t - 1e-6)) / 2e-6
        return 50 * v - 0.8 * abs(v) * z + 1.1 * v * abs(z)

    motion = logged(8, motion=lambda t: 0.13 * wander(t))
    z = solve_ivp(z_rate, (0, 8), [0.0], t_eval=motion.time_s, rtol=1e-6, max_step=0.02).y[0]
    found = fit(replace(motion, force_n=50 * motion.displacement_mm + z), model)
    assert not found.faults
    assert "beta + gamma <= 0" in " ".join(found.model.warnings)
