"""The physical regressor through steps of the drive, on drawn dampers, motions and converters."""

import numpy as np
import pytest

import mrdamper
from mrdamper.estimators.front_end import COUNT_LIMIT, Axis, FrontEnd
from mrdamper.estimators.offline import run_estimators
from mrdamper.scores import rmse
from mrdamper_hil import signals
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.rig import Rig
from tests.cases.truth.dampers import draw_damper, draw_units, on_a_rig, spread

PHYSICAL = mrdamper.EstimatorSettings(regressor="physical")
RATE_HZ, SECONDS, STEPS_IN_A_SAMPLE = 500, 10, 30
#: Kinds whose force does not jump at a reversal, which no regressor could foresee.
KINDS = ("tanh", "dahl", "bouc-wen", "spencer", "series", "series-plus", "lugre", "iwan")


def stepped_run(seed):
    """The coil is off at first. Every channel is noisy, and uses a part of its converter."""
    random = np.random.default_rng([seed, 3])
    damper, units = draw_damper(random, KINDS[seed % len(KINDS)]), draw_units(random)
    hertz, h = 1 / (2 * np.pi * units.time_s), 1 / (RATE_HZ * STEPS_IN_A_SAMPLE)
    time_s = h * np.arange(SECONDS * RATE_HZ * STEPS_IN_A_SAMPLE)
    motion = signals.sine(1, hertz) if seed % 3 else signals.noise(1.3, hertz / 4, hertz, seed)
    levels = random.choice([0, random.uniform(0, 0.3)]), random.uniform(0.5, 1)
    drive = signals.steps(levels, spread(random, 0.5, 2))(time_s) * (time_s > 0.5)
    x = motion(time_s)
    force = on_a_rig(damper, x, drive, h / units.time_s) + random.uniform(-0.3, 0.3)
    axes, channels = [], []
    for values, unit in ((x, units.stroke_mm), (force, units.force_n), (drive, units.drive)):
        full_scale = unit * np.abs(values).max() * spread(random, 1.5, 6)
        noise = random.normal(0, full_scale * spread(random, 2e-5, 2e-4), SECONDS * RATE_HZ)
        channels.append(unit * values[::STEPS_IN_A_SAMPLE] + noise)
        axes.append(Axis(full_scale / COUNT_LIMIT))
    named = dict(zip(("displacement_mm", "force_n", "drive"), channels, strict=True))
    record = mrdamper.Record(rate_hz=RATE_HZ, drive_unit=units.drive_unit, **named)
    return record, FrontEnd(RATE_HZ, *axes)


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(it, marks=pytest.mark.soak) for it in range(6, 80))]
)
def test_each_estimator_misses_by_a_small_share_of_the_peak_force(seed):
    record, front = stepped_run(seed)
    tuned, peak_n = mrdamper.tune_physical(record), np.abs(record.force_n).max()
    for settings, arithmetic, share in [
        (tuned, "float", 0.1),
        (tuned, "fixed", 0.1),
        (PHYSICAL, "fixed", 0.2),
    ]:
        run = run_estimators(record, settings, arithmetic, front, 1)
        assert run.saturations == 0
        for predicted_n in run.predicted_n.values():
            assert rmse(predicted_n[100:], record.force_n[100:]) < share * peak_n


def test_both_arithmetics_identify_spencers_damper_under_full_steps():
    rig = Rig(BENCHES["spencer"], supply=signals.steps([0, 2.25], 1.0))
    rig.start(RATE_HZ)
    counts, scales = rig.read(SECONDS * RATE_HZ, 0.0), rig.calibration
    record = mrdamper.Record(
        rate_hz=RATE_HZ,
        displacement_mm=scales.displacement.to_units(counts[:, 0]),
        force_n=scales.force.to_units(counts[:, 1]),
        drive=scales.drive.to_units(counts[:, 2]),
        drive_unit="V",
    )
    twin = mrdamper.identify(record, PHYSICAL)
    fixed = mrdamper.identify(record, twin.settings, arithmetic="fixed")
    for name, method in twin.methods.items():
        assert method.one_step_rmse_n < twin.persistence_rmse_n
        assert fixed.methods[name].one_step_rmse_n == pytest.approx(method.one_step_rmse_n, 0.02)
