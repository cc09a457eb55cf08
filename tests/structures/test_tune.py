"""The search for a law, from a system's file to the tuned one and the board."""

import tomllib
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import msgspec
import numpy as np
import pytest

from mrdamper.errors import InputError
from mrdamper.io.ground_motion import read_ground_motion
from mrdamper.io.write import write_columns
from mrdamper.models.model_file import save_model
from mrdamper.models.published import spencer_1997
from mrdamper.structures.dynamics.plant import Plant
from mrdamper.structures.simulation.ride import ride_scores
from mrdamper.structures.simulation.simulate import simulate_suite, simulate_system
from mrdamper.structures.system.description import load_structure
from mrdamper.structures.system.elcentro import el_centro
from mrdamper.structures.system.excitation import loading_of
from mrdamper.structures.tuning import contest
from mrdamper.structures.tuning.goal import Goal, gain_over
from mrdamper.structures.tuning.motions import in_folds, like
from mrdamper.structures.tuning.tune import tune_system
from mrdamper.structures.tuning.tuned_file import save_system
from tests.cases.control_on_pico import system_peaks
from tests.needs import ROOT
from tests.structures.systems import CAR, EXAMPLE, FRAME, ISOLATED, SHORT

QUAKE = replace(el_centro(), acceleration_m_s2=el_centro().acceleration_m_s2[:350])


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr(contest, "_GENERATIONS", 1)


def mean_drift_m(suite, case):
    return np.mean([run.cases[case].measures["peak_drift_m"].max() for run in suite.motions])


def acceleration_over_the_steady_drives(suite):
    """The least of any steady drive that has as little drift."""
    building, least = suite.motions[0].structure, np.inf
    for drive in np.linspace(0, 1, 21):
        runs = [Plant(building, it.loading, 2e-3).run_steady([drive]) for it in suite.motions]
        if np.mean([it.peaks("drift_m").max() for it in runs]) <= mean_drift_m(suite, "controlled"):
            peaks = np.array([it.peaks("acceleration_m_s2").max() for it in runs])
            bare = [
                it.cases["none"].measures["peak_acceleration_m_s2"].max() for it in suite.motions
            ]
            least = min(least, np.mean(peaks / bare))
    return suite.ratios["controlled"]["acceleration_ratio"] / least


