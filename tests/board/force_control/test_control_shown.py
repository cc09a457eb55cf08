"""A controlled run in the terminal, in its picture and in what `convert` writes."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import mrdamper
from mrdamper.board.runs.player import Player
from mrdamper.cli.console import live_summary
from mrdamper.models.model_file import save_model
from mrdamper.models.published import spencer_1997
from mrdamper_hil.benches import BENCHES

DAMPING_N_S_MM = 9
#: At ±6 mm and 2 Hz.
PEAK_N = DAMPING_N_S_MM * 6 * 2 * np.pi * 2


def test_the_forces_the_drive_and_the_error_come_first_and_are_kept(virtual, cli):
    virtual("move sine 6 2", bench=BENCHES["spencer"])
    save_model(spencer_1997(), "model.json")
    law = "--damping", DAMPING_N_S_MM, "--model", "model.json"
    said = cli("control", *law, "--seconds", 6, "--out", "run.mrd").out
    rows = {line.split(",")[0]: re.findall(r"-?\d+\.?\d*", line) for line in said.splitlines()}
    assert list(rows)[2:6] == ["wanted", "reachable", "measured", "drive"] and "RLS" not in said
    for force in ("wanted", "measured"):
        assert list(map(float, rows[force])) == pytest.approx([-PEAK_N, PEAK_N], rel=0.1)

    player = Player("run.mrd")
    list(player.blocks())
    forces = live_summary.describe(player.summary(), with_traces=True)[1]
    assert len(re.findall("▁[^█]*█", 2 * forces.rows[0][-1])) in (3, 4)  # Two cycles, twice over.

    forces, _, drive, _, error, *_ = mrdamper.open_recording("run.mrd").plot().axes
    peaks_n = {line.get_label(): np.nanmax(line.get_ydata()) for line in forces.lines}
    assert peaks_n["measured"] == pytest.approx(PEAK_N, rel=0.1) and "wanted" in peaks_n
    assert 1 < np.nanmax(drive.lines[0].get_ydata()) < 2.3
    errors_n = error.patches[0].get_data().values
    last_5_s_n = np.sqrt(np.mean(errors_n[-5:] ** 2))
    assert last_5_s_n == pytest.approx(float(rows["RMS error"][-1]), rel=0.02)

    last = "--segment", len(mrdamper.read_record("run.mrd").block_spans()), "--resample", 200
    for name, flags in (("all.csv", ()), ("last.csv", last)):
        cli("convert", "run.mrd", *flags, "--out", name)
        table, record = pd.read_csv(name), mrdamper.read_record(name)
        np.testing.assert_array_equal(record.force_n, table["force (N)"])
        late = record.time_s > record.time_s[-1] - 4
        missed_n = (table["wanted force (N)"] - DAMPING_N_S_MM * record.velocity_mm_s)[late]
        assert np.std(missed_n.to_numpy()[5:-5]) < 0.03 * PEAK_N
    table = pd.read_csv("all.csv")
    assert table["reachable force (N)"].count() == 6 * 500 < len(table)
    cli("convert", "run.mrd", "--out", "all.mat")
    assert len(mrdamper.read_record("all.mat")) == len(table)

    lines = map(json.loads, cli("monitor", "run.mrd", "--json-lines", "--fast").out.splitlines())
    wanted_n = [it for line in lines for it in line.get("wanted_force_n") or () if it is not None]
    np.testing.assert_allclose(wanted_n, table["wanted force (N)"].dropna(), atol=1e-6)
