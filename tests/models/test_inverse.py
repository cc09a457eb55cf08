"""The inverse through a coil that lags, and on a warm or asymmetric damper."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from mrdamper import DamperModel, Inverse, drive_for_force, predict
from mrdamper.models.published import spencer_1997
from mrdamper.scores import rmse
from tests.models import reference
from tests.models.reference import sine

BINGHAM = {"yield_force": 100, "yield_force_gain": 900, "damping": 2}


def bingham(**more):
    return DamperModel(name="bingham", parameters=BINGHAM | more, drive_unit="V")


def test_leading_a_linear_coil_comes_near_the_best_that_any_drive_can_do():
    model = bingham(rise_time=0.02, fall_time=0.02)
    motion = sine(10, 2.1, 0.8, volts=0)
    square = 600 + 300 * np.sign(np.sin(2 * np.pi * 5.3 * motion.time_s))
    wanted_n = square * np.sign(motion.velocity_mm_s)

    def force_n(drive):
        return model.simulate(replace(motion, drive=drive))

    off_n = force_n(motion.drive)
    responses = np.column_stack([force_n(pulse) - off_n for pulse in np.eye(len(motion))])
    best = lsq_linear(responses, wanted_n - off_n, (0, 1), method="bvls").x
    led, plain = (
        drive_for_force(model, motion, wanted_n, drive_limits=(0, 1), lead=lead)
        for lead in (True, False)
    )
    assert rmse(led.force_n, wanted_n) < 1.1 * rmse(force_n(best), wanted_n)
    assert rmse(led.force_n, wanted_n) < 0.6 * rmse(plain.force_n, wanted_n)


@pytest.mark.parametrize("rate_hz", [100, 500, 3000])
@pytest.mark.parametrize(
    "model",
    [
        spencer_1997(),
        DamperModel(name="series", parameters=reference.SERIES, drive_unit="V"),
        DamperModel(name="series-plus", parameters=reference.SERIES_PLUS, drive_unit="V"),
    ],
    ids=lambda model: model.name,
)
@pytest.mark.slow
def test_a_force_that_some_drive_gives_is_reached_through_the_lag(model, rate_hz):
    motion = sine(8, 2, 1.5, rate_hz)
    drive = 1.2 + 0.7 * np.sin(2 * np.pi * 3.3 * motion.time_s)
    wanted_n = model.simulate(replace(motion, drive=drive, drive_unit="V"))
    led, plain = (
        drive_for_force(model, motion, wanted_n, drive_limits=(0, 2.25), lead=lead)
        for lead in (True, False)
    )
    for found in (led, plain):
        tried = predict(model, replace(motion, drive=found.drive, drive_unit="V"))
        assert found.force_n == pytest.approx(tried.predicted_n, abs=1e-4)
    started = motion.time_s > 0.05  # The motion begins at full speed, with the damper unloaded.
    led_n, plain_n = (rmse(found.force_n[started], wanted_n[started]) for found in (led, plain))
    assert led_n < min(0.4 * plain_n, 0.02 * wanted_n.std())


def test_it_follows_asymmetry_and_temperature():
    model = bingham(rebound_ratio=2, yield_force_slope=np.log(0.5) / 50)
    inverse = Inverse(model, 500, drive_limits=(0, 1))
    found = inverse.advance(0, [50, -50, 50], [1300, -650, 750], temperature_c=[20, 20, 70])
    assert found.drive == pytest.approx([0.5, 0.5, 0.5], abs=1e-6)


def test_a_model_with_no_lag_says_so_when_its_drive_must_change():
    motion = sine(10, 2, 1)
    found = drive_for_force(bingham(), motion, 8 * motion.velocity_mm_s, drive_limits=(0, 1))
    assert [warning.code for warning in found.warnings] == ["no-coil-lag"]
