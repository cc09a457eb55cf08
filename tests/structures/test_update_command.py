import numpy as np
import pytest

import mrdamper
from mrdamper.analysis.bayes.posterior_file import load_posterior
from mrdamper.io.channels import AppliedForces
from mrdamper.io.write import write_columns
from mrdamper.structures.system.description import load_structure
from mrdamper.structures.system.elcentro import el_centro
from mrdamper.structures.updating.measurements import simulate_measurements
from tests.cases.structures import TWO_STOREYS
from tests.io.samples import lines, write
from tests.needs import ROOT

SHEAR = ROOT / "examples" / "shear-building.toml"
QUICK = ("--effective-samples", 200, "--chains", 80, "--json")
TRUTH = np.array([0.8, 1.2])


def write_measured(path, values, step_s=0.02, names=("storey 1", "storey 2")):
    columns = {f"{name} (m/s2)": column for name, column in zip(names, values.T, strict=True)}
    write_columns(path, {"time (s)": step_s * np.arange(len(values)), **columns})
    return path


@pytest.fixture
def update(cli, tmp_path):
    """Runs the two storeys on a change to their simulated measurements."""
    motion = write_measured(
        tmp_path / "motion.csv", el_centro().acceleration_m_s2[:, None], 0.02, ["acc"]
    )
    values = simulate_measurements(TWO_STOREYS.structure(), el_centro(), TRUTH).acceleration_m_s2

    def run(*flags, change=lambda values: values, **layout):
        measured = write_measured(tmp_path / "measured.csv", change(values), **layout)
        return cli("update", SHEAR, "--motion", motion, "--measured", measured, *QUICK, *flags)

    return run


def assert_holds(result, truth):
    assert result["trusted"]
    for parameter, value in zip(result["parameters"], truth, strict=True):
        assert parameter["q05"] < parameter["mean"] < parameter["q95"]
        assert abs(parameter["mean"] - value) < 4 * parameter["sd"] < 0.02
        assert parameter["identifiable"] is True


def test_one_command_runs_the_example_and_saves_everything(cli, tmp_path):
    figures = {"--plot": "a.png", "--plot-pairs": "b.svg", "--plot-prediction": "c.pdf"}
    flags = [part for flag, name in figures.items() for part in (flag, tmp_path / name)]
    ran = cli("update", SHEAR, "--simulate", "--out", tmp_path / "p.nc", *QUICK, *flags)
    assert_holds(ran.json, (1, 1))
    assert "simulated" in ran.err
    assert f"Level {ran.json['levels']}" in ran.err
    assert load_posterior(tmp_path / "p.nc").log_evidence == ran.json["log_evidence"]
    assert {path.name for path in tmp_path.iterdir()} == {"p.nc", *figures.values()}


def test_columns_are_matched_by_name(update):
    swapped = update(change=lambda values: values[:, ::-1], names=("Storey 2", "storey_1"))
    assert_holds(swapped.json, TRUTH)


def test_applied_forces(cli, tmp_path):
    text = SHEAR.read_text(encoding="utf-8").replace('ground = "x"', "forces.shaker = 2")
    (description := tmp_path / "pushed.toml").write_text(text)
    force_n = np.random.default_rng(0).standard_normal(600)
    forces = tmp_path / "forces.csv"
    write_columns(forces, {"time (s)": 0.02 * np.arange(600), "shaker (kN)": force_n / 1000})
    loading = AppliedForces(rate_hz=50, force_n=force_n[:, None])
    values = simulate_measurements(load_structure(description), loading, TRUTH).acceleration_m_s2
    measured = write_measured(tmp_path / "measured.csv", values)
    ran = cli("update", description, "--forces", forces, "--measured", measured, *QUICK)
    assert_holds(ran.json, TRUTH)


@pytest.mark.parametrize(
    ("flags", "options", "message"),
    [
        ((), {"step_s": 0.01}, "time step of 0.01 s"),
        ((), {"change": lambda values: values[:-5]}, "lengths differ"),
        ((), {"change": lambda values: values[:, :1], "names": ["roof"]}, "Name each column"),
        (("--noise", 0), {}, "noise must be above 0"),
        (("--sampler", "gibbs"), {}, "adaptive or paper"),
        (("--simulate",), {}, "either --measured"),
        (("--plot", "figure.bmp"), {}, ".png"),
    ],
)
def test_bad_input_ends_before_any_sampling(update, flags, options, message):
    ran = update(*flags, **options)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
    assert "Level" not in ran.err


@pytest.mark.parametrize(
    ("flags", "change", "message"),
    [
        ((), np.negative, "unexplained"),
        (("--noise", 0.01), np.positive, "times the stated noise"),
        (("--max-evaluations", 1600, "--noise", 1e-6), np.positive, "evaluations ran out"),
    ],
)
def test_a_doubtful_answer_is_not_trusted(update, flags, change, message):
    result = update(*flags, change=change).json
    assert result["trusted"] is False
    assert message in " ".join(result["warnings"])


def test_the_table_and_the_floors_may_share_a_file(cli, tmp_path):
    shear = "[shear]\nmasses_kg = [1, 1]\nstiffnesses_n_m = [1000, 1000]"
    factors = "[factors]\nk1 = { scales = [1], uniform = [0.5, 1.5] }"
    frame = write(tmp_path, "damping = 0.02\nground = 'x'", shear, factors, name="frame.toml")
    ground = mrdamper.GroundMotion(
        rate_hz=100, acceleration_m_s2=np.sin(np.arange(300) ** 1.3 / 20)
    )
    floors = mrdamper.simulate_measurements(mrdamper.load_structure(frame), ground, [0.8])
    rows = lines(ground.time_s, ground.acceleration_m_s2, *floors.acceleration_m_s2.T)
    log = write(tmp_path, "time (s),table (m/s2),a (m/s2),b (m/s2)", rows)
    flags = "--motion", log, "--motion-column", "table", "--measured", log
    found = cli("update", frame, *flags, "--effective-samples", 100, "--json").json
    assert found["parameters"][0]["mean"] == pytest.approx(0.8, abs=0.005)
