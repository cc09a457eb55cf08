import json
from pathlib import Path

import numpy as np
import pytest

from mrdamper.board.stream.to_record import load_record
from mrdamper.models.model_file import load_model
from mrdamper_hil.virtual.interpreter import find_micropython

DEMO = "demo", "--fast", "--no-browser"
PNG = b"\x89PNG"


def errors_of(result):
    return {name: method["one_step_rmse_n"] for name, method in result["methods"].items()}


def test_the_papers_experiment_ranks_rls_first_as_the_paper_does(cli):
    result = cli(*DEMO, "--json").json
    errors = errors_of(result)
    assert errors["rls"] < min(errors["lms"], errors["projection"])
    assert max(errors.values()) < result["persistence_rmse_n"]
    assert (result["runtime"], result["samples"], result["rate_hz"]) == ("micropython", 10_000, 500)
    assert (result["lost_samples"], result["warnings"]) == (0, [])
    assert result["worst_step_us"] > 0
    assert Path("demo.png").read_bytes().startswith(PNG)

    record = load_record("demo.mrd")
    assert np.ptp(record.displacement_mm) == pytest.approx(0.5, abs=0.003)
    np.testing.assert_allclose(record.drive, record.time_s / 2, atol=0.02)
    # Table 2's model peaks at 4.958 N at 10 V.
    assert record.force_n[-50:].max() == pytest.approx(4.958, abs=0.08)
    assert result["force_std_n"] == pytest.approx(record.force_n.std())
    steps_n = np.diff(record.force_n)[102:]
    assert result["persistence_rmse_n"] == pytest.approx(np.sqrt(np.mean(steps_n**2)))


def test_a_measured_damper_goes_through_the_firmware_and_replays_to_its_bits(cli, data):
    path = data / "clean" / "dyke-random.csv"
    result = cli(*DEMO, "--replay", path, "--out", "dyke.mrd", "--json").json
    assert (result["samples"], result["lost_samples"]) == (10_500, 0)
    assert result["force_std_n"] == pytest.approx(809.9, abs=0.1)
    assert result["persistence_rmse_n"] == pytest.approx(310.74, abs=0.02)
    assert errors_of(result)["rls"] < 1.03 * 220.35
    assert max(errors_of(result).values()) < result["persistence_rmse_n"]

    record, measured = load_record("dyke.mrd"), np.loadtxt(path, delimiter=",", skiprows=1)
    recorded = np.column_stack(
        [record.time_s, record.displacement_mm, record.force_n, record.drive]
    )
    np.testing.assert_allclose(recorded, measured, atol=5e-4)
    replay = cli("diagnose", "dyke.mrd", "--json").json["replay"]
    assert (replay["compared"], replay["different"], replay["states_different"]) == (10_500, 0, 0)


def test_without_micropython_it_says_so_and_never_replaces_an_earlier_demo(cli, monkeypatch):
    Path("demo.mrd").write_text("precious")
    monkeypatch.setenv("MRDAMPER_MICROPYTHON", "absent")
    find_micropython.cache_clear()
    result = cli(*DEMO, "--seconds", 0.5, "--json").json
    assert (result["runtime"], result["recording"]) == ("cpython", "demo-2.mrd")
    assert "runs on CPython" in result["warnings"][0]
    assert Path("demo.mrd").read_text() == "precious"


def test_it_opens_the_page_and_still_ends_by_itself(cli, monkeypatch):
    opened = []
    monkeypatch.setattr("mrdamper.cli.options.page.has_browser", lambda: True)
    monkeypatch.setattr("mrdamper.cli.options.page.open_in_browser", opened.append)
    monkeypatch.setattr("mrdamper.cli.options.page._BROWSER_START_S", 0.01)
    ran = cli("demo", "--seconds", 0.3, "--json")
    assert ran.json["samples"] == 150
    assert len(opened) == 1
    assert opened[0] in ran.err


def test_the_physical_regressor_is_shown_recorded_and_saved_at_any_moment(cli):
    physical = "--regressor", "physical", "--save-model", "end.json"
    result = cli(*DEMO, "--seconds", 6, "--supply", "ramp 0 10 4", *physical, "--json").json
    assert errors_of(result)["rls"] < 0.5 * result["persistence_rmse_n"]
    stiffness = next(each for each in result["quantities"] if each["name"] == "stiffness")
    assert (stiffness["unit"], stiffness["determined"]) == ("N/mm", True)
    assert stiffness["value"] == pytest.approx(13.6, rel=0.15)  # Table 2, at 10 V

    early = cli("learnt", "demo.mrd", "--at", 2.7, "--out", "early.json", "--json").json
    assert 2.2 <= early["time_s"] <= 2.7
    models = [load_model(name) for name in ("early.json", "end.json")]
    assert [model.fitted_range.drive[1] for model in models] == pytest.approx([6.25, 10], abs=0.6)
    assert cli("predict", "end.json", "demo.mrd", "--json").json["error_percent"] < 8

    assert "ends at 6 s" in cli("learnt", "demo.mrd", "--at", 7).err
    assert "so early" in cli("learnt", "demo.mrd", "--at", 0.01).err
    cli("calibrate", "--recording", "demo.mrd", "--force-sensitivity", "3N/V")
    assert "recalibrated" in cli("learnt", "demo.mrd").err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("--seconds", 0), "above 0"),
        (("--seconds", "nan"), "not nan"),
        (("--out", "absent/run.mrd"), "does not exist"),
        (("--out", "a.png", "--plot", "a.png"), "a file of its own"),
        (("--replay", "absent.csv"), "absent.csv"),
        (("--replay", "absent.csv", "--motion", "sine"), "Leave out --motion"),
        (("--force", "F:kN"), "need --replay"),
        (("--motion", "square"), "Choose from"),
        (("--motion", "sine 1 2 3"), "too many"),
        (("--supply", "hold 99"), "0 to 12 V"),
        (("--save-model", "m.json"), "--regressor physical"),
        (("--sensor", "adc"), "--runtime pico"),
        (("--rate", 10), "50 to 4000"),
        (("--json", "--json-lines"), "not both"),
    ],
)
def test_bad_flags_are_refused_and_leave_nothing(cli, arguments, said):
    ran = cli(*DEMO, *arguments)
    assert (ran.code, ran.out) == (2, "")
    assert said in ran.err
    assert not list(Path().iterdir())


def test_json_lines_carry_every_sample_once(cli):
    ran = cli(*DEMO, "--seconds", 2, "--json-lines")
    *lines, result = map(json.loads, ran.out.splitlines())
    assert {line["type"] for line in lines} == {"samples", "status"}
    assert (result["type"], result["samples"]) == ("result", 1000)
    samples = [line for line in lines if line["type"] == "samples"]
    force_n = np.concatenate([line["force_n"] for line in samples])
    np.testing.assert_array_equal(force_n, load_record("demo.mrd").force_n)
    misses_n = (np.concatenate([line["predicted_n"]["lms"] for line in samples]) - force_n)[103:]
    assert errors_of(result)["lms"] == pytest.approx(np.sqrt(np.mean(misses_n**2)))
