import json
import re
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest

from mrdamper.board.stream.to_record import load_record
from mrdamper.cli.options import page
from mrdamper.views.monitor import browser
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.rig import Rig
from mrdamper_hil.virtual.board import VirtualBoard
from tests.views.monitor.rigs import PATIENCE_S, until


@pytest.fixture
def opened(monkeypatch):
    """The addresses given to the browser of a desktop."""
    urls = []
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr(page, "open_in_browser", urls.append)
    monkeypatch.setattr(page, "_BROWSER_START_S", 0)
    return urls


def forces_n(lines):
    return np.concatenate([line["force_n"] for line in lines if line["type"] == "samples"])


def test_json_lines_carry_every_sample_live_and_in_a_replay(cli, tmp_path, opened):
    out = tmp_path / "run.mrd"
    with VirtualBoard(Rig(BENCHES["paper"]), fast=True) as machine:
        live = cli("monitor", "--port", machine.port, "--seconds", 1, "--out", out, "--json-lines")
    replayed = cli("monitor", out, "--json-lines")
    results = []
    for ran in (live, replayed):
        assert ran.code == 0, ran.err
        *lines, result = map(json.loads, ran.out.splitlines())
        assert forces_n(lines).tolist() == load_record(out).force_n.tolist()
        assert (result["type"], result["samples"]) == ("result", 500)
        results.append(result["methods"]["rls"]["one_step_rmse_n"])
    assert results[0] == pytest.approx(results[1], rel=1e-9)
    assert not opened


def test_a_replay_prints_its_summary_and_opens_the_page(cli, recording, opened):
    ran = cli("monitor", recording, "--seconds", 0.1)
    assert ran.code == 0 and "persistence" in ran.out and "2000 samples" in ran.out
    assert opened == re.findall(r"The page is at (http://127\.0\.0\.1:\d+/)", ran.err) != []


def test_a_replay_in_json_may_be_cut_short(cli, recording):
    assert cli("monitor", recording, "--json").json["samples"] == 2000
    assert cli("monitor", recording, "--json", "--seconds", 1).json["samples"] == pytest.approx(
        500, abs=100
    )


def test_demo_opens_the_page_too(cli, tmp_path, opened):
    ran = cli("demo", "--seconds", 0.5, "--out", tmp_path / "demo.mrd", "--json")
    assert ran.json["lost_samples"] == 0
    assert len(opened) == 1 and opened[0] in ran.err


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_is_a_clean_end(tmp_path):
    out = tmp_path / "run.mrd"
    with VirtualBoard(Rig(BENCHES["paper"])) as machine:
        words = ["monitor", "--port", machine.port, "--out", out, "--json-lines"]
        with subprocess.Popen(
            [sys.executable, "-m", "mrdamper", *words], stdout=subprocess.PIPE, text=True
        ) as monitor:
            monitor.stdout.readline()
            monitor.send_signal(signal.SIGINT)
            result = json.loads(monitor.stdout.readlines()[-1])
            assert monitor.wait(PATIENCE_S) == 0
    record = load_record(out)
    assert (len(record), record.warnings, result["warnings"]) == (result["samples"], (), [])


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a desktop")
def test_a_browser_is_opened_only_on_a_desktop_and_prints_nothing(monkeypatch, tmp_path, capfd):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
        monkeypatch.delenv(name, raising=False)
    assert not browser.has_browser()
    seen = tmp_path / "seen"
    script = 'echo Opening; echo "$0" > ' + shlex.quote(str(seen))
    monkeypatch.setenv("BROWSER", f"sh -c {shlex.quote(script)} %s")
    assert browser.has_browser()
    browser.open_in_browser("page")
    until(lambda: seen.exists() and seen.read_text() == "page\n")
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["RUN", "--port", "COM3"], "Leave out --port"),
        (["RUN", "--forgetting", "0.9"], "`mrdamper identify` runs the estimators again"),
        (["RUN", "--http-port", "70000"], "from 0 to 65,535"),
        (["RUN", "--listen", ""], "Give an address"),
        (["RUN", "--coil-timeout", "0.5"], "1 s or more"),
        (["RUN", "--coil-timeout", "nan"], "not nan"),
        (["RUN", "--model", "m.json"], "A replay controls nothing"),
        (["RUN", "--seconds", "0"], "above 0"),
        (["--out", "RUN"], "--overwrite"),
        (["--fast"], "for a replay"),
        (["absent.mrd"], "absent.mrd"),
        (["test.csv"], "mrdamper demo --replay test.csv"),
    ],
)
def test_bad_input_names_its_remedy(cli, recording, opened, words, message):
    ran = cli("monitor", *[recording if word == "RUN" else word for word in words])
    assert ran.code == 2 and message in ran.err
    assert not opened
