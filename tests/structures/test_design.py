"""The laws that system files ask for."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, signal

from mrdamper.control.law import Law
from mrdamper.errors import InputError
from mrdamper.structures.dynamics.plant import Plant
from mrdamper.structures.laws.design import design_laws
from mrdamper.structures.simulation.simulate import simulate_system
from mrdamper.structures.system.description import THREE_STOREY, load_structure
from mrdamper.structures.system.excitation import loading_of
from tests.cases import dyke_frame
from tests.needs import ROOT

FRAME = load_structure(THREE_STOREY)
CAR = load_structure(ROOT / "examples" / "quarter-car.toml")
CAR = replace(CAR, law={"skyhook": {"damping_n_s_m": 2500}})


def passive_run(structure, seconds):
    plant = Plant(structure, loading_of(structure), 5e-4)
    history = plant.run(np.full(round(seconds / 5e-4), 0.5))
    return replace(history, rows=history.rows[3::4])


def wanted_n(law, history):
    """The law's equation, by scipy."""
    readings = np.column_stack([history.stroke_mm[:, 0], history.force_n[:, 0]])
    c = law.outputs[None]
    system = (law.transition, law.inputs, c @ law.transition, c @ law.inputs, 1)
    return signal.dlsim(system, readings)[1][:, 0] + law.stiffness_n_mm * readings[:, 0]


def regulator_n(mass, damping, stiffness, history, force_weight):
    """The force that minimises the roof's acceleration, from the true state."""
    size = len(mass)
    lower = -np.linalg.solve(mass, np.hstack([stiffness, damping]))
    a = np.vstack([np.eye(size, 2 * size, size), lower])
    b = -np.eye(2 * size, 1, -size) / mass[0, 0]
    cost = linalg.solve_continuous_are(a, b, np.outer(lower[-1], lower[-1]), [[force_weight]])
    states = np.hstack([history.displacement_m, history.velocity_m_s])
    return -(states @ cost @ b)[:, 0] / force_weight


def test_clipped_optimal_finds_the_regulators_force_from_stroke_and_force_alone():
    history = passive_run(FRAME, 3)
    matrices = dyke_frame.MASS, dyke_frame.DAMPING, dyke_frame.STIFFNESS
    expected = regulator_n(*matrices, history, 1e-5)
    table = {"acceleration_weights": {"floor 3": 1}, "force_weight": 1e-5}
    (law,) = design_laws(replace(FRAME, law={"clipped_optimal": table}))
    assert np.std(wanted_n(law, history) - expected) < 0.1 * np.std(expected)


def test_a_tall_buildings_law_is_cut_to_what_the_board_runs(tmp_path):
    (tmp_path / "tall.toml").write_text(f"""
        ground = "x"
        shear.masses_kg = {[100] * 10}
        shear.stiffnesses_n_m = {[7e5] * 10}
        shear.dashpots_n_s_m = {[700] * 10}
        dampers.main = {{ between = ["ground", 1], model = "spencer-1997" }}
        law.clipped_optimal = {{ acceleration_weights."floor 10" = 1, force_weight = 1e-5 }}
    """)
    tall = load_structure(tmp_path / "tall.toml")
    (law,), history = design_laws(tall), passive_run(tall, 6)
    matrices = (each.toarray() for each in (tall.mass, tall.dashpots, tall.stiffness))
    expected = regulator_n(*matrices, history, 1e-5)
    assert len(law.outputs) == 8
    assert np.std(wanted_n(law, history) - expected) < 0.15 * np.std(expected)


@pytest.mark.parametrize("sign", [1, -1], ids=["wheel to body", "body to wheel"])
def test_skyhook_asks_for_a_dashpot_on_the_bodys_own_velocity(sign):
    (strut,) = CAR.dampers
    car = replace(CAR, dampers=(replace(strut, stroke=sign * strut.stroke, count=2),))
    history = passive_run(car, 5)
    time_s = 0.002 * np.arange(len(history.rows))
    leaky = signal.lsim(([1], [1, 0.2 * np.pi]), history.acceleration_m_s2[:, 1], time_s)[1]
    on_the_body_n = 2 * sign * 0.5 * wanted_n(design_laws(car)[0], history)
    expected = CAR.law["skyhook"]["damping_n_s_m"] * leaky
    assert on_the_body_n == pytest.approx(expected, abs=0.01 * np.abs(expected).max())


def test_a_spring_may_be_negative_up_to_the_structures_own_stiffness():
    limit_n_m = 1 / float(np.linalg.inv(dyke_frame.STIFFNESS)[0, 0])
    (law,) = design_laws(replace(FRAME, law={"stiffness_n_m": -0.99 * limit_n_m, "friction_n": 20}))
    assert law.describe() == f"stiffness {-0.99e-3 * limit_n_m:.4g} N/mm, friction 20 N"
    with pytest.raises(InputError, match=r"unstable.*a drift"):
        design_laws(replace(FRAME, law={"stiffness_n_m": -1.01 * limit_n_m}))


