"""System files of each version keep their meaning. Add samples here, and change none."""

from pathlib import Path

import pytest

from mrdamper.structures.simulation.simulate import simulate_system
from mrdamper.structures.system.elcentro import el_centro

HERE = Path(__file__).parent


def test_a_building_of_version_1():
    run = simulate_system(HERE / "system-1.toml")
    main, upper = run.structure.dampers
    assert (main.count, main.drive, main.max_drive, main.factor) == (2, 0.5, 2, 0)
    assert (main.stroke.tolist(), upper.stroke.tolist()) == ([0.5, 0], [-1, 1])
    assert upper.model.parameters["damping"] == 0.3
    assert run.structure.dashpots.toarray().tolist() == [[50, -20], [-20, 20]]
    quake = el_centro().acceleration_m_s2
    assert run.loading.rate_hz == 200
    assert run.loading.acceleration_m_s2 == pytest.approx(quake[:201] / 2)
    law = run.laws[0]
    assert (law.rate_hz, law.friction_velocity_mm_s) == (400, 20)
    assert law.describe() == "clipped-optimal, damping 1 N s/mm, stiffness -20 N/mm, friction 10 N"
    assert set(run.cases["controlled"].drive[:, 0]) == {0, 2}


def test_a_quarter_car_of_version_1():
    run = simulate_system(HERE / "car-1.toml")
    assert run.structure.mass.diagonal().tolist() == [40, 300]
    assert run.structure.stiffness.toarray().tolist() == [[220e3, -20e3], [-20e3, 20e3]]
    assert run.structure.dashpots.toarray().tolist() == [[110, -100], [-100, 100]]
    assert run.loading.origin == "a bump of 0.02 m at 10 m/s"
    assert run.laws[0].describe() == "skyhook 2500 N s/m"


def test_a_scaled_damper_and_a_suspensions_laws_of_version_2():
    run = simulate_system(HERE / "system-2.toml")
    values, law = run.structure.dampers[0].model.parameters, run.laws[0]
    assert (values["yield_force_gain"], values["damping"], values["rho"]) == (800, 0.5, 2)
    assert abs(run.loading.acceleration_m_s2).max() <= 5
    assert law.name == "skyhook 500 N s/m, groundhook 800 N s/m, SH-ADD at 2 Hz"
    assert (law.least_drive, law.damping_n_s_mm, law.stiffness_n_mm) == (0.1, 0.8, -5)


def test_weights_with_no_unit_of_version_2():
    """The force is that which this file asked for when its version was new."""
    case = simulate_system(HERE / "tuned-2.toml").cases["controlled"]
    assert case.drive.min() == pytest.approx(0.1, abs=1e-3)
    assert case.wanted_n.std() == pytest.approx(393, rel=0.05)
