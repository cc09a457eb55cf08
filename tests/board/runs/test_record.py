import json
import random
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest

import mrdamper
from mrdamper.board.stream.marks import Note
from mrdamper.board.stream.recording import open_recording
from mrdamper.board.stream.to_record import load_record

HEAVY = {"numba", "scipy", "pandas", "matplotlib", "bokeh"}


def follow(process, samples):
    """Read JSON lines until this many samples have been shown. Returns how many were."""
    while True:
        line = json.loads(process.stdout.readline())
        if line["type"] == "samples" and line["first_sample"] + len(line["time_s"]) >= samples:
            return line["first_sample"] + len(line["time_s"])


def test_as_on_windows_by_socket_and_cp1252_with_no_heavy_import(spawn):
    cp1252 = {"PYTHONIOENCODING": "cp1252:strict", "FORCE_COLOR": "1", "TERM": "xterm"}
    rig = spawn("rig", "--socket", "--fast", env=cp1252)
    port = rig.stdout.readline().decode().strip()
    assert port.startswith("socket://")
    for command, answer in ((b"supply hold 6", b"ok"), (b"dance", b"error")):
        rig.stdin.write(command + b"\n")
        rig.stdin.flush()
        assert rig.stdout.readline().strip() == answer

    arguments = "--port", port, "--seconds", 3, "--out", "θ é.mrd", "--regressor", "physical"
    recorder = spawn("record", *arguments, python=("-X", "importtime"), env=cp1252)
    out, err = (text.decode("cp1252") for text in recorder.communicate())
    assert recorder.returncode == 0, err
    assert "1500 samples at 500 Hz, 0 lost" in out
    assert "yield force" in out
    assert r"Recording: \u03b8 é.mrd" in out
    imported = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    assert "numpy" in imported
    assert not imported & HEAVY
    assert load_record("θ é.mrd").drive.mean() == pytest.approx(6, abs=0.01)
    rig.send_signal(signal.SIGINT)
    assert rig.wait() == 0


@pytest.mark.parametrize(("seconds", "ending"), [(600, "stopped by hand"), ("inf", "complete")])
def test_it_is_read_while_written_and_ctrl_c_ends_it_cleanly(virtual, spawn, seconds, ending):
    virtual(fast=False)
    recorder = spawn("record", "--seconds", seconds, "--out", "run.mrd", "--json-lines")
    shown = follow(recorder, 300)
    early = load_record("run.mrd")
    assert len(early) >= shown - 250
    assert "still being written" in early.warnings[0]
    recorder.send_signal(signal.SIGINT)
    result = json.loads(recorder.stdout.readlines()[-1])
    assert recorder.wait() == 0
    assert b"Traceback" not in recorder.stderr.read()
    recording = open_recording("run.mrd")
    assert recording.samples == result["samples"]
    assert ending in recording.ending
    assert any("ended early" in said for said in result["warnings"]) == (ending != "complete")
    assert [path.name for path in Path().iterdir()] == ["run.mrd"]


def test_a_reader_that_goes_away_costs_no_sample(virtual, spawn):
    virtual()
    recorder = spawn("record", "--seconds", 8, "--out", "run.mrd", "--json-lines")
    follow(recorder, 1)
    recorder.stdout.close()
    assert recorder.wait() == 0
    assert (open_recording("run.mrd").samples, open_recording("run.mrd").ending) == (
        4000,
        "complete",
    )


def test_a_disk_that_refuses_more_ends_the_run_and_keeps_it(virtual, spawn):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    virtual()
    recorder = spawn(
        "record", "--seconds", 600, "--out", "run.mrd", "--json", preexec_fn=limit_files
    )
    out, err = recorder.communicate()
    assert recorder.returncode == 1
    assert b"Free some space" in err
    assert open_recording("run.mrd").samples >= json.loads(out)["samples"] - 250 > 0


@pytest.mark.parametrize("kills", [2, pytest.param(50, marks=pytest.mark.soak)])
def test_kill_9_costs_half_a_second_at_most(virtual, spawn, kills):
    virtual(fast=False)
    for kill in range(kills):
        recorder = spawn("record", "--seconds", 600, "--out", f"{kill}.mrd", "--json-lines")
        shown = follow(recorder, random.Random(kill).randrange(260, 500))
        time.sleep(random.Random(kill).uniform(0, 0.1))
        recorder.kill()
        recorder.wait()
        shutil.copy(f"{kill}.mrd", "alone.mrd")
        assert len(load_record(f"{kill}.mrd")) >= shown - 250
        assert len(load_record("alone.mrd")) > 0


def test_the_library_records_run_after_run(virtual):
    _, machine = virtual()
    with mrdamper.connect(buffer_s=0.1) as board:
        for level in (2, 8):
            board.start()
            board.set_drive(level)
            summary = mrdamper.record(board, f"{level}.mrd", 6, notes=["warm"])
            assert (summary.samples, summary.drive) == (3000, pytest.approx(level, abs=0.02))
            assert machine.duty == 0
            recording = mrdamper.open_recording(f"{level}.mrd")
            assert [note.text for note in recording.events(Note)] == ["warm"]
            assert mrdamper.diagnose(recording).replay.is_exact


def test_a_recording_begun_in_mid_run_replays_through_controls_and_a_reset(virtual):
    _, machine = virtual(fast=False)

    def let_pass(samples):
        until = run.view.status().samples + samples
        while run.view.status().samples < until:
            assert not run.wait(0.01), run.error

    with mrdamper.connect() as board, mrdamper.LiveRun(board) as run:
        run.start()
        let_pass(100)
        run.start_recording("run.mrd")
        for control in (board.freeze, board.reset_estimators, machine.reset):
            let_pass(100)
            control()
        while not run.view.status().lost_samples:
            let_pass(1)
        let_pass(400)
    replay = mrdamper.diagnose(open_recording("run.mrd")).replay
    assert replay.is_exact
    assert replay.compared > 600
    record = load_record("run.mrd")
    assert record.start_s >= 0.2
    assert sum(gap.missing_s for gap in record.gaps) == pytest.approx(
        run.view.status().lost_samples / 500
    )


def test_an_old_recording_is_kept_and_a_still_damper_is_pointed_out(virtual, cli):
    virtual("move hold")
    Path("run.mrd").write_text("precious")
    arguments = "record", "--seconds", 1.5, "--out", "run.mrd", "--json"
    refused = cli(*arguments)
    assert (refused.code, Path("run.mrd").read_text()) == (2, "precious")
    assert cli(*arguments, "--overwrite", "--drive-level", "0.5").code == 2
    assert Path("run.mrd").read_text() == "precious"
    result = cli(*arguments, "--overwrite", "--drive-level", "0.5A").json
    assert "has not moved" in result["warnings"][0]
    record = load_record("run.mrd")
    assert (set(record.drive), record.drive_unit) == ({0.5}, "A")
    assert "without --regressor physical" in cli("learnt", "run.mrd").err
    before = Path("run.mrd").read_bytes()
    failed = cli(*arguments, "--overwrite", "--regressor", "physical", "--save-model", "m.json")
    assert (failed.code, Path("run.mrd").read_bytes()) == (1, before)
    assert json.loads(failed.out)["recording"] == "run-2.mrd"
    assert len(load_record("run-2.mrd")) == 750
