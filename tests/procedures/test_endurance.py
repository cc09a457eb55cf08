"""`sweep endurance` through the real firmware, from its start to its sheet."""

import json
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mrdamper
from tests.cases.endurance import PEAK_N, SimulatedDamper, endure, step

pytestmark = pytest.mark.slow
SWEEP = "sweep", "endurance", "--levels", "4V", "--out", "life.mrd"


def weaken_after(rig, seconds, strength):
    read, samples = rig.read, [0]

    def counting(count, duty):
        samples[0] += count * bool(duty)
        rig.actuator.strength = strength if samples[0] > seconds * 500 else 1.0
        return read(count, duty)

    rig.read = counting


def statuses(process):
    lines = map(json.loads, process.stdout)
    return (line for line in lines if line["type"] != "samples")


def test_it_counts_its_cycles_and_can_be_taken_further(virtual, cli):
    _, machine = virtual("move sine 0.25 12")
    result = cli(*SWEEP, "--cycles", 60, "--json", "--plot", "life.png").json
    assert (result["cycles"], result["complete"], result["warnings"]) == (60, True, [])
    assert result["strength"] == pytest.approx(1, abs=0.01)
    assert result["first"]["peak_force_n"] == pytest.approx(3.7, abs=0.07)  # Kaul's, at 4 V
    level = result["levels"][0]
    assert level["end_sample"] - level["sample"] == pytest.approx(60 * 500 / 12, abs=3)
    assert machine.duty == 0 and Path("life.png").exists()
    assert cli(*SWEEP, "--cycles", 100, "--resume", "--json").json["cycles"] == 100
    found = cli("diagnose", "life.mrd", "--json").json
    assert found["replay"]["compared"] > 1000
    assert (found["replay"]["different"], found["replay"]["states_different"]) == (0, 0)
    assert cli("cycles", "life.mrd", "--out", "cycles.csv").code == 0
    assert pd.read_csv("cycles.csv")["cycle"].tolist() == list(range(1, 101))


def test_the_stated_loss_drops_the_trip_output_and_exits_with_1(virtual, cli):
    rig, machine = virtual("move sine 0.25 12", has_trip_output=True)
    weaken_after(rig, 6, 0.9)
    ran = cli(*SWEEP, "--cycles", 5000, "--stop-at-loss", 10, "--json")
    result = json.loads(ran.out)
    assert (ran.code, result["complete"], machine.duty, machine.trip_output) == (1, False, 0, False)
    assert 60 < result["cycles"] <= 80
    assert result["strength"] == pytest.approx(0.9, abs=0.01)
    assert "sudden-loss" in result["warning_codes"]
    assert [it.cause for it in mrdamper.open_recording("life.mrd").events(mrdamper.Trip)] == [
        "alarm"
    ]


def test_after_an_outage_the_coil_stays_off_until_it_is_resumed(virtual, spawn, cli):
    _, machine = virtual("move sine 0.25 12", fast=False)
    process = spawn(*SWEEP, "--cycles", 50, "--json-lines")
    lines = statuses(process)
    status = next(line for line in lines if line["cycles"] > 12)
    assert status["seconds_left"] == pytest.approx((50 - status["cycles"]) / 12, rel=0.2)
    machine.unplug()
    unplugged_s = time.monotonic()
    time.sleep(1.5)
    machine.plug()
    *_, result = lines
    assert (process.wait(), result["complete"], machine.duty) == (1, False, 0)
    assert b"--resume" in process.stderr.read()
    outage_s = time.monotonic() - unplugged_s
    resumed = cli(*SWEEP, "--cycles", 50, "--resume", "--json").json
    whole_s = time.monotonic() - unplugged_s
    assert (resumed["cycles"], resumed["warning_codes"]) == (50, ["cycles-missed"])
    assert 12 * outage_s < resumed["missed_cycles"] < 12 * whole_s
    assert resumed["first"] == result["first"]


