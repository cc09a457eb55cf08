"""A structure with dampers, against scipy's integrators and closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from mrdamper.errors import InputError
from mrdamper.io.channels import AppliedForces, GroundMotion
from mrdamper.models.damper import DamperModel
from mrdamper.models.model_file import save_model
from mrdamper.structures.dynamics.convergence import choose_substeps
from mrdamper.structures.dynamics.plant import Plant, Plants, SteadyRun, Variant
from mrdamper.structures.dynamics.response import structure_response
from mrdamper.structures.system.dampers import dashpot
from mrdamper.structures.system.description import THREE_STOREY, load_structure
from mrdamper.structures.system.excitation import loading_of
from tests.cases import dyke_frame
from tests.structures.test_descriptions import CANTILEVER

FRAME = load_structure(THREE_STOREY)
QUAKE = loading_of(FRAME)
SHORT = replace(QUAKE, acceleration_m_s2=QUAKE.acceleration_m_s2[:200])
SHEAR = """
ground = "x"
[shear]
masses_kg = [100, 80, 60]
stiffnesses_n_m = [5e5, 4e5, 3e5]
dashpots_n_s_m = [120, 50, 30]
"""


@pytest.fixture
def load(tmp_path):
    def written(text, damper=None):
        (tmp_path / "system.toml").write_text(text, encoding="utf-8")
        return load_structure(tmp_path / "system.toml", damper)

    return written


def converged(structure, loading, drives):
    runs = [SteadyRun(np.array(drives))]
    substeps, _, (history,) = choose_substeps(structure, loading, runs, loading.rate_hz)
    return replace(history, rows=history.rows[::substeps])


def by_lsim(mass, damping, stiffness, motion):
    size = len(mass)
    lower = -np.linalg.solve(mass, np.hstack([stiffness, damping]))
    a = np.vstack([np.eye(size, 2 * size, size), lower])
    b = np.repeat([[0.0], [-1.0]], size, axis=0)
    c = np.vstack([np.eye(size, 2 * size), lower])
    outputs = signal.lsim((a, b, c, 0 * b), motion.acceleration_m_s2, motion.time_s)[1]
    return np.hsplit(outputs, 2)


def assert_agree(history, expected, share):
    for found, wanted in zip(
        (history.displacement_m, history.acceleration_m_s2), expected, strict=True
    ):
        assert (np.abs(found - wanted).max(axis=0) <= share * np.abs(wanted).max(axis=0)).all()


@pytest.mark.parametrize("n_s_m", [2e3, 3e4])
def test_a_dashpot_agrees_with_lsim(n_s_m):
    frame = load_structure(THREE_STOREY, dashpot(n_s_m / 1000))
    damping = dyke_frame.DAMPING + np.diag([n_s_m, 0, 0])
    expected = by_lsim(dyke_frame.MASS, damping, dyke_frame.STIFFNESS, QUAKE)
    assert_agree(converged(frame, QUAKE, [0.0]), expected, 0.001)


def test_several_dampers_of_different_models_with_counts_and_levers(load, tmp_path):
    viscous = {"yield_force": 0, "damping": 3, "stiffness": 40, "yield_velocity": 1}
    save_model(DamperModel(name="tanh", parameters=viscous, force_offset_n=70), tmp_path / "m.json")
    building = load(
        SHEAR
        + """
        [dampers]
        low = { between = [1, "ground"], dashpot_n_s_m = 4000, count = 2 }
        across = { between = [1, 3], model = "m.json", lever_ratio = 0.5 }
        """
    )
    drifts = np.eye(3) - np.eye(3, k=-1)
    across = 0.5**2 * np.outer([-1, 0, 1], [-1, 0, 1])
    damping = drifts.T @ np.diag([120 + 8000, 50, 30]) @ drifts + 3000 * across
    stiffness = drifts.T @ np.diag([5e5, 4e5, 3e5]) @ drifts + 40e3 * across
    expected = by_lsim(np.diag([100.0, 80, 60]), damping, stiffness, SHORT)
    history = converged(building, SHORT, [0.0, 0.0])
    assert_agree(history, expected, 0.001)
    stroke_mm = 500 * (expected[0][:, 2] - expected[0][:, 0])
    assert history.stroke_mm[:, 1] == pytest.approx(stroke_mm, abs=1e-3 * stroke_mm.max())


@pytest.mark.parametrize("scale", [1, 1e-3], ids=["as built", "a thousand times lighter"])
def test_spencers_damper_agrees_with_solve_ivp(scale):
    matrices = {key: scale * getattr(FRAME, key) for key in ("mass", "stiffness", "dashpots")}
    expected = dyke_frame.by_solve_ivp(SHORT, 2.25, SHORT.time_s, "LSODA", 1e-8, scale)
    assert_agree(converged(replace(FRAME, **matrices), SHORT, [2.25]), expected, 0.005)


def test_friction_holds_a_light_mass_until_it_is_overcome(load):
    friction = DamperModel(name="bingham", parameters={"yield_force": 10, "damping": 0})
    block = load(
        """
        forces.push = 1
        shear = { masses_kg = 0.1, stiffnesses_n_m = 1e-6 }
        dampers.floor.between = ["ground", 1]
        """,
        friction,
    )
    time_s = np.arange(1001) / 1000
    history = Plant(block, AppliedForces(rate_hz=1000, force_n=20 * time_s), 1e-3).run_steady([0])
    assert history.force_n[5:495, 0] == pytest.approx(20 * time_s[5:495], abs=0.02)
    slid_m = 20 / 0.1 * np.maximum(time_s - 0.5, 0) ** 3 / 6
    assert history.displacement_m[:, 0] == pytest.approx(slid_m, abs=0.001 * slid_m[-1])


def test_a_damper_on_a_brace_with_no_mass_is_a_maxwell_element(load):
    """The brace's flexibility is in none of the modes, and must not be lost with them."""
    braced = load("""
        ground = [1, 1]
        sensors.top = 1
        matrices = { mass = [[100, 0], [0, 0]], stiffness = [[6e5, -2e5], [-2e5, 2e5]] }
        dampers.brace = { between = ["ground", 2], dashpot_n_s_m = 5000 }
    """)
    a = [[0, 1, 0], [-6e3, 0, 2e3], [40, 0, -40]]
    c = [[1, 0, 0], a[1]]
    system = (a, [[0], [-1], [0]], c, [[0], [0]])
    expected = np.hsplit(signal.lsim(system, SHORT.acceleration_m_s2, SHORT.time_s)[1], 2)
    assert_agree(converged(braced, SHORT, [0.0]), expected, 0.005)


