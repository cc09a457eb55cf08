"""The board's controller around simulated dampers, with no firmware or link between."""

from dataclasses import replace

import numpy as np
import pytest

from mrdamper.board.force_control.commissioning import from_model, from_sweep
from mrdamper.control.exercise import random_shares
from mrdamper.control.law import Law
from mrdamper.control.tracker import Tracker
from mrdamper.control.tracker_fit import motion_of
from mrdamper.errors import InputError, RunError
from mrdamper.estimators.physical_constants import PhysicalConstants
from mrdamper.estimators.physical_terms import COEFFICIENTS
from mrdamper.models.damper import DamperModel
from mrdamper.models.published import spencer_1997
from mrdamper.records.record import Record
from mrdamper_hil import signals
from mrdamper_hil.benches import BENCHES, bench_of
from mrdamper_hil.rig import Rig
from tests.cases.control import (
    LAWS,
    MOTIONS,
    error_percent,
    passive_run,
    spencer_tracker_model,
)

SPENCER = BENCHES["spencer"]


def run_loop(rig, choose_drive, samples):
    """Columns of stroke, force and drive."""
    rows, drive, scales = [], 0.0, rig.calibration
    for sample in range(samples):
        (counts,) = rig.read(1, drive / rig.bench.coil.full_duty)
        readings = scales.displacement.to_units(counts[0]), scales.force.to_units(counts[1])
        drive = choose_drive(sample, *map(float, readings))
        rows.append((*readings, drive))
    return np.array(rows).T


def started(bench, motion):
    rig = Rig(bench, motion)
    rig.start(500)
    return rig


def tracker_for(bench, model, law, **options):
    scales = {"stroke_mm": bench.displacement.full_scale, "force_n": bench.force.full_scale}
    return Tracker(model, law, max_drive=model.max_drive, **scales, **options)


def controlled(rig, tracker, samples):
    return run_loop(rig, lambda _, *readings: tracker.step(*readings)[0], samples)


def swept(bench, motion):
    drives = np.repeat(bench.coil.maximum * random_shares(np.random.default_rng(0), 36), 43)
    stroke_mm, force_n, drive = run_loop(
        started(bench, motion), lambda sample, *_: drives[sample], len(drives)
    )
    return Record(
        rate_hz=500, displacement_mm=stroke_mm, force_n=force_n, drive=drive, drive_unit="V"
    )


def true_error_percent(bench, motion, law, force_n, strength=1.0):
    off, on = (passive_run(bench, motion, it, len(force_n)) for it in (0, bench.coil.maximum))
    return error_percent(law, off[0], strength * np.array([off[1], on[1]]), force_n)


@pytest.mark.parametrize("strength", [0.5, 1.5])
def test_it_finds_how_strong_the_damper_has_become(strength):
    rig, law = started(SPENCER, MOTIONS["sine"]), LAWS["540 tanh(v/10)"]
    rig.actuator.strength = strength
    tracker = tracker_for(SPENCER, spencer_tracker_model(), law)
    _, force_n, _ = controlled(rig, tracker, 1500)
    assert tracker.strength == pytest.approx(strength, rel=0.15)
    assert true_error_percent(SPENCER, MOTIONS["sine"], law, force_n, strength) < 8


def test_a_damper_of_a_few_newtons_at_12_hz_needs_no_other_setting():
    bench, motion = BENCHES["paper"], signals.sine(0.25, 12)
    law = Law(damping_n_s_mm=0.1, stiffness_n_mm=8)
    tracker = tracker_for(bench, from_sweep(swept(bench, motion), 10), law)
    _, force_n, _ = controlled(started(bench, motion), tracker, 1500)
    assert true_error_percent(bench, motion, law, force_n) < 11


def test_a_coil_with_no_lag_is_stable():
    model = spencer_1997()
    twin = bench_of(replace(model, parameters={**model.parameters, "rise_time": 0, "fall_time": 0}))
    bench, motion, law = replace(SPENCER, damper=twin.damper), MOTIONS["sine"], LAWS["9 v"]
    tracker = tracker_for(bench, from_sweep(swept(bench, motion), 2.25), law)
    _, force_n, _ = controlled(started(bench, motion), tracker, 1500)
    assert true_error_percent(bench, motion, law, force_n) < 8


def test_a_damper_with_more_rebound_and_a_gas_force_is_tracked_as_a_plain_one_is():
    model = spencer_1997()
    parameters = {**model.parameters, "rebound_ratio": 2.5, "fall_time": 0.02}
    twin = bench_of(replace(model, parameters=parameters, force_offset_n=-300))
    bench, motion, law = replace(SPENCER, damper=twin.damper), MOTIONS["noise"], LAWS["9 v"]
    tracker = tracker_for(bench, from_sweep(swept(bench, motion), 2.25), law)
    _, force_n, _ = controlled(started(bench, motion), tracker, 2500)
    assert true_error_percent(bench, motion, law, force_n) < 12


def test_a_triangles_corners_do_not_spoil_the_model():
    assert from_sweep(swept(SPENCER, signals.triangle(8, 2)), 2.25).error_percent < 10


@pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
def test_at_rest_the_coil_is_off(law):
    rig, tracker = (
        started(SPENCER, MOTIONS["sine"]),
        tracker_for(SPENCER, spencer_tracker_model(), law),
    )
    assert controlled(rig, tracker, 250)[2].mean() > 0.3
    rig.move(signals.constant(3))
    assert not controlled(rig, tracker, 750)[2][250:].any()


def test_the_mean_power_never_passes_its_limit():
    tracker = tracker_for(
        SPENCER, spencer_tracker_model(), Law(friction_n=3000), max_power_percent=20
    )
    *_, drive = controlled(started(SPENCER, MOTIONS["noise"]), tracker, 750)
    mean_power = np.cumsum((drive / 2.25) ** 2) / np.arange(1, 751)
    assert 0.19 < mean_power[-1] <= mean_power.max() <= 0.2001


@pytest.mark.parametrize("strength", [0, -1])
def test_a_load_cell_that_is_dead_or_reversed_ends_control_within_two_seconds(strength):
    rig = started(SPENCER, MOTIONS["sine"])
    rig.actuator.strength = strength
    with pytest.raises(RunError, match="diverged"):
        controlled(rig, tracker_for(SPENCER, spencer_tracker_model(), LAWS["9 v"]), 1000)


def test_a_sweep_that_cannot_be_trusted_is_refused():
    sweep = swept(SPENCER, MOTIONS["sine"])
    noise_n = np.random.default_rng(0).normal(0, 500, len(sweep))
    unpowered_n = passive_run(SPENCER, MOTIONS["sine"], 0, len(sweep))[1]
    for force_n, cause in [
        (-sweep.force_n, "wrong sign"),
        (sweep.force_n + noise_n, "misses the sweep"),
        (unpowered_n, "coil hardly changed"),
    ]:
        with pytest.raises(InputError, match=cause):
            from_sweep(replace(sweep, force_n=force_n), 2.25)


def test_a_model_whose_force_helps_the_motion_is_refused():
    forces = {"damping": -2.0, "damping_gain": -5.0, "friction_2": -90.0, "friction_2_gain": -900.0}
    shape = PhysicalConstants.for_motion(6).as_parameters()
    zeros = dict.fromkeys(COEFFICIENTS, 0.0)
    model = DamperModel(name="physical", parameters=zeros | forces | shape, drive_unit="V")
    seen = Rig(SPENCER, MOTIONS["sine"]).trial()
    with pytest.raises(InputError, match="Check the signs"):
        from_model(model, seen, 1.0, motion_of(seen))