@pytest.mark.parametrize(
    ("law", "message"),
    [
        ({"damping_n_s_m": -2000}, r"unstable.*a vibration at [\d.]+ Hz"),
        ({"friction_n": -5}, "unstable"),
        ({"skyhook": {"damping_n_s_m": 100}}, r"Use \[law.clipped_optimal\]"),
        ({"clipped_optimal": {"force_weight": 1}}, "weighs nothing"),
        ({"clipped_optimal": {"force_weight": 0}}, "force_weight"),
        (
            {"clipped_optimal": {"force_weight": 1, "acceleration_weights": {"roof": 1}}},
            "no point 'roof'. Choose from: floor 1",
        ),
        ({"damping_n_s_mm": 9}, "Did you mean damping_n_s_m"),
        ({"least_drive": "3V"}, "takes from 0 to 2.25 V"),
        ({"least_drive": "1A"}, "least_drive is in A"),
        ({"clipped_optimal": {"tyre": 1}}, "quarter_car"),
        (None, r"has no \[law\]"),
    ],
)
def test_a_law_that_cannot_work_is_refused(law, message):
    with pytest.raises(InputError, match=message):
        design_laws(replace(FRAME, law=law))


def test_a_law_survives_its_dictionary():
    for law in (design_laws(FRAME)[0], Law(damping_n_s_mm=9)):
        assert Law(**law.as_dict()).as_dict() == law.as_dict()
    with pytest.raises(InputError, match="unstable"):
        Law(transition=[[1.01]], inputs=[[1, 0]], outputs=[1])


@pytest.mark.parametrize("storeys", [1, 3], ids=["one damper", "three dampers"])
def test_a_full_size_buildings_law_is_stable_and_lowers_its_acceleration(tmp_path, storeys):
    """Cut to eight states as it stands, this law would be unstable."""
    ends = ['"ground"', 1, 2, 3]
    (tmp_path / "tall.toml").write_text(
        f"""
        ground = "x"
        damping = 0.02
        motion.seconds = 6
        shear = {{ masses_kg = {[3e5] * 10}, stiffnesses_n_m = {[5e8] * 10} }}
        law.clipped_optimal = {{ acceleration_weights."floor 10" = 1, force_weight = 1e-8 }}
        """
        + "".join(
            f"dampers.{n} = {{ between = [{ends[n]}, {n + 1}], "
            'model = "spencer-1997", count = 2000 }\n'
            for n in range(storeys)
        )
    )
    cases = simulate_system(tmp_path / "tall.toml", step_s=1e-3).cases
    off, controlled = (
        cases[name].measures["rms_acceleration_m_s2"] for name in ("off", "controlled")
    )
    assert controlled[-1] < off[-1]


def test_groundhook_asks_for_a_dashpot_on_the_wheels_own_velocity():
    car = replace(CAR, law={"groundhook": {"damping_n_s_m": 1000}})
    history, (law,) = passive_run(car, 5), design_laws(car)
    on_the_wheel_n = 0.5 * (
        wanted_n(law, history) + law.damping_n_s_mm * history.velocity_mm_s[:, 0]
    )
    body_m_s2 = history.acceleration_m_s2[:, 1]
    body_m_s = signal.lsim(([1], [1, 0.2 * np.pi]), body_m_s2, 0.002 * np.arange(2500))[1]
    wheel_m_s = body_m_s - np.diff(history.velocity_m_s)[:, 0]
    assert np.std(on_the_wheel_n + 1000 * wheel_m_s) < 0.03 * np.std(1000 * wheel_m_s)


def test_sh_add_clipped_is_the_switching_rule_of_savaresi_and_spelta():
    car = replace(CAR, law={"sh_add": {"crossover_hz": 2, "share": 0.99}})
    history, (law,) = passive_run(car, 5), design_laws(car)
    rate, a = history.velocity_mm_s[:, 0], history.acceleration_m_s2[:, 1]
    v = signal.lsim(([1], [1, 0.2 * np.pi]), a, 0.002 * np.arange(len(a)))[1]
    is_hard = np.where(a**2 <= (4 * np.pi * v) ** 2, v * rate > 0, a * rate > 0)
    short_n = wanted_n(law, history) + law.damping_n_s_mm * rate - history.force_n[:, 0]
    assert np.mean((short_n * rate > 0) == is_hard) > 0.98


@pytest.mark.parametrize(
    ("structure", "other", "weight", "measure"),
    [(FRAME, "acceleration", "drift", "rms_stroke_mm"), (CAR, "comfort", "tyre", "rms_tyre_load")],
)
def test_a_weight_lowers_what_it_weighs(structure, other, weight, measure):
    motion = loading_of(structure)
    motion = replace(
        motion, acceleration_m_s2=motion.acceleration_m_s2[: round(3 * motion.rate_hz)]
    )
    found = []
    for value in (0, 3):
        law = {"clipped_optimal": {other: 1, weight: value, "force": 3}}
        found.append(simulate_system(replace(structure, law=law), motion).cases["controlled"])
    assert found[1].measures[measure] < 0.9 * found[0].measures[measure]
