"""The estimators on measured dampers. The expected figures come with the data."""

import functools

import numpy as np
import pytest

from mrdamper.analysis.identification.tuning import tune_physical
from mrdamper.estimators.learnt_model import model_from_state, model_from_theta
from mrdamper.estimators.offline import run_estimators
from mrdamper.estimators.settings import METHODS, EstimatorSettings
from mrdamper.io.read import read_record
from mrdamper.scores import Score, rmse
from tests.estimators.motions import digitised
from tests.reference_scores import REFERENCE


@functools.cache
def clean(data, name):
    return read_record(data / "clean" / f"{name}.csv")


@functools.cache
def tuned_on_first_half(data, name):
    record = clean(data, name)
    return tune_physical(record.cut(0, len(record) // 2))


def one_step_n(record, run):
    return np.array([rmse(run.predicted_n[it][103:], record.force_n[103:]) for it in METHODS])


@pytest.mark.parametrize("name", REFERENCE)
@pytest.mark.parametrize("bits", [16, 24])
def test_fixed_point_reaches_the_reference_figures(data, name, bits):
    record, front = digitised(clean(data, name), bits, fill=0.8)
    rls, lms, projection = one_step_n(record, run_estimators(record, None, "fixed", front))
    assert rls < 1.03 * REFERENCE[name].rls_n
    assert max(lms, projection) < REFERENCE[name].persistence_n


@pytest.mark.parametrize("name", REFERENCE)
@pytest.mark.parametrize("regressor", ["paper", "physical"])
@pytest.mark.parametrize(("bits", "fill"), [(24, 0.5), (16, 0.9), (12, 0.9), (16, 0.02)])
def test_fixed_point_is_within_one_percent_of_float(data, name, regressor, bits, fill):
    record, front = digitised(clean(data, name), bits, fill)
    settings = tuned_on_first_half(data, name) if regressor == "physical" else EstimatorSettings()
    fixed, twin = (run_estimators(record, settings, it, front, 1) for it in ("fixed", "float"))
    assert one_step_n(record, fixed) == pytest.approx(one_step_n(record, twin), rel=0.01)
    assert fixed.saturations == 0


def test_the_physical_regressor_runs_free_through_unseen_halves(data):
    errors = {}
    for name in REFERENCE:
        record = clean(data, name)
        half = len(record) // 2
        training = record.cut(0, half)
        run = run_estimators(training, tuned_on_first_half(data, name), "fixed", history_points=1)
        model = model_from_theta(run.theta["rls"], run.regressor, training)
        errors[name] = Score.of(model.simulate(record)[half:], record.force_n[half:]).error_percent
    assert errors["dyke-random"] < 15
    assert np.mean(np.log([*errors.values()])) < np.mean(
        np.log([it.series for it in REFERENCE.values()])
    )


@pytest.mark.parametrize("name", [name for name in REFERENCE if name.startswith("utfsm")])
@pytest.mark.parametrize("tuned", [True, False])
def test_a_model_saved_at_rest_is_as_good_as_one_saved_in_motion(data, name, tuned):
    record = clean(data, name)
    settings = tuned_on_first_half(data, name) if tuned else EstimatorSettings(regressor="physical")
    _, front = digitised(record, 24, 0.5)
    swing = np.abs(record.displacement_mm - np.median(record.displacement_mm))
    dying_away = int(np.flatnonzero(swing > 0.8 * swing.max())[-1])

    def error_when_saved_at(sample):
        state = run_estimators(record.cut(0, sample), settings, "fixed", front, 1).state
        model = model_from_state(state, settings, front, record.drive_unit)
        assert not model.needs_drive
        return Score.of(model.simulate(record), record.force_n).error_percent

    assert error_when_saved_at(len(record)) <= 1.1 * error_when_saved_at(dying_away) < 15