def test_a_damper_between_two_nodes_of_a_frame_acts_along_their_line(load):
    text = CANTILEVER.replace('["root"]', '["root", "anchor"]')
    text = text.replace("tip = [2, 0, 0]", "tip = [2, 0, 0], anchor = [2, -3, 4]")
    frame = load(text + '[dampers.stay]\nbetween = ["anchor", "tip"]\ndashpot_n_s_m = 100')
    assert frame.dampers[0].stroke == pytest.approx([0, 0.6, -0.8, 0, 0, 0])


def test_a_damping_matrix_gives_what_the_same_modal_ratios_give(load):
    single = 'ground = "x"\nshear = { masses_kg = 2, stiffnesses_n_m = 800 }\n'
    by_ratio = structure_response(load("damping = 0.05\n" + single), QUAKE)
    by_matrix = structure_response(load("damping_matrix = [[4]]\n" + single), QUAKE)
    assert by_matrix == pytest.approx(by_ratio, abs=1e-9)


def test_the_plant_keeps_its_state_between_calls_and_can_be_shaken_again():
    drive = np.random.default_rng(0).uniform(0, 2.25, 1000)
    whole = Plant(FRAME, SHORT, 1e-3).run(drive).force_n
    plant = Plant(FRAME, SHORT, 1e-3, shaking=False)
    assert not plant.run(np.full(10, drive[0])).rows.any()
    plant.restart_motion()
    pieces = [plant.run(part).force_n for part in np.split(drive, 125)]
    assert np.vstack(pieces) == pytest.approx(whole, abs=0.05)
    assert plant.motion_ended


def test_a_tall_building_whose_damping_couples_its_modes_agrees_with_lsim(load):
    dashpots = np.array([3000.0] * 3 + [20.0] * 13)
    tall = load(f"""
        ground = "x"
        shear = {{ masses_kg = {[100] * 16}, stiffnesses_n_m = {[2e6] * 16}, dashpots_n_s_m = {dashpots.tolist()} }}
        dampers.main = {{ between = [4, 5], dashpot_n_s_m = 5000 }}
    """)  # noqa: E501
    drifts = np.eye(16) - np.eye(16, k=-1)
    damping = drifts.T @ np.diag(dashpots + 5000 * (np.arange(16) == 4)) @ drifts
    expected = by_lsim(100 * np.eye(16), damping, 2e6 * drifts.T @ drifts, SHORT)
    assert_agree(converged(tall, SHORT, [0.0]), expected, 0.002)
    stepped = Plants(tall, SHORT, 1e-3, [Variant()]).system
    assert len(stepped.entries) < 10 * stepped.states


def test_a_lane_gives_what_it_gives_alone():
    random = np.random.default_rng(0)
    variants = [Variant(random.uniform(0.5, 1.5, 3), 0.5 + n / 4, (), n / 8) for n in range(7)]
    drives = random.uniform(0, 2.25, (7, 1))
    together = Plants(FRAME, SHORT, 1e-3, variants).run_steady(drives)
    for history, variant, drive in zip(together, variants, drives, strict=True):
        (alone,) = Plants(FRAME, SHORT, 1e-3, [variant]).run_steady(drive)
        assert history.acceleration_m_s2 == pytest.approx(alone.acceleration_m_s2, abs=1e-7)


def test_what_gives_out_energy_is_refused():
    pushing = DamperModel(
        name="bingham", parameters={"yield_force": 0, "damping": 0, "stiffness": -1e9}
    )
    with pytest.raises(InputError, match="cannot be integrated"):
        converged(load_structure(THREE_STOREY, pushing), SHORT, [0.0])


def test_a_mass_that_friction_holds_still_moves_with_the_ground(load):
    holding = DamperModel(
        name="bingham", parameters={"yield_force": 1e4, "damping": 1, "stiffness": 0}
    )
    mass = load(
        'ground = "x"\nshear = { masses_kg = [100], stiffnesses_n_m = [5e5] }\n'
        'dampers.main = { between = ["ground", 1] }\n',
        holding,
    )
    history = converged(mass, SHORT, [0.0])
    assert history.peaks("force_n") == pytest.approx(
        100 * np.abs(SHORT.acceleration_m_s2).max(), 0.01
    )
    assert history.peaks("stroke_mm") < 1e-3


def test_too_long_a_run_is_refused_at_once():
    day = GroundMotion(rate_hz=0.01, acceleration_m_s2=np.ones(864))
    with pytest.raises(InputError, match="Keep fewer seconds"):
        Plant(FRAME, day, 1e-3)
