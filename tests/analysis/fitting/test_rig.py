"""What the rig adds is found, named, and kept out of the damper."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from mrdamper import DamperModel, Record, fit
from mrdamper.models.damper import FittedRange
from mrdamper.models.registry import fittable_models
from mrdamper.models.rig import RIG_PARAMETERS
from tests.analysis.fitting.dampers import DAMPING, RHO, STIFFNESS, YIELD_N, logged
from tests.cases.truth.programmes import Run
from tests.cases.truth.rigs import Rig, Sensor
from tests.cases.truth.trials import draw_trial

TRUTH = {"yield_force": YIELD_N, "damping": DAMPING, "stiffness": STIFFNESS, "rho": RHO}
FINE_HZ, RATE_HZ = 4000, 250


def through_a_rig(channel=None, sections=None, delay_s=0.0, mass_kg=0.0):
    fine = logged(8, FINE_HZ, noise_n=0)
    inertia_n = mass_kg * np.gradient(fine.velocity_mm_s) * FINE_HZ / 1000
    logs = {"displacement_mm": fine.displacement_mm, "force_n": fine.force_n + inertia_n}
    if channel:
        late = np.roll(logs[channel], round(delay_s * FINE_HZ))
        logs[channel] = late if sections is None else signal.sosfilt(sections, late)
    x_mm, force_n = (it[FINE_HZ // 2 : -9 : FINE_HZ // RATE_HZ] for it in logs.values())
    noise_n = np.random.default_rng(0).normal(0, 3, len(force_n))
    return Record(rate_hz=RATE_HZ, displacement_mm=x_mm, force_n=force_n + noise_n)


def low_pass(order, hz):
    return signal.butter(order, hz, fs=FINE_HZ, output="sos")


def lag_s(order, hz):
    """Butterworth's, for slow signals."""
    return 1 / (2 * np.pi * hz * np.sin(np.pi / (2 * order)))


@pytest.mark.parametrize(
    ("rig", "found"),
    [
        ({}, {}),
        ({"channel": "force_n", "delay_s": 0.02}, {"delay": 0.02}),
        ({"channel": "displacement_mm", "delay_s": 0.011}, {"delay": -0.011}),
        ({"channel": "displacement_mm", "sections": low_pass(4, 18)}, {"delay": -lag_s(4, 18)}),
        ({"channel": "force_n", "sections": low_pass(2, 12)}, {"delay": lag_s(2, 12)}),
        ({"mass_kg": 80}, {"mass": 80}),
    ],
    ids=["none", "late force", "late motion", "filtered motion", "filtered force", "mass"],
)
def test_auto_finds_the_plain_damper_behind_the_rig(rig, found):
    fitted = fit(through_a_rig(**rig))
    assert (fitted.model.name, fitted.trusted) == ("dahl", True)
    values = fitted.model.parameters
    assert {name: values[name] for name in TRUTH} == pytest.approx(TRUTH, rel=0.06)
    assert {name: values[name] for name in found} == pytest.approx(found, rel=0.06)
    parts = {each.name: each.part for each in fitted.parameters}
    assert {name for name in parts if parts[name] == "damper"} == set(TRUTH)
    assert any(values[parameter.name] for parameter in RIG_PARAMETERS) == bool(found)


def test_no_moving_mass_is_below_zero():
    assert fit(through_a_rig(mass_kg=-30), "dahl").model.parameters["mass"] == 0


def test_a_slow_filter_is_found_beside_a_stepped_drive():
    """Its lag is several samples, which a fit with no filter makes by shifting the record."""
    trial = draw_trial(199, "dahl", "stepped")
    rig = Rig(force=Sensor(noise=1e-3, filter="bessel", cutoff=8))
    found = fit(trial._replace(rig=rig).records()).model
    assert found.name == "dahl"
    rho = found.parameters["rho"] * trial.units.stroke_mm
    assert rho == pytest.approx(trial.damper.rho, rel=0.05)


@pytest.mark.parametrize("samples_in_a_cycle", [1600, 2000, 2400, 2800])
def test_a_filter_that_shows_most_at_a_chirps_fast_end_is_kept(samples_in_a_cycle):
    trial = draw_trial(5007, "dahl", "chirps")
    rig = trial.rig._replace(samples_in_a_cycle=samples_in_a_cycle)
    found = fit(trial._replace(rig=rig).records(), "dahl").model
    rho = found.parameters["rho"] * trial.units.stroke_mm
    assert rho == pytest.approx(trial.damper.rho, rel=0.05)


@pytest.mark.parametrize("delay", [0.05, 0.2])
def test_a_jump_in_the_force_does_not_hide_the_delay(delay):
    trial = draw_trial(1, "bingham", "matrix")
    rig = Rig(force=Sensor(noise=1e-3, delay=delay))
    values, units = fit(trial._replace(rig=rig).records(), "bingham").model.parameters, trial.units
    assert values["delay"] / units.time_s == pytest.approx(delay, abs=0.01)
    full_n = values["yield_force"] + values["yield_force_gain"]
    assert full_n == pytest.approx(units.force_n, rel=0.05)


