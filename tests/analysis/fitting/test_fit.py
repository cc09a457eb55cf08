"""Fits to simulated dampers, whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from mrdamper import BoucWenConstants, DamperModel, InputError, Record, fit, predict
from tests.analysis.bayes.simulated import BOUC_WEN, DAHL, simulated
from tests.models import reference
from tests.models.reference import TABLE_2, sine, switching

DRIVEN = DAHL | {"yield_force": 100.0, "yield_force_gain": 900.0}


def by_name(found):
    return {estimate.name: estimate for estimate in found.parameters}


@pytest.fixture(scope="module")
def papers_damper():
    """Its force comes from the published equations on the exact sine, and not from our model."""
    record, omega = sine(0.25, 12, 2), 24 * np.pi
    motion = (lambda t: 0.25 * np.sin(omega * t), lambda t: 0.25 * omega * np.cos(omega * t))
    return replace(record, force_n=reference.bouc_wen(record.time_s, *motion, **TABLE_2))


@pytest.mark.parametrize("pole", [0, pytest.param(0.8, marks=pytest.mark.soak)])
@pytest.mark.slow
def test_the_truth_is_within_two_standard_errors_85_times_in_100(papers_damper, pole):
    truth = BoucWenConstants(**TABLE_2).to_model().parameters
    held = dict.fromkeys(("stiffness", "damping", "yield_force", "rho", "sigma", "n"), 0)
    for seed in range(100):
        white = np.random.default_rng(seed).standard_normal(len(papers_damper))
        noise_n = lfilter([0.05 * np.sqrt(1 - pole**2)], [1, -pole], white)
        noisy = replace(papers_damper, force_n=papers_damper.force_n + noise_n)
        found = by_name(fit(noisy, "bouc-wen"))
        for name in held:
            allowed = 2 * found[name].standard_error + 0.005 * truth[name]
            held[name] += abs(found[name].value - truth[name]) <= allowed
    assert min(held.values()) >= 85, held


def test_the_same_record_gives_the_same_model():
    record = simulated("bouc-wen", BOUC_WEN, 0)
    assert fit(record, "bouc-wen").model == fit(record, "bouc-wen").model


def test_the_coils_two_lags_and_its_law_are_found():
    coil = {"full_drive": 2.25, "rise_time": 0.006, "fall_time": 0.02, "drive_exponent": 1.7}
    truth = DamperModel(name="dahl", parameters=DRIVEN | coil, drive_unit="V")
    levels = np.random.default_rng(0).uniform(0, 2.25, 50).repeat(40)
    motion = replace(switching(4), drive=levels * 2.25 / levels.max())
    found = fit(replace(motion, force_n=truth.simulate(motion)), "dahl")
    for name, value in (DRIVEN | coil).items():
        assert found.model.parameters[name] == pytest.approx(value, rel=0.02)


def test_records_at_two_drives_predict_one_between_them():
    low, middle, high = (
        simulated("dahl", DRIVEN, 0, noise_n=5, drive_a=drive_a) for drive_a in (0.0, 0.4, 1.0)
    )
    found = fit([low, high], "dahl")
    assert predict(found.model, middle).rmse_n == pytest.approx(5, rel=0.2)
    assert found.model.fitted_range.drive == (0, 1)


def test_auto_takes_the_simplest_model_that_explains_the_record():
    found = fit(simulated("dahl", DAHL, 0, poles=(0,)))
    assert found.model.name == "dahl"
    assert found.validation_error_percent["bingham"] > 2 * found.validation_error_percent["dahl"]


@pytest.mark.parametrize("rests", [(5000, 0), (0, 5000)], ids=["before", "after"])
def test_auto_validates_on_motion_however_long_the_rig_rests(rests):
    moving = sine(6, 1.25, 3.2, rate_hz=250)
    x_mm = np.pad(moving.displacement_mm * np.hanning(len(moving)), rests)
    motion = replace(moving, displacement_mm=x_mm, force_n=0 * x_mm)
    noise_n = 5 * np.random.default_rng(0).standard_normal(len(motion))
    force_n = DamperModel(name="dahl", parameters=DAHL).simulate(motion) + noise_n
    found = fit(replace(motion, force_n=force_n))
    assert found.model.name == "dahl"
    noise_percent = 100 * 5 / force_n.std()
    assert found.validation_error_percent["dahl"] == pytest.approx(noise_percent, rel=0.25)


def test_nothing_is_learnt_or_chosen_from_the_held_out_part():
    record = simulated("dahl", DAHL, 1)
    faulty = replace(record, force_n=record.force_n * np.where(record.time_s < 3, 1, 3))
    first, second = (fit(each, holdout=0.5) for each in (record, faulty))
    assert first.model.parameters == second.model.parameters
    assert first.trusted
    assert not second.trusted
    assert "misses the held-out part" in " ".join(second.warnings)


def test_fixed_and_bounded_parameters_say_so():
    record = simulated("bouc-wen", BOUC_WEN, 0)
    found = fit(record, "bouc-wen", fixed={"n": 2}, bounds={"damping": (2.5, 9)})
    estimates = by_name(found)
    assert (estimates["n"].value, estimates["n"].status) == (2, "fixed")
    assert estimates["damping"].value == pytest.approx(2.5)
    assert estimates["damping"].status == "at bound"
    assert "At a bound: damping" in " ".join(found.warnings)


def test_a_damper_that_never_yields_leaves_its_sharpness_open():
    found = fit(simulated("dahl", DAHL | {"rho": 0.01}, 4), "dahl")
    assert by_name(found)["damping"].status == "determined"
    assert by_name(found)["rho"].status != "determined"


def test_blocks_that_differ_with_no_drive_to_explain_it():
    weak, strong = (simulated("dahl", DAHL | {"yield_force": it}, 0) for it in (300, 900))
    found = fit([weak, strong], "dahl")
    assert not found.trusted
    assert "--drive-level" in " ".join(found.warnings)


def test_volts_and_amperes_are_not_mixed():
    amperes = simulated("dahl", DRIVEN, 0, drive_a=1.0)
    with pytest.raises(InputError, match=r"volts .* amperes"):
        fit([amperes, replace(amperes, drive_unit="V")], "dahl")


@pytest.mark.parametrize(
    ("samples", "stroke_mm", "swing_n", "message"),
    [(500, 1, 0, "force is constant"), (500, 0, 1, "standstill"), (10, 1, 1, "Too few samples")],
)
@pytest.mark.parametrize("model", ["bouc-wen", "auto"])
def test_a_record_that_can_teach_nothing_is_refused(model, samples, stroke_mm, swing_n, message):
    phase = np.arange(samples) / 10
    record = Record(
        rate_hz=500, displacement_mm=stroke_mm * np.sin(phase), force_n=7 + swing_n * np.cos(phase)
    )
    with pytest.raises(InputError, match=message):
        fit(record, model)
