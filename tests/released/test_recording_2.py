import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import mrdamper


def test_a_recording_of_version_2(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.mrd")) as database:
        database.executescript(Path(__file__).with_name("recording-2.sql").read_text("utf-8"))
    recording = mrdamper.open_recording(tmp_path / "old.mrd")
    assert (recording.samples, recording.ending, recording.is_damaged) == (33, "complete", False)
    assert recording.events(mrdamper.Triggered)[0].sample == 5
    free, controlled = recording.blocks()
    assert mrdamper.check_replay([free]).is_exact and free.wanted_force_n is None
    damping_n = 9 * 500 * np.diff(controlled.displacement_mm).mean()
    assert controlled.wanted_force_n.mean() == pytest.approx(damping_n, rel=0.1)
    assert controlled.commanded_drive.tolist() == [0] * 17
    record = mrdamper.read_record(tmp_path / "old.mrd")
    assert record.gaps[0].missing_s == pytest.approx(3.26)
    assert "damping 9 N s/mm" in " ".join(record.notes)
