"""Whatever happens to a file, each sample that comes out of it is the one that went in."""

import random
import sqlite3
import zlib
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mrdamper.board.stream import events
from mrdamper.board.stream.damage import Damage
from mrdamper.board.stream.marks import Note
from mrdamper.board.stream.recorder import Recorder
from mrdamper.board.stream.recording import open_recording, recalibrate
from mrdamper.board.stream.salvage import rows_on_leaves
from mrdamper.board.stream.to_record import load_record
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import Scale
from tests.board.stream.streams import CALIBRATION, DESCRIPTION, block, counts_at
from tests.needs import ROOT

SAMPLES, LOST, DOUBLED_FROM, NOTES = 6000, range(2000, 2100), 3000, 60
DOUBLED = replace(CALIBRATION, displacement=Scale(0.002))
SECTOR = 512


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """With a true loss, a change of calibration, and rows both shorter and longer than a page."""
    path = tmp_path_factory.mktemp("damage") / "whole.mrd"
    recorder = Recorder(path, DESCRIPTION)
    for first in range(0, SAMPLES, 100):
        recorder.mark(Note(first, f"note {first} " + "." * 100))
        if first not in LOST:
            lost = (events.Loss(first, len(LOST), "link"),) * (first == LOST.stop)
            calibration = DOUBLED if first >= DOUBLED_FROM else CALIBRATION
            report = {
                "report": np.int32([first // 200 if first > 4000 else first]),
                "report_sample": first // 200 if first > 4000 else first,
            }
            recorder.add(block(first, 100, events=lost, calibration=calibration, **report))
    recorder.close()
    return path.read_bytes()


def overwritten_sector(data, chance):
    at = SECTOR * chance.randrange(len(data) // SECTOR)
    elsewhere = SECTOR * chance.randrange(len(data) // SECTOR)
    fills = chance.randbytes(SECTOR), bytes(SECTOR), b"\xff" * SECTOR, data[elsewhere:][:SECTOR]
    return data[:at] + chance.choice(fills) + data[at + SECTOR :]


def flipped_bit(data, chance):
    """Half of them in a page's first bytes, which say where its rows are."""
    at = chance.randrange(len(data))
    at = chance.choice([at, at - at % 4096 + chance.randrange(16)])
    return data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :]


def cut_off(data, chance):
    return data[: chance.randrange(len(data) // 4, len(data))]


def checked_samples(path, per_count=None):
    recording, record = open_recording(path), load_record(path)
    numbers = np.rint(record.time_s * 500).astype(int)
    counts = counts_at(numbers)
    per_count = per_count or np.where(numbers < DOUBLED_FROM, 0.001, 0.002)
    np.testing.assert_allclose(record.displacement_mm, counts[:, 0] * per_count)
    np.testing.assert_allclose(record.force_n, (counts[:, 1] - 10) * -0.5)
    named = sum(damage.samples for damage in recording.damage)
    losses = len(LOST) * (not any(damage.events for damage in recording.damage))
    assert SAMPLES - len(LOST) <= len(record) + named <= SAMPLES - losses
    assert len(recording.events(Note)) == NOTES or any(it.events for it in recording.damage)
    if recording.damage:
        assert "damaged" in record.warnings[0] and "Left out: " in record.warnings[0]
    return len(record)


@pytest.mark.parametrize(("harm", "trials"), [(overwritten_sector, 250), (flipped_bit, 150)])
@pytest.mark.slow
def test_damage_anywhere_costs_a_few_named_rows_and_no_more(whole, tmp_path, harm, trials):
    kept = []
    for seed in range(trials):
        (tmp_path / "run.mrd").write_bytes(harm(whole, random.Random(seed)))
        kept.append(checked_samples(tmp_path / "run.mrd"))
    assert SAMPLES - len(LOST) - 400 <= min(kept) < SAMPLES - len(LOST)


def test_a_cut_off_end_costs_only_what_is_gone(whole, tmp_path):
    for seed in range(100):
        left = (tmp_path / "run.mrd").write_bytes(cut_off(whole, random.Random(seed)))
        assert checked_samples(tmp_path / "run.mrd") > SAMPLES * left / len(whole) - 1000


def test_no_sector_of_the_first_pages_holds_the_only_copy_of_a_recalibration(whole, tmp_path):
    path = tmp_path / "run.mrd"
    path.write_bytes(whole)
    recalibrate(path, replace(CALIBRATION, displacement=Scale(0.5)))
    data = path.read_bytes()
    for at in range(0, 8 * 4096, SECTOR):
        path.write_bytes(data[:at] + bytes(SECTOR) + data[at + SECTOR :])
        assert checked_samples(path, per_count=0.5) >= SAMPLES - len(LOST) - 400


def edited(whole, path, statement):
    path.write_bytes(whole)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)
    return path


def test_a_damaged_block_is_a_named_gap_and_diagnose_lists_it(whole, tmp_path, cli):
    statement = "UPDATE blocks SET samples = zeroblob(length(samples)) WHERE first_sample = 3000"
    path = edited(whole, tmp_path / "run.mrd", statement)
    assert open_recording(path).damage == (Damage(3000, 3100, samples=100),)
    assert "100 samples from 6.000 to 6.200 s" in load_record(path).warnings[0]
    assert checked_samples(path) == SAMPLES - 200
    found = cli("diagnose", path, "--json").json
    assert (found["damage"][0]["first_sample"], found["lost_samples"]) == (3000, 200)
    assert "Damaged: 100 samples from 6.000 to 6.200 s" in cli("diagnose", path).out
    with pytest.raises(InputError, match="damaged"):
        recalibrate(path, CALIBRATION)


def test_a_file_that_changes_after_it_was_opened_gives_no_wrong_sample(whole, tmp_path):
    recording = open_recording(edited(whole, tmp_path / "run.mrd", "SELECT 1"))
    edited(whole, tmp_path / "run.mrd", "UPDATE blocks SET first_sample = 1 WHERE id = 9")
    with pytest.raises(InputError, match="changed since"):
        list(recording.blocks())


def test_the_checksum_is_the_one_that_the_manual_describes(whole, tmp_path):
    with closing(sqlite3.connect(edited(whole, tmp_path / "run.mrd", "SELECT 1"))) as database:
        joined = "id || '|' || block || '|' || sample || '|' || kind || '|' || details"
        for text, checksum in database.execute(f"SELECT {joined}, checksum FROM events"):
            assert zlib.crc32(text.encode()) == checksum


def test_the_pages_give_the_rows_that_sqlite_does(tmp_path):
    sizes = [0, 1, 127, 128, *range(4040, 4070), *range(8130, 8160), 100_000]
    rows = [
        (n + 1, -(3**n % 2**62), None, n % 2, bytes([n]) * size) for n, size in enumerate(sizes)
    ]
    with closing(sqlite3.connect(tmp_path / "any.db")) as database, database:
        database.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, a, b, c, d)")
        database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", rows)
    assert sorted(rows_on_leaves(tmp_path / "any.db")) == rows


def test_damage_to_version_1_is_never_a_traceback(tmp_path):
    path: Path = tmp_path / "old.mrd"
    with closing(sqlite3.connect(path)) as database:
        database.executescript((ROOT / "tests/released/recording-1.sql").read_text("utf-8"))
    data, refused = path.read_bytes(), 0
    for seed in range(150):
        harm = (overwritten_sector, flipped_bit, cut_off)[seed % 3]
        path.write_bytes(harm(data, random.Random(seed)))
        try:
            assert len(load_record(path)) <= 50
        except InputError:
            refused += 1
    assert 0 < refused < 100
