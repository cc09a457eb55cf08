"""Systems from their files to their results, through the library and the command."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mrdamper.analysis.bayes.posterior_file import save_posterior
from mrdamper.control.law import Law
from mrdamper.errors import InputError
from mrdamper.models.damper import FittedRange
from mrdamper.models.model_file import save_model
from mrdamper.models.published import spencer_1997
from mrdamper.structures.dynamics.plant import Plant
from mrdamper.structures.simulation.own_law import Drive
from mrdamper.structures.simulation.simulate import simulate_system
from mrdamper.structures.system.dampers import dashpot
from mrdamper.structures.system.description import THREE_STOREY, load_structure
from mrdamper.structures.system.elcentro import el_centro
from tests.needs import ROOT
from tests.structures.systems import CAR, EXAMPLE, FRAME, SHORT, posterior_of

#: By RK4 at 20 µs on the papers' equations: cm, cm/s² and N.
REFERENCE = {
    "none": ([0.549, 0.836, 0.973], [880, 1069, 1411], 0),
    "off": ([0.211, 0.358, 0.454], [419, 489, 725], 259),
    "on": ([0.079, 0.195, 0.306], [282, 499, 770], 982),
}


def roof(case):
    return np.array(
        [100 * case[f"peak_{key}"][-1] for key in ("displacement_m", "acceleration_m_s2")]
    )


def test_dykes_frame_gives_the_reference_peaks(cli, data):
    result = cli(
        "simulate",
        EXAMPLE,
        "--motion",
        data / "motions/elcentro_2688.dat",
        "--motion-unit",
        "g",
        "--json",
    ).json
    for name, (displacement_cm, acceleration_cm_s2, force_n) in REFERENCE.items():
        case = result["cases"][name]
        assert 100 * np.array(case["peak_displacement_m"]) == pytest.approx(displacement_cm, 0.005)
        assert 100 * np.array(case["peak_acceleration_m_s2"]) == pytest.approx(
            acceleration_cm_s2, 0.005
        )
        assert case["peak_force_n"] == pytest.approx(force_n, 0.005)
    assert (roof(result["cases"]["controlled"]) <= [0.29, 550]).all()
    assert (result["trusted"], result["warnings"]) == (True, [])


def test_the_on_off_rule_gives_the_reference_peaks(cli, data, edited):
    system = edited(
        'displacement_weights = { "floor 3" = 7e5 }\nforce_weight = 3e-5',
        'force_weight = 1e-5\n[law]\ntracking = "on-off"',
    )
    result = cli(
        "simulate",
        system,
        "--motion",
        data / "motions/elcentro_2688.dat",
        "--motion-unit",
        "g",
        "--json",
    ).json
    assert roof(result["cases"]["controlled"]) == pytest.approx([0.271, 483], rel=0.05)


def test_control_beats_both_passive_cases_under_the_shipped_motion():
    cases = simulate_system(THREE_STOREY, el_centro()).as_dict()["cases"]
    assert roof(cases["off"]) == pytest.approx([0.403, 524], rel=0.005)
    assert roof(cases["on"]) == pytest.approx([0.249, 691], rel=0.005)
    assert (roof(cases["controlled"]) < np.minimum(roof(cases["off"]), roof(cases["on"]))).all()


def test_halving_the_step_changes_no_peak_and_energy_balances():
    run = simulate_system(FRAME, SHORT)
    finer = simulate_system(FRAME, SHORT, step_s=run.step_s / 2)
    for name, case in run.cases.items():
        for key in (key for key in case.measures if key.startswith("peak")):
            assert case.measures[key] == pytest.approx(finer.cases[name].measures[key], 0.005), name
        assert case.measures["energy_error_percent"] < 0.1
    on = run.cases["on"]
    enclosed_j = np.trapezoid(on.force_n[:, 0], on.stroke_mm[:, 0]) / 1000
    assert on.measures["damper_energy_j"] == pytest.approx(enclosed_j, rel=0.01)


def test_skyhook_is_more_comfortable_than_any_steady_drive():
    car = replace(load_structure(CAR), law={"skyhook": {"damping_n_s_m": 2500}})
    run = simulate_system(car)
    steady = [
        Plant(car, run.loading, 1e-3).run_steady([volts]).rms("acceleration_m_s2")[1]
        for volts in (0, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2.25)
    ]
    controlled = run.cases["controlled"]
    assert controlled.measures["rms_acceleration_m_s2"][1] < 0.95 * min(steady)
    tyre_n = 200e3 * controlled.displacement_m[:, 0]
    assert controlled.measures["rms_tyre_load"] == pytest.approx(tyre_n.std() / 360 / 9.807, 0.01)
    assert controlled.measures["peak_travel_m"] == pytest.approx(
        controlled.measures["peak_stroke_mm"] / 500
    )
    assert len(run.plot().axes) == 9


@pytest.mark.parametrize("delay_s", [0.0007, 0.002, 0.0053])
def test_a_drive_acts_after_the_delay_whatever_the_step(delay_s):
    frame = replace(FRAME, law={"delay_s": delay_s})
    run = simulate_system(
        frame, SHORT, law=lambda now: Drive(9 * (now.time_s > 0.399)), step_s=5e-4
    )
    times_s = 1e-5 * np.arange(1, 50_001)
    expected = (
        Plant(FRAME, SHORT, 1e-5).run(2.25 * (times_s > 0.4 + delay_s + 5e-6)).force_n[199::200]
    )
    assert run.cases["controlled"].force_n[1:251] == pytest.approx(expected, abs=3)


def test_a_python_function_is_followed_like_the_boards_own_law():
    readings = []

    def viscous(now):
        readings.append(now)
        return 6 * now.velocity_mm_s

    own = simulate_system(FRAME, SHORT, law=viscous).cases["controlled"]
    boards = simulate_system(FRAME, SHORT, law=Law(damping_n_s_mm=6)).cases["controlled"]
    assert roof(own.measures) == pytest.approx(roof(boards.measures), rel=0.1)
    assert np.array([now.acceleration_m_s2 for now in readings]) == pytest.approx(
        own.acceleration_m_s2
    )
    noise = np.array([(now.stroke_mm, now.force_n) for now in readings])
    noise -= np.hstack([own.stroke_mm, own.force_n])
    assert noise.std(axis=0) == pytest.approx([0.002, 4], rel=0.15)
    with pytest.raises(InputError, match="returned nan at 0 s"):
        simulate_system(FRAME, SHORT, law=lambda now: np.nan)


def test_the_command_saves_histories_and_a_figure(cli, edited, tmp_path):
    (tmp_path / "law.py").write_text("def wanted(now):\n    return -100 * now.stroke_mm\n")
    flags = ("--out", tmp_path / "h.csv", "--plot", tmp_path / "f.png")
    flags += ("--law", f"{tmp_path / 'law.py'}:wanted")
    assert "floor 3" in cli("simulate", edited(), *flags).out
    result = cli("simulate", edited(), *flags, "--json").json
    table = pd.read_csv(tmp_path / "h.csv")
    assert table["time (s)"].iloc[-1] == 1
    peak = table["off: floor 3 acceleration (m/s2)"].abs().max()
    assert peak == pytest.approx(result["cases"]["off"]["peak_acceleration_m_s2"][2], rel=0.005)
    assert table["controlled: main drive (V)"].between(0, 2.25).all()
    assert (tmp_path / "f.png").stat().st_size > 50_000


def test_a_structure_file_with_no_damper_is_simulated_alone(cli):
    result = cli("simulate", ROOT / "examples" / "shear-building.toml", "--json").json
    assert list(result["cases"]) == ["none"]


def test_leaving_the_fitted_range_is_warned_of(cli, edited, tmp_path):
    seen = FittedRange(
        position_mm=(-1.2, 1.2),
        velocity_mm_s=(-200, 200),
        force_n=(-9, 9),
        rate_hz=(500, 500),
        drive=(0, 1.5),
    )
    save_model(replace(spencer_1997(), fitted_range=seen), tmp_path / "m.json")
    system = edited('model = "spencer-1997"', 'max_drive = "2000 mV"')
    result = cli("simulate", system, "--damper", tmp_path / "m.json", "--json").json
    assert result["warning_codes"] == ["position-outside-range", "drive-outside-range"]
    assert "(off" in result["warnings"][0]
    assert "0 to 2 V" in result["warnings"][1]


def test_a_step_that_is_too_long_is_not_trusted(cli, edited):
    system = edited("[law.clipped", '[law]\nrate_hz = 100\ntracking = "on-off"\n[law.clipped')
    result = cli("simulate", system, "--step", 0.01, "--json").json
    assert (result["trusted"], result["warning_codes"]) == (False, ["step-too-long"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('["ground", 1]', '["ground", 4]', "dampers.main: there is no row 4. Give a whole number"),
        ('["ground", 1]', "[2, 2]", "two different points"),
        ("between =", 'max_drive = "1A"\nbetween =', "is in A, and the model's drive is in V"),
        ("between =", 'drive = "1 mm"\nbetween =', "with its unit"),
        ("between =", "max_drive = 2\nbetween =", "Write a drive with its unit"),
        ("between =", "count = 0\nbetween =", "count"),
        ('"spencer-1997"', '"spencer"', "published set: spencer-1997"),
        ("[law.clipped", "[law]\nstiffness_n_m = -1e7\n[law.clipped", "unstable"),
        ("[175, -50, 0]", "[175, -50]", "damping_matrix is not square"),
        ("[175, -50, 0]", "[175, 50, 0]", "damping_matrix is not symmetric"),
        ("[[175,", "[[1,", "damping_matrix would feed"),
        ("time_scale = 0.2", "time_scale = 0", "time_scale"),
        ("seconds = 1", "seconds = 1e-9", "shorter than"),
    ],
)
def test_slips_in_a_system_file_are_named(cli, edited, old, new, message):
    ran = cli("simulate", edited(old, new), "--json")
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err


def test_no_file_that_the_system_names_is_overwritten(cli, edited, tmp_path):
    motion = shutil.copy(THREE_STOREY.with_name("elcentro.csv"), tmp_path / "quake.csv")
    before = motion.read_bytes()
    system = edited("[motion]", '[motion]\nfile = "quake.csv"')
    assert cli("simulate", system, "--out", motion, "--overwrite").code == 2
    assert motion.read_bytes() == before


def test_a_dampers_posterior_gives_the_bands_of_its_quantiles(cli, edited, tmp_path):
    """The roof's peak falls as a dashpot grows, so the band's ends are those of the dashpot's."""
    dampings = np.random.default_rng(0).permutation(np.linspace(0.5, 1.5, 20))
    posterior = posterior_of(dashpot(1.0), dampings)
    save_posterior(posterior, tmp_path / "p.nc")
    flags = ("--damper", tmp_path / "p.nc", "--members", 20, "--plot", tmp_path / "bands.png")
    result = cli("simulate", edited(), *flags, "--json").json
    assert result["warning_codes"] == ["law-has-no-effect"]
    for end, n_s_mm in (("q05", 1.45), ("q95", 0.55)):
        frame = load_structure(EXAMPLE, dashpot(n_s_mm))
        expected = Plant(frame, SHORT, 5e-4).run_steady([0]).peaks("displacement_m")
        assert result["cases"]["off"][end]["peak_displacement_m"] == pytest.approx(expected, 0.002)


def test_a_tracker_that_trips_leaves_the_coil_off_and_says_so():
    """The board trips below a quarter of its model's force."""
    run = simulate_system(FRAME, strength=0.1)
    assert "tracker-tripped" in [warning.code for warning in run.warnings]
    assert not run.trusted
    assert not run.cases["controlled"].drive[-100:].any()