@pytest.mark.slow
def test_control_pays_on_an_isolated_building_and_the_file_works_from_anywhere(
    cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(contest, "_GENERATIONS", 4)
    for folder in ("in", "out"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / "in")
    write_columns("quake.csv", {"time (s)": QUAKE.time_s, "a (m/s2)": QUAKE.acceleration_m_s2})
    save_model(load_structure(ISOLATED).dampers[0].model, "large.json")
    text = ISOLATED.read_text("utf-8").partition("# 25 kN")[0]
    system = tmp_path / "in" / "system.toml"
    system.write_text(text + 'model = "large.json"\n[motion]\nfile = "quake.csv"\n', "utf-8")
    limit_m = simulate_system(system).cases["none"].measures["peak_drift_m"].max() / 2
    flags = "--max-drift", limit_m, "--out", "../out/tuned.toml", "--plot", "trade.png"
    found = cli("tune", "system.toml", *flags, "--json").json
    assert (found["recommended"], found["made_motions"], found["trusted"]) == ("law", 5, True)

    (tmp_path / "in" / "large.json").unlink()
    monkeypatch.chdir(tmp_path)
    own = simulate_suite("out/tuned.toml")
    assert found["point"][0] == pytest.approx(mean_drift_m(own, "controlled"))
    assert found["point"][0] <= limit_m
    unseen = [like(QUAKE, np.random.default_rng(seed)) for seed in range(100, 103)]
    assert acceleration_over_the_steady_drives(simulate_suite("out/tuned.toml", unseen)) < 0.8


@pytest.mark.slow
def test_where_no_law_wins_the_steady_drive_is_written_whatever_the_workers(brief, tmp_path):
    with ThreadPoolExecutor(1) as one, ProcessPoolExecutor(2, get_context("spawn")) as two:
        first, second = (tune_system(EXAMPLE, [SHORT], executor=it) for it in (one, two))
    assert first.as_dict() == second.as_dict()
    assert first.recommended == "steady"
    first.save(tmp_path / "tuned.toml")
    assert tomllib.loads((tmp_path / "tuned.toml").read_text("utf-8"))["law"].keys() == {
        "least_drive"
    }
    ratios = simulate_suite(tmp_path / "tuned.toml", [SHORT]).ratios
    assert ratios["controlled"]["drift_ratio"] == pytest.approx(
        ratios["steady"]["drift_ratio"], 0.01
    )


def test_a_file_of_dotted_keys_keeps_its_meaning_with_a_model_put_in(tmp_path):
    (tmp_path / "dotted.toml").write_text("""
        dampers.brace.between = ["ground", 1]
        ground = "x"
        shear.masses_kg = [300]
        law.damping_n_s_m = 3
        shear.stiffnesses_n_m = [2e4]
    """)
    system = load_structure(tmp_path / "dotted.toml", spencer_1997())
    save_system(replace(system, law={"least_drive": "1V"}), "", tmp_path / "tuned.toml", False)
    tuned = load_structure(tmp_path / "tuned.toml")
    assert (tuned.dampers[0].source, tuned.law) == (spencer_1997(), {"least_drive": "1V"})
    assert tuned.stiffness[0, 0] == 2e4


def test_a_limit_out_of_reach_is_refused_before_the_search():
    stages = []
    with pytest.raises(InputError, match="--max-drift"):
        tune_system(FRAME, [SHORT], max_drift_m=1e-4, progress=lambda *told: stages.append(told))
    assert {fraction for _, fraction in stages} == {None}


@pytest.mark.parametrize(
    ("system", "flags", "message"),
    [
        (EXAMPLE, ["--max-tyre-load", 0.2], "quarter_car"),
        (CAR, ["--max-tyre-load", 0.2, "--max-drift", 0.1], "one limit"),
        (ROOT / "examples" / "shear-building.toml", [], "nothing to tune"),
        (EXAMPLE, ["--motion", EXAMPLE.with_name("elcentro.csv"), "--motion", CAR], CAR.name),
    ],
)
def test_what_cannot_be_tuned_is_refused(cli, tmp_path, system, flags, message):
    ran = cli("tune", system, *flags, "--out", tmp_path / "tuned.toml")
    assert (ran.code, message in ran.err, "Running" in ran.err) == (2, True, False)


def test_a_made_motion_has_the_same_spectrum_and_envelope_and_is_another():
    quake = el_centro()
    given, made = quake.acceleration_m_s2, like(quake, np.random.default_rng(0)).acceleration_m_s2
    assert np.abs(np.fft.rfft(made)) == pytest.approx(np.abs(np.fft.rfft(given)), abs=1e-6)
    assert np.cumsum(made**2) == pytest.approx(np.cumsum(given**2), abs=0.15 * np.sum(given**2))
    assert abs(np.corrcoef(given, made)[0, 1]) < 0.3


@pytest.mark.parametrize("count", [2, 3, 4, 5, 7])
def test_no_motion_is_tested_by_a_law_that_saw_its_like(count):
    given = [
        replace(QUAKE, origin=str(n), acceleration_m_s2=(n + 1) * QUAKE.acceleration_m_s2)
        for n in range(count)
    ]
    motions = in_folds(FRAME, given, False, 0)
    assert len({(it.loading.origin[-1], it.fold) for it in motions}) == count
    assert len(motions) == max(count, 6)
    assert sum(it.fold for it in motions) in (3, 4)


def test_a_gain_of_nothing_passes_its_scatter_one_time_in_twenty():
    random, goal = np.random.default_rng(0), Goal(np.arange(6), ())
    gains = [
        gain_over(np.ones((1, 6, 2)), random.normal(1, 0.1, (6, 2)), goal, 0) for _ in range(2000)
    ]
    assert np.mean([it.percent > it.scatter_percent for it in gains]) == pytest.approx(
        0.05, abs=0.015
    )


@pytest.fixture
def earthquakes(data):
    return sorted((data / "motions" / "suite").glob("*.csv"))


def assert_the_pico_agrees(tuning, folder):
    tuning.save(folder / "tuned.toml")
    peaks = system_peaks(folder / "tuned.toml")
    np.testing.assert_allclose(peaks["Pico"], peaks["simulate"], rtol=0.1)


def like_the_suite(motion):
    """Its strongest 25 s, at a peak of 3.4 m/s²."""
    values, length = motion.acceleration_m_s2, round(25 * motion.rate_hz)
    energy = np.cumsum(values**2)
    values = values[np.argmax(energy[length:] - energy[:-length]) :][:length]
    return replace(motion, acceleration_m_s2=3.4 * values / np.abs(values).max())


@pytest.mark.soak
def test_the_isolated_building_on_earthquakes_that_it_never_saw(
    data, earthquakes, tmp_path, blank_flash
):
    limit_m = mean_drift_m(simulate_suite(ISOLATED, earthquakes), "none") / 2
    tuning = tune_system(ISOLATED, earthquakes, max_drift_m=limit_m)
    records = {"ce36*": "3", "*WTMC*": "2", "HL.DLFA*": None, "AKBMR*": None, "RSN6*": None}
    unseen = [
        like_the_suite(read_ground_motion(next((data / "motions").glob(name)), column=column))
        for name, column in records.items()
    ]
    assert acceleration_over_the_steady_drives(simulate_suite(tuning.structure, unseen)) < 0.6
    assert_the_pico_agrees(tuning, tmp_path)


@pytest.mark.soak
def test_the_frame_is_no_worse_than_its_steady_drive(earthquakes, tmp_path, blank_flash):
    tuning = tune_system(EXAMPLE, earthquakes)
    assert (tuning.recommended, tuning.gain_percent < 5) == ("steady", True)
    assert_the_pico_agrees(tuning, tmp_path)


@pytest.mark.soak
def test_the_car_on_roads_that_it_never_saw(tmp_path, blank_flash):
    tuning = tune_system(CAR, max_tyre_load=0.24)
    car, gains = tuning.structure, []
    for seed in (11, 12, 13):
        road = loading_of(replace(car, road=msgspec.structs.replace(car.road, seed=seed)))
        law = simulate_system(car, road).cases["controlled"].measures
        runs = (Plant(car, road, 5e-4).run_steady([volts]) for volts in np.linspace(1.3, 0.6, 8))
        steady = [ride_scores(car, run) for run in runs]
        curve = [[it[key] for it in steady] for key in ("rms_tyre_load", "comfort_m_s2")]
        gains.append(1 - law["comfort_m_s2"] / np.interp(law["rms_tyre_load"], *curve))
    assert np.mean(gains) > 0.06
    assert_the_pico_agrees(tuning, tmp_path)
