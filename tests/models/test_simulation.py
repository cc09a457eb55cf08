"""Each model's compiled step, against its differential equations solved by Radau."""

from dataclasses import astuple, replace

import numpy as np
import pytest

from mrdamper import BoucWenConstants, DamperModel
from mrdamper.models.published import spencer_1997
from mrdamper.models.registry import all_models
from tests.models import reference
from tests.models.reference import TABLE_2, sine, switching


def assert_agrees(found_n, expected_n):
    """The first sample has no past, so its force is a convention."""
    assert np.abs(found_n - expected_n)[1:].max() < 0.005 * np.abs(expected_n).max()


@pytest.mark.parametrize(
    "changed",
    [{}, {"n": 1.0}, {"n": 3.5, "beta": -5.0}, {"a": 301, "beta": 3.63, "gamma": 3.63}],
    ids=str,
)
@pytest.mark.parametrize("record", [sine(0.25, 12, 0.3), switching(0.3)], ids=["sine", "random"])
@pytest.mark.slow
def test_bouc_wen(record, changed):
    constants = TABLE_2 | changed
    expected_n = reference.bouc_wen(record.time_s, *reference.interpolated(record), **constants)
    assert_agrees(BoucWenConstants(**constants).to_model().simulate(record), expected_n)


def test_dahl():
    record = switching(0.3)
    dahl = {"yield_force": 500, "damping": 2, "stiffness": 3, "rho": 4}
    expected_n = reference.bouc_wen(
        record.time_s, *reference.interpolated(record), 3, 2, 500, beta=0, gamma=4, n=1, a=4
    )
    assert_agrees(DamperModel(name="dahl", parameters=dahl).simulate(record), expected_n)


@pytest.mark.parametrize(
    "record", [sine(15, 2.5, 0.5, volts=2.25), switching(0.4)], ids=["sine", "random"]
)
def test_spencer_with_its_stiff_published_constants(record):
    assert_agrees(spencer_1997().simulate(record), reference.spencer_1997(record))


@pytest.mark.parametrize(
    ("name", "parameters"), [("series", reference.SERIES), ("series-plus", reference.SERIES_PLUS)]
)
@pytest.mark.slow
def test_the_series_models(name, parameters):
    record, model = switching(0.3), {"parameters": parameters, "drive_unit": "V"}
    assert_agrees(DamperModel(name=name, **model).simulate(record), reference.series(record, model))


@pytest.mark.parametrize(
    ("name", "more", "yielded"),
    [("bingham", {}, np.sign), ("tanh", {"yield_velocity": 20}, lambda v: np.tanh(v / 20))],
)
def test_the_models_with_no_state(name, more, yielded):
    record = sine(5, 2.1, 1, volts=1.5)
    x, v = record.displacement_mm, record.velocity_mm_s
    parameters = {"yield_force": 100, "yield_force_gain": 400, "damping": 2, "stiffness": 3}
    model = DamperModel(name=name, parameters=parameters | more, drive_unit="V")
    assert model.simulate(record) == pytest.approx(700 * yielded(v) + 2 * v + 3 * x)


@pytest.mark.parametrize(("volts", "energy_j"), [(0, 26.766), (2.25, 88.743)])
def test_spencers_damper_takes_the_known_energy_in_a_settled_cycle(volts, energy_j):
    record = sine(15, 2.5, 2.1, volts=volts)
    cycle = slice(800, 1000)
    velocity_m_s = 0.015 * 5 * np.pi * np.cos(5 * np.pi * record.time_s[cycle])
    power_w = spencer_1997().simulate(record)[cycle] * velocity_m_s
    assert power_w.sum() / 500 == pytest.approx(energy_j, rel=1e-3)


def test_the_papers_damper_has_its_known_peak():
    force_n = BoucWenConstants(**TABLE_2).to_model().simulate(sine(0.25, 12, 4))
    assert force_n[500:-1].max() == pytest.approx(4.528, abs=0.005)


def test_the_seven_constants_come_back():
    constants = BoucWenConstants(**TABLE_2)
    again = BoucWenConstants.from_model(constants.to_model(), a=constants.a)
    assert astuple(again) == pytest.approx(astuple(constants))


@pytest.mark.parametrize("name", all_models())
def test_any_allowed_parameters_at_any_rate_give_finite_forces(name):
    random = np.random.default_rng(0)

    def anywhere(parameter):
        value = random.choice([0, 1, 1, 1, -1]) * 10 ** random.uniform(-6, 6)
        return float(np.clip(value, *parameter.limits))

    for _ in range(150):
        parameters = {it.name: anywhere(it) for it in all_models()[name].parameters}
        parameters["full_drive"] = 2.25  # a drive far beyond it would truly overflow
        record = replace(switching(0.2), rate_hz=10 ** random.uniform(0, 5))
        force_n = DamperModel(name=name, parameters=parameters, drive_unit="V").simulate(record)
        assert np.isfinite(force_n).all(), parameters