def test_kill_9_loses_under_a_second_and_the_test_goes_on(virtual, spawn, cli):
    virtual("move sine 0.25 12", fast=False)
    process = spawn(*SWEEP, "--cycles", 5000, "--json-lines")
    status = next(line for line in statuses(process) if line["cycles"] > 45)
    assert cli(*SWEEP, "--cycles", 5000, "--resume").code == 2  # It is still being written.
    process.kill()
    process.wait()
    Path("copy.mrd").write_bytes(Path("life.mrd").read_bytes())
    for name in ("copy.mrd", "life.mrd"):
        test, recording = mrdamper.read_endurance(name), mrdamper.open_recording(name)
        assert test.cycles > status["cycles"] - 6 and recording.duration_s > status["seconds"] - 1
        assert test.last.time_s > recording.duration_s - 1 and test.ends()[1].last == test.cycles
    before = mrdamper.read_record("life.mrd")
    assert cli(*SWEEP, "--cycles", test.cycles + 5, "--resume").code == 0
    after = mrdamper.read_record("life.mrd")
    np.testing.assert_array_equal(after.force_n[: len(before)], before.force_n)
    assert mrdamper.read_endurance("life.mrd").rows["number"].tolist()[-6:] == [
        *range(test.cycles, test.cycles + 6)
    ]
    assert mrdamper.open_recording("life.mrd").warnings == ()


def test_what_would_spoil_a_test_is_refused_with_the_coil_off(virtual, cli):
    virtual()
    assert cli(*SWEEP, "--cycles", 30, "--resume").code == 2
    with mrdamper.connect() as board:
        assert mrdamper.sweep_endurance(board, "life.mrd", cycles=5, drive=4).cycles == 5
        mrdamper.record(board, "plain.mrd", 0.1)
        calibration = board.calibration
        board.use_calibration(replace(calibration, force=mrdamper.Scale(1e-6)))
        with pytest.raises(mrdamper.InputError, match="calibrat"):
            mrdamper.sweep_endurance(board, "life.mrd", cycles=30, drive=4, resume=True)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for line in (
        "--levels 4 --cycles 30 --out life.mrd",
        "--levels 4 --cycles 5 --out life.mrd --resume",
        "--levels 5 --cycles 30 --out life.mrd --resume",
        "--levels 4 --cycles 30 --out life.mrd --resume --rate 1000",
        "--levels 4 --cycles 30 --out life.mrd --resume --overwrite",
        "--levels 4 --cycles 30 --out plain.mrd --resume",
        *(f"--levels {levels} --cycles 30 --out new.mrd" for levels in ("2,4", "11", "1A", "nan")),
    ):
        assert cli("sweep", "endurance", *line.split()).code == 2, line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_sheet_has_every_cycle_and_the_first_loops_over_the_last():
    endure("life.mrd", 400, SimulatedDamper(strength=step(300, 1, 0.4), block_samples=200))
    report = mrdamper.write_report("sheet.html", "life.mrd")
    (test,) = report.endurance
    assert (test.cycles, report.conclusions[0].caution) == (400, True)
    assert [it.code for it in report.warnings] == ["sudden-loss"]
    assert report.characteristics.levels[0].peak_force_n == pytest.approx(PEAK_N, rel=0.02)
    force, energy, loops, _ = test.plot().axes
    for axes in (force, energy):
        cycles, values = axes.lines[0].get_data()
        assert (cycles[0], cycles[-1]) == (1, 400)
        assert values[-1] / values[0] == pytest.approx(0.4, abs=0.02)
    peaks_n = [np.ptp(line.get_ydata()) / 2 for line in loops.lines]
    assert peaks_n == pytest.approx([PEAK_N, 0.4 * PEAK_N], rel=0.03)


def test_damaged_measures_are_named_and_the_rest_are_read():
    endure("life.mrd", 300, SimulatedDamper(block_samples=200))
    with closing(sqlite3.connect("life.mrd")) as database, database:
        database.execute("UPDATE cycles SET checksum = 0 WHERE id = 2")
    assert [it.cycles for it in mrdamper.open_recording("life.mrd").damage] == [84]
    test = mrdamper.read_endurance("life.mrd")
    assert (test.cycles, len(test.rows), test.changes) == (300, 216, ())
    with pytest.raises(mrdamper.InputError):
        endure("life.mrd", 400, SimulatedDamper(), resume=True)
