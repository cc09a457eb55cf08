import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import mrdamper


def test_a_recording_of_version_3(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "old.mrd")) as database:
        database.executescript(Path(__file__).with_name("recording-3.sql").read_text("utf-8"))
    recording = mrdamper.open_recording(path)
    assert (recording.ending, recording.is_damaged, recording.duration_s) == (None, False, 4.22)
    assert [block.temperature_c[0] for block in recording.blocks()][-1] == pytest.approx(30, abs=1)
    test = mrdamper.read_endurance(path)
    assert (test.cycles, test.complete) == (32, False)
    assert [change.code for change in test.changes] == ["sudden-loss"]
    first = test.first
    assert (first.frequency_hz, first.amplitude_mm, first.drive) == pytest.approx(
        (10.3, 10, 1), 0.01
    )
    forces_n = first.peak_force_n, first.rebound_force_n, first.compression_force_n
    assert (*forces_n, first.force_offset_n) == pytest.approx((1000, 900, -1100, -100), abs=15)
    assert (first.energy_j, first.temperature_c, test.strength) == pytest.approx(
        (38.3, 30, 0.8), 0.01
    )