@pytest.mark.parametrize("style", ["matrix", "stepped", "switching"])
@pytest.mark.parametrize(("zero", "noise"), [(0, 0.02), (0.02, 0.002), (-0.015, 0.005)])
def test_what_a_sensor_reads_with_the_coil_off_is_no_field(style, zero, noise):
    trial = draw_trial(223, "dahl", style)
    trial = trial._replace(rig=Rig(force=Sensor(noise=1e-3), drive_noise=noise))
    zero_a = zero * trial.units.drive
    found = fit([replace(it, drive=it.drive + zero_a) for it in trial.records()], "dahl")
    alone = found.model.without_rig()
    ends_n = [alone.at_drive(drive)["yield_force"] for drive in (0, trial.units.drive)]
    assert ends_n == pytest.approx(trial.units.force_n * np.array(trial.damper.yield_force), 0.08)
    assert any("A to the drive" in note for note in found.notes) == bool(zero)


def test_a_drive_that_only_switches_on_leaves_its_law_straight():
    trial = draw_trial(223, "dahl", "no drive")
    run = Run(np.sin, lambda t: 1.0 * (t > 8 * np.pi), 16 * np.pi)
    found = fit(trial._replace(style="stepped", runs=[run]).records(), "dahl").model.parameters
    assert (found["drive_exponent"], found["drive_saturation"]) == (1, 0)
    assert found["rise_time"] / trial.units.time_s == pytest.approx(trial.damper.coil_lag, rel=0.6)


def test_a_small_drive_that_is_stated_is_believed():
    trial = draw_trial(223, "dahl", "sines")._replace(rig=Rig())
    found = fit([replace(it, drive=it.drive + 0.02) for it in trial.records()], "dahl")
    assert found.model.parameters["drive_zero"] == 0


def test_three_levels_of_a_force_that_levels_off_give_the_force_between_them():
    trial = draw_trial(223, "dahl", "matrix")._replace(rig=Rig())
    (off, on), knee = trial.damper.yield_force, trial.damper.drive_knee
    true_n = trial.units.force_n * (off + (on - off) * np.tanh(0.1 * knee) / np.tanh(knee))
    found = fit(trial.records(), "dahl").model.at_drive(0.1 * trial.units.drive)
    assert found["yield_force"] == pytest.approx(true_n, rel=0.2)


@pytest.mark.parametrize("seed", [2217, 2259])
def test_noise_on_the_displacement_is_no_false_drive(seed):
    assert not fit(draw_trial(seed, "dahl", "stepped").records(), "dahl").faults


@pytest.mark.parametrize("seed", range(3))
def test_a_long_rest_with_a_noisy_sensor_does_not_bias_the_damper(seed):
    """The piston stops with its friction loaded, and the log goes on."""
    trial = draw_trial(seed, "dahl", "no drive")
    run = Run(lambda t: np.sin(np.minimum(t, 8.5 * np.pi)), np.ones_like, 20 * np.pi)
    rig = Rig(displacement=Sensor(noise=2e-3), force=Sensor(noise=2e-3))
    damper = trial.damper._replace(rho=60, rebound_ratio=1)
    found = fit(trial._replace(damper=damper, rig=rig, runs=[run]).records(), "dahl")
    values, units = found.model.parameters, trial.units
    assert values["rho"] * units.stroke_mm == pytest.approx(damper.rho, rel=0.1)
    assert values["yield_force"] == pytest.approx(units.force_n, rel=0.05)


def test_a_model_that_is_too_simple_does_not_blame_the_rig():
    values = fit(through_a_rig(), "bingham").model.parameters
    assert not any(values[parameter.name] for parameter in RIG_PARAMETERS)


def test_a_rigs_parameter_can_be_fixed_with_no_model_named():
    assert fit(logged(5), fixed={"mass": 2}).model.parameters["mass"] == 2


@pytest.mark.parametrize("name", fittable_models())
def test_no_damper_that_a_fit_can_find_gives_out_energy(name):
    """Each parameter is drawn from all that a fit may search, and the motion starts from rest."""
    random, time_s = np.random.default_rng(0), np.arange(4000) / 2000
    x_mm = np.sin(np.pi * time_s / 2) ** 2 * (np.sin(19 * time_s) + 0.2 * np.sin(83 * time_s))
    seen = FittedRange(position_mm=(-1, 1), velocity_mm_s=(-1, 1), force_n=(-1, 1), rate_hz=(1, 1))
    for _ in range(20):
        values = {
            p.name: np.clip(random.uniform(*p.search), *p.limits)
            for p in (*fittable_models()[name].parameters, *RIG_PARAMETERS)
            if p.search and p.search[0] < p.search[1] and not p.name.endswith("_slope")
        }
        model = DamperModel(name=name, parameters=values, drive_unit="A", fitted_range=seen)
        motion = Record(rate_hz=2000, displacement_mm=x_mm, force_n=0 * x_mm)
        drive = np.full(len(x_mm), random.uniform(0, model.parameters["full_drive"]))
        force_n = model.without_rig().simulate(replace(motion, drive=drive, drive_unit="A"))
        work = np.cumsum(np.diff(x_mm) * (force_n[1:] + force_n[:-1]) / 2)
        assert work.min() > -1e-3 * np.abs(force_n).max() - 1e-12
