"""The physical regressor's terms, quantities and saved model, on dampers whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from mrdamper import InputError
from mrdamper.analysis.identification.tuning import tune_physical
from mrdamper.analysis.inverse import drive_for_force
from mrdamper.estimators import patches
from mrdamper.estimators.choice import regressor_for
from mrdamper.estimators.fixed_point import new_state, replay
from mrdamper.estimators.front_end import Axis
from mrdamper.estimators.learnt_model import model_from_state
from mrdamper.estimators.offline import run_estimators
from mrdamper.estimators.physical_constants import PhysicalConstants
from mrdamper.estimators.physical_terms import term_chunks
from mrdamper.estimators.quantities import live_quantities, quantities_of
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.models.damper import DamperModel, FittedRange
from mrdamper.models.model_file import load_model, save_model
from mrdamper.scores import Score
from mrdamper_core import state as at
from tests.estimators import motions
from tests.estimators.motions import DAMPING_N_S_MM, GAS_N, RATE_HZ, STIFFNESS_N_MM, YIELD_N

UNTUNED = EstimatorSettings(regressor="physical")
TRUTH = {
    "yield_force": YIELD_N,
    "damping": DAMPING_N_S_MM,
    "stiffness": STIFFNESS_N_MM,
    "force_offset": GAS_N,
}


def sine(duration_s):
    return 8 * np.sin(2 * np.pi * 2.5 * motions.seconds(duration_s))


def state_after(record, settings=UNTUNED, front=None):
    front = front or motions.converters(drive=record.drive is not None)
    return run_estimators(record, settings, "fixed", front, 1).state, settings, front


def quantities_after(record, settings=UNTUNED):
    return {it.name: it for it in live_quantities(*state_after(record, settings), "V")}


def driven_run(seed, duration_s=8):
    """The yield force is 200 N, and 150 N more for each volt."""
    x_mm = motions.random_motion(duration_s, seed)
    levels_v = np.random.default_rng(seed).uniform(0, 2, len(x_mm))
    drive_v = np.repeat(levels_v, 40)[: len(x_mm)]
    return motions.measured(x_mm, motions.bouc_wen(x_mm, 200 + 150 * drive_v), drive_v, seed)


@pytest.mark.parametrize(("exponent", "saturation"), [(1, 0), (0.4, 0), (3, 2.5)])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_boards_terms_are_the_models(exponent, saturation, sign):
    record = driven_run(0, duration_s=1)
    constants = replace(
        PhysicalConstants.for_motion(8),
        full_drive=2,
        drive_exponent=exponent,
        drive_saturation=saturation,
    )
    settings = EstimatorSettings(regressor="physical", physical=constants)
    front = motions.converters(drive=True)
    front = replace(front, displacement=Axis(sign * front.displacement.per_count))
    regressor, state, rows = regressor_for(settings, front), new_state(), []
    patches.apply(patches.configure(settings, front), state)
    for x_mm, drive_v in zip(record.displacement_mm, record.drive, strict=True):
        counts = front.displacement.whole_counts(x_mm), 0, front.drive.whole_counts(drive_v)
        replay(state, np.array([counts], dtype=np.int32))
        rows.append(state[at.RAW : at.RAW + 15] * regressor.units_per_raw)
    [(_, expected)] = term_chunks(record, regressor.constants)
    assert (np.abs(rows[2:] - expected[1:-1]) < 0.004 * np.abs(expected).max(axis=0)).all()


@pytest.mark.parametrize(("tuned", "tolerance"), [(True, 0.02), (False, 0.12)])
@pytest.mark.parametrize("motion", [sine, motions.random_motion])
def test_quantities_are_those_of_the_bouc_wen_damper(motion, tuned, tolerance):
    x_mm = motion(6)
    record = motions.measured(x_mm, motions.bouc_wen(x_mm))
    found = quantities_after(record, tune_physical(record) if tuned else UNTUNED)
    effect_n = {"yield_force": 1, "damping": 100, "stiffness": 5, "force_offset": 1}
    for name, truth in TRUTH.items():
        assert found[name].determined
        assert abs(found[name].value - truth) * effect_n[name] < tolerance * YIELD_N


def test_the_cycle_is_the_sine_that_was_run():
    found = quantities_after(motions.measured(sine(6), motions.bouc_wen(sine(6))))
    assert found["cycle_amplitude"].value == pytest.approx(8, rel=0.01)
    assert found["cycle_frequency"].value == pytest.approx(2.5, rel=0.01)


@pytest.mark.parametrize("motion", [sine, motions.random_motion])
def test_a_doubled_yield_force_shows_within_a_second(motion):
    x_mm = motion(6)
    doubling = 5 * RATE_HZ
    yield_n = YIELD_N * np.where(np.arange(len(x_mm)) < doubling, 1, 2)
    record = motions.measured(x_mm, motions.bouc_wen(x_mm, yield_n))
    before, after = (
        quantities_after(it)["yield_force"] for it in (record.cut(0, doubling), record)
    )
    assert after.value == pytest.approx(2 * before.value, rel=0.1)


def test_the_standard_error_is_the_scatter_between_runs():
    model = model_from_state(*state_after(motions.ordinary_run(4)), None)
    exact = motions.measured(sine(4), np.zeros(4 * RATE_HZ))
    found = []
    for seed in range(40):
        noise_n = 20 * np.random.default_rng(seed).standard_normal(len(exact))
        found.append(quantities_after(replace(exact, force_n=model.simulate(exact) + noise_n)))
    for name in TRUTH:
        scatter = np.std([it[name].value for it in found])
        assert 0.6 < np.mean([it[name].standard_error for it in found]) / scatter < 1.6


def test_nothing_is_determined_at_rest():
    moving = motions.ordinary_run(3)
    x_mm, force_n = motions.disturbance("noisy standstill", 3)
    before = quantities_after(motions.measured(x_mm, force_n))
    after = quantities_after(motions.interrupted(moving, len(moving), x_mm, force_n))
    assert all(np.isnan(it.value) and not it.determined for it in before.values())
    assert not any(after[name].determined for name in TRUTH)


def test_the_drives_effect_is_determined_only_if_the_drive_varies():
    varied = driven_run(1)
    gain = quantities_after(varied, tune_physical(varied))["yield_force_gain"]
    assert (gain.value, gain.unit, gain.determined) == (pytest.approx(150, rel=0.1), "N/V", True)
    steady = replace(motions.ordinary_run(4), drive=np.full(4 * RATE_HZ, 1.5))
    found = quantities_after(steady)
    assert found["yield_force"].determined
    assert not found["yield_force_gain"].determined


def test_a_batch_theta_gives_quantities_too():
    record = motions.ordinary_run(6)
    regressor = regressor_for(tune_physical(record), motions.converters())
    [(_, terms)] = term_chunks(record, regressor.constants)
    theta = np.linalg.lstsq(terms, record.force_n)[0]
    found = {it.name: it for it in quantities_of(theta, regressor, record)}
    assert found["yield_force"].value == pytest.approx(YIELD_N, rel=0.1)
    assert found["force_offset"].value == pytest.approx(GAS_N, abs=2)
    assert found["yield_force"].determined


def test_the_saved_model_predicts_and_inverts_a_fresh_run(tmp_path):
    training, fresh = driven_run(1), driven_run(2)
    front = motions.converters(drive=True)
    front = replace(front, force=Axis(-front.force.per_count, zero_counts=1234.5))
    settings = replace(tune_physical(training), displacement_offset_mm=1.5, force_offset_n=-40)
    save_model(model_from_state(*state_after(training, settings, front), "V"), tmp_path / "m.json")
    model = load_model(tmp_path / "m.json")
    assert not model.warnings
    assert Score.of(model.simulate(fresh), fresh.force_n).error_percent < 5
    seen = FittedRange.of([training], model.reference_position_mm)
    for name in ("position_mm", "velocity_mm_s", "force_n", "drive"):
        assert getattr(model.fitted_range, name) == pytest.approx(getattr(seen, name), 0.02, 0.05)
    flowing = np.abs(fresh.velocity_mm_s) > 60
    command = drive_for_force(model, fresh, fresh.force_n)
    assert np.median(np.abs(command.drive - fresh.drive)[flowing]) < 0.1


def test_the_long_memory_is_least_squares_even_as_the_motion_grows():
    x_mm = motions.random_motion(8) * np.geomspace(0.05, 2, 8 * RATE_HZ)
    record = motions.measured(x_mm, motions.bouc_wen(x_mm))
    model = model_from_state(*state_after(record), None)
    [(_, terms)] = term_chunks(record, regressor_for(UNTUNED, motions.converters()).constants)
    best_n = terms @ np.linalg.lstsq(terms, record.force_n)[0]
    assert Score.of(model.simulate(record), best_n).error_percent < 0.5


def test_a_drive_that_the_board_never_saw_is_a_warning():
    x_mm = motions.random_motion(6)
    unexplained = motions.measured(x_mm, motions.bouc_wen(x_mm, np.linspace(0, 1500, len(x_mm))))
    assert "If the drive changed" in model_from_state(*state_after(unexplained), None).warnings[0]


def test_tuning_on_a_model_finds_its_coil():
    coil = {"full_drive": 2.0, "drive_exponent": 1.8, "rise_time": 0.01, "fall_time": 0.04}
    model = DamperModel(
        name="dahl",
        parameters={"yield_force": 100, "damping": 1, "rho": 3, "yield_force_gain": 700} | coil,
        drive_unit="V",
        fitted_range=FittedRange.of([driven_run(0)], 0.0),
    )
    found = tune_physical(model).physical
    assert (found.rise_time_s, found.fall_time_s) == pytest.approx((0.01, 0.04), rel=0.15)
    assert found.drive_exponent == pytest.approx(1.8, rel=0.15)


def test_refusals():
    still = motions.measured(*motions.disturbance("perfect standstill", 1))
    with pytest.raises(InputError, match="Move the damper"):
        model_from_state(*state_after(still), None)
    with pytest.raises(InputError, match="--regressor physical"):
        model_from_state(*state_after(motions.ordinary_run(1), EstimatorSettings()), None)
    with pytest.raises(InputError, match="no motion"):
        tune_physical(replace(still, displacement_mm=np.zeros(len(still))))
