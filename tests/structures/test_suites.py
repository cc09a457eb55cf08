"""What engineers judge by: the steady drive, drifts and ratios, under suites and with faults."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mrdamper.errors import InputError
from mrdamper.io.write import write_columns
from mrdamper.models.published import spencer_1997
from mrdamper.structures.dynamics.plant import Plant
from mrdamper.structures.simulation.own_law import Drive
from mrdamper.structures.simulation.simulate import simulate_suite, simulate_system
from mrdamper.structures.system.description import load_structure
from mrdamper.structures.system.elcentro import el_centro
from tests.cases import dyke_frame
from tests.structures.systems import CAR, EXAMPLE, FRAME, ISOLATED, SHORT

PASSIVE = replace(FRAME, law=None)


@pytest.fixture
def quakes(tmp_path):
    """Three stretches of El Centro, of different lengths and sizes."""
    whole, paths = el_centro().acceleration_m_s2, []
    for n, part in enumerate([whole[:200], 3 * whole[200:450], whole[500:650]]):
        paths.append(tmp_path / f"quake{n}.csv")
        write_columns(
            paths[-1], {"time (s)": np.arange(len(part)) / 50, "acceleration (m/s2)": part}
        )
    return paths


def test_drifts_and_base_shear_agree_with_solve_ivp():
    time_s = np.arange(0, SHORT.time_s[-1], 2e-4)
    displacement_m, acceleration_m_s2 = dyke_frame.by_solve_ivp(SHORT, 2.25, time_s, "LSODA", 1e-6)
    cases = simulate_system(PASSIVE, SHORT).as_dict()["cases"]
    drifts_m = np.abs(np.diff(displacement_m, axis=1, prepend=0)).max(axis=0)
    assert cases["on"]["peak_drift_m"] == pytest.approx(drifts_m, rel=0.005)
    shear_n = 98.3 * np.abs(acceleration_m_s2.sum(axis=1)).max()
    assert cases["on"]["peak_base_shear_n"] == pytest.approx(shear_n, rel=0.005)
    ratio = drifts_m.max() / max(cases["none"]["peak_drift_m"])
    assert cases["on"]["drift_ratio"] == pytest.approx(ratio, rel=0.005)


def test_a_suite_has_one_steady_drive_and_no_other_is_better(quakes):
    suite = simulate_suite(PASSIVE, quakes)

    def cost(volts):
        total = 0
        for run in suite.motions:
            history = Plant(FRAME, run.loading, 5e-4).run_steady([volts])
            for name in ("drift_m", "acceleration_m_s2"):
                total += (
                    history.peaks(name).max() / run.cases["none"].measures[f"peak_{name}"].max()
                )
        return total / len(quakes)

    steady = suite.ratios["steady"]
    assert {run.cases["steady"].drive[5, 0] for run in suite.motions} == {steady["drive"]}
    found = steady["drift_ratio"] + steady["acceleration_ratio"]
    assert found == pytest.approx(cost(steady["drive"]), rel=0.002)
    assert found < 1.003 * min(map(cost, np.linspace(0, 2.25, 19)))


def test_a_suite_gives_what_each_motion_gives_alone(cli, quakes, edited, tmp_path):
    outputs = "--out", tmp_path / "all.csv", "--plot", tmp_path / "suite.png"
    flags = [word for path in quakes for word in ("--motion", path)]
    suite = cli("simulate", EXAMPLE, *flags, "--peak", 2, *outputs, "--json").json
    assert [motion["file"] for motion in suite["motions"]] == list(map(str, quakes))
    alone = cli("simulate", EXAMPLE, "--motion", quakes[1], "--peak", 2, "--json").json
    assert suite["motions"][1]["cases"]["controlled"] == alone["cases"]["controlled"]
    ratios = [motion["cases"]["on"]["drift_ratio"] for motion in suite["motions"]]
    assert suite["summary"]["on"]["drift_ratio"] == pytest.approx(np.mean(ratios))
    assert set(pd.read_csv(tmp_path / "all.csv")["motion"]) == {1, 2, 3}

    listed = edited("seconds = 1", f"peak_m_s2 = 2\nfile = {[path.name for path in quakes]}")
    again = simulate_suite(listed)
    assert again.ratios == suite["summary"]
    assert [np.abs(it.loading.acceleration_m_s2).max() for it in again.motions] == pytest.approx(
        [2] * 3
    )
    with pytest.raises(InputError, match="simulate_suite"):
        simulate_system(listed)


def test_a_weaker_damper_meets_the_law_and_the_drive_of_the_sound_one():
    sound, weak = (simulate_system(FRAME, SHORT, strength=it) for it in (1, 0.6))
    assert weak.cases["steady"].steady_drive == sound.cases["steady"].steady_drive
    scaled = simulate_system(load_structure(EXAMPLE, spencer_1997().scaled(0.6)), SHORT)
    for name, tolerance in (("on", 0.002), ("controlled", 0.1)):
        found, wanted = (run.cases[name].measures["rms_force_n"] for run in (weak, scaled))
        assert found == pytest.approx(wanted, rel=tolerance)


@pytest.mark.parametrize("law", [None, lambda now: Drive(2)], ids=["the board's", "Python's"])
def test_a_power_cut_leaves_every_coil_off(law):
    whole, cut = (simulate_system(FRAME, SHORT, law=law, power_cut_s=it) for it in (None, 0.4))
    assert cut.warnings == ()
    for name in ("on", "steady", "controlled"):
        assert np.array_equal(cut.cases[name].force_n[:201], whole.cases[name].force_n[:201])
        assert not cut.cases[name].drive[200:].any()
    times_s = 1e-4 * np.arange(9900)
    expected = Plant(FRAME, SHORT, 1e-4).run(2.25 * (times_s < 0.39995)).force_n[19::20]
    assert cut.cases["on"].force_n[1:496] == pytest.approx(expected, abs=3)


def test_a_scaled_damper_in_a_scaled_structure_gives_scaled_results(edited):
    """With 5,000 times the force and 40 times the stroke, the masses are 125 times as large."""
    scales = "force_scale = 5000\nstroke_scale = 40\nbetween ="
    large = load_structure(edited("between =", scales))
    law = {"clipped_optimal": {"acceleration": 1, "drift": 0.3, "force": 0.5}}
    large = replace(
        large,
        **{key: 125 * getattr(large, key) for key in ("mass", "stiffness", "dashpots")},
        law={"clipped_optimal": law["clipped_optimal"] | {"shaking_rms": 40}}
        | {"stroke_noise_m": 8e-5, "force_noise_n": 2e4},
    )
    small = simulate_system(replace(FRAME, law=law), SHORT)
    run = simulate_system(large, replace(SHORT, acceleration_m_s2=40 * SHORT.acceleration_m_s2))
    assert "5000 times in force and 40 times in stroke" in run.as_dict()["dampers"]["main"]
    for name, case in run.cases.items():
        for key, scale in (("rms_displacement_m", 40), ("rms_force_n", 5000)):
            assert case.measures[key] == pytest.approx(
                scale * small.cases[name].measures[key], 0.02
            )


def test_a_python_law_is_given_absolute_velocities():
    """A car's body hardly follows the road, and so is slower than it."""
    seen = []

    def watch(now):
        seen.append([*now.absolute_velocity_m_s, *now.absolute_acceleration_m_s2])
        assert now.absolute_velocity_m_s == pytest.approx(
            now.relative_velocity_m_s + now.ground_velocity_m_s
        )
        return Drive(0.5)

    car = load_structure(CAR)
    car = replace(car, road=type(car.road)(speed_m_s=20, seconds=4, iso_class="C", seed=3))
    assert simulate_system(car, law=watch).warnings == ()
    _, body_m_s, _, body_m_s2 = np.transpose(seen)
    assert np.gradient(body_m_s, 0.002) == pytest.approx(body_m_s2, abs=0.3)
    assert abs(body_m_s.mean()) < 0.01


