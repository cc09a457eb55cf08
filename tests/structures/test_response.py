"""Frequencies and responses, against closed forms, OpenSees and scipy's own simulation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, signal

from mrdamper.errors import InputError
from mrdamper.io.channels import AppliedForces, GroundMotion
from mrdamper.io.ground_motion import read_ground_motion
from mrdamper.structures.dynamics.response import structure_response
from mrdamper.structures.system.description import load_structure
from mrdamper.structures.system.elcentro import el_centro
from mrdamper.structures.system.modes import natural_frequencies_hz
from mrdamper.structures.updating.measurements import simulate_measurements
from mrdamper.structures.updating.reduction import reduce_structure
from tests.cases.structures import TOWER, TWO_STOREYS
from tests.needs import need_opensees

MASS = np.diag([3.0, 2.0, 1.0])
THREE_STOREYS = """
modes = 3
damping = [0.02, 0.05, 0]
{shaking}
shear = {{ masses_kg = [3, 2, 1], stiffnesses_n_m = [9e3, 5e3, 4e6] }}
sensors = {{ top = 3, low = 1 }}
factors.k2 = {{ scales = [2], uniform = [0.5, 1.5] }}
"""


def three_storeys(tmp_path, shaking):
    (path := tmp_path / "three.toml").write_text(THREE_STOREYS.format(shaking=shaking))
    return load_structure(path)


def by_state_space(loads, inputs, carried):
    """The same building with k2 times 1.3. Its third mode is far above the sampling rate."""
    k1, k2, k3 = 9e3, 1.3 * 5e3, 4e6
    stiffness = np.array([[k1 + k2, -k2, 0], [-k2, k2 + k3, -k3], [0, -k3, k3]])
    squares, shapes = linalg.eigh(stiffness, MASS)
    damping = MASS @ shapes @ np.diag(2 * np.sqrt(squares) * [0.02, 0.05, 0]) @ shapes.T @ MASS
    feedback, push = (
        np.linalg.solve(MASS, -np.hstack([stiffness, damping])),
        linalg.inv(MASS) @ loads,
    )
    system = (
        np.vstack([np.eye(3, 6, 3), feedback]),
        np.vstack([0 * push, push]),
        feedback,
        push + carried,
    )
    return signal.lsim(system, inputs, np.arange(len(inputs)) / 50)[1][:, [2, 0]]


def test_ground_motion_is_stepped_exactly(tmp_path):
    ground = np.random.default_rng(0).standard_normal(300)
    found = structure_response(
        three_storeys(tmp_path, 'ground = "x"'),
        GroundMotion(rate_hz=50, acceleration_m_s2=ground),
        [1.3],
    )
    assert found == pytest.approx(by_state_space(-MASS @ np.ones((3, 1)), ground, 1), abs=1e-7)


def test_forces_are_stepped_exactly_and_matched_by_name(tmp_path):
    structure = three_storeys(tmp_path, "forces = { shaker = 3, hammer = 2 }")
    forces = np.random.default_rng(1).standard_normal((300, 2))
    expected = by_state_space(np.eye(3)[:, [2, 1]], forces, 0)
    in_order = AppliedForces(rate_hz=50, force_n=forces)
    swapped = AppliedForces(rate_hz=50, force_n=forces[:, ::-1], names=("Hammer (N)", "shaker"))
    for loading in (in_order, swapped):
        assert structure_response(structure, loading, [1.3]) == pytest.approx(expected, abs=1e-7)
    with pytest.raises(InputError, match="shaker, hammer"):
        structure_response(structure, AppliedForces(rate_hz=50, force_n=forces[:, :1]))
    with pytest.raises(InputError, match="--forces"):
        structure_response(structure, el_centro())


def test_two_storey_frequencies():
    golden = (np.sqrt(5) + np.array([-1, 1])) / 2
    expected = np.sqrt(1000) * golden / (2 * np.pi)
    assert natural_frequencies_hz(TWO_STOREYS.structure()) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("factors", [(1, 1, 1, 1, 1, 1), (0.7, 1.2, 0.9, 1.4, 0.6, 1.1)])
def test_tower_frequencies_agree_with_opensees(factors):
    need_opensees()
    from tests.cases.opensees_tower import opensees_modes

    expected_hz, mass_kg = opensees_modes(factors)
    tower = TOWER.structure()
    assert natural_frequencies_hz(tower, factors) == pytest.approx(expected_hz, rel=1e-7)
    assert tower.mass.sum() / 3 == pytest.approx(mass_kg) == pytest.approx(20.66935, abs=1e-5)


def test_the_reduced_tower_holds_across_the_prior():
    tower, tolerance = TOWER.structure(), 0.05 * TOWER.noise_m_s2
    reduced = reduce_structure(tower, el_centro(), tolerance)
    assert reduced.size < tower.mass.shape[0] / 3
    draws = np.random.default_rng(7).uniform(0.5, 1.5, (10, 6))
    whole = [structure_response(tower, el_centro(), factors) for factors in draws]
    assert np.linalg.norm(reduced.responses(draws) - whole, axis=(1, 2)).max() < 3 * tolerance


def test_simulated_noise_is_three_percent_of_each_channel():
    structure = TWO_STOREYS.structure()
    clean = structure_response(structure, el_centro())
    noise = simulate_measurements(structure, el_centro()).acceleration_m_s2 - clean
    assert noise.std(axis=0) / clean.std(axis=0) == pytest.approx(0.03, rel=0.06)


def test_the_shipped_el_centro_is_chopras(data):
    published = read_ground_motion(data / "motions" / "elcentro_chopra.csv")
    assert el_centro().acceleration_m_s2 == pytest.approx(published.acceleration_m_s2, abs=1e-9)


@pytest.mark.parametrize("values", [np.zeros(50), np.full(50, np.nan)])
def test_a_motion_must_move(values):
    with pytest.raises(InputError, match="finite and not all 0"):
        structure_response(TWO_STOREYS.structure(), replace(el_centro(), acceleration_m_s2=values))