def test_a_law_that_reads_the_relative_velocity_by_its_old_name_is_told():
    run = simulate_system(FRAME, SHORT, law=lambda now: 8000 * now.velocity_m_s[0])
    assert [warning.code for warning in run.warnings] == ["other"]


@pytest.mark.parametrize("tracking", ["board", "on-off"])
def test_a_least_drive_alone_is_steady_and_is_a_floor_under_a_law(tracking):
    table = {"least_drive": "900mV", "tracking": tracking}
    steady = simulate_system(replace(FRAME, law=table), SHORT, step_s=5e-4).cases["controlled"]
    assert steady.drive == pytest.approx(0.9, abs=1e-3)
    expected = Plant(FRAME, SHORT, 5e-4).run_steady([0.9]).force_n[::4]
    assert steady.force_n == pytest.approx(expected, abs=0.3)
    law = table | {"least_drive": "40%", "damping_n_s_m": 3e4}
    drive = simulate_system(replace(FRAME, law=law), SHORT).cases["controlled"].drive
    assert (drive.min(), drive.max()) == pytest.approx((0.9, 2.25), abs=1e-3)


def test_the_isolated_building_gives_the_reference_ratios(data):
    """From an independent integration of Dahl's damper, under the six earthquakes."""
    suite = simulate_suite(ISOLATED, sorted((data / "motions" / "suite").glob("*.csv")))
    assert list(suite.ratios["off"].values()) == pytest.approx([0.71, 0.97], abs=0.01)
    assert suite.ratios["controlled"]["drift_ratio"] < 0.52
    assert suite.ratios["controlled"]["acceleration_ratio"] < 0.6 * 1.98  # 0.2 A gives those two
