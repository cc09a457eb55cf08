import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mrdamper.board.stream import events
from mrdamper.board.stream.calibration import CoilCalibration
from mrdamper.board.stream.joining import join_blocks
from mrdamper.board.stream.marks import LevelHeld, Note, StageBegan
from mrdamper.board.stream.recorder import Recorder
from mrdamper.board.stream.recording import open_recording, recalibrate
from mrdamper.board.stream.to_record import load_record
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import Scale
from mrdamper.records.record import Gap
from mrdamper_core.state import STATE_WORDS
from tests.board.stream.streams import CALIBRATION, DESCRIPTION, block, counts_at, stream

WITH_COIL = replace(CALIBRATION, coil=CoilCalibration("A", 2.0, 1.0))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run #1 100% ü?.mrd"


def write(path, blocks, marks=(), **options):
    recorder = Recorder(path, DESCRIPTION, **options)
    for mark in marks:
        recorder.mark(mark)
    for each in blocks:
        recorder.add(each)
    recorder.close()


def all_counts(path):
    return np.concatenate([each.counts for each in open_recording(path).blocks()])


def test_samples_reports_and_every_kind_of_event_come_back(path):
    happened = (
        events.Patched(3, ((5, (1, -2)), (9, (7,)))),
        events.Recalibrated(4, WITH_COIL),
        events.DriveSet(5, 0.5, 2.0),
        events.Fault(6, "bad CRC", "A bad CRC."),
        events.Trip(7, "force limit", "Too much force."),
        events.Reconnected(8, was_reset=True),
        events.Loss(9, 2, "link"),
        events.TripCleared(9),
        events.Triggered(9, rising=False),
        events.ControlStopped(9),
    )
    state = np.resize(np.int32([-(2**31), 2**31 - 1]), STATE_WORDS)
    marks = [Note(0, "<b>θ</b>'); DROP TABLE blocks"), StageBegan(1, "a"), LevelHeld(2, 9, 1.0, 3)]
    reported = {"report": state, "report_sample": 20}
    write(
        path,
        [
            block(0, events=happened),
            block(10, 0, events=(events.Snapshot(0, state),)),
            *stream(10, 20),
            *stream(20, 600, **reported),
        ],
        marks,
    )
    recording = open_recording(path)
    blocks = list(recording.blocks())
    assert (recording.samples, recording.ending) == (600, "complete")
    assert recording.description == DESCRIPTION
    np.testing.assert_array_equal(all_counts(path), counts_at(np.arange(600)))
    np.testing.assert_array_equal(
        blocks[-1].prediction_counts[-1], block(599, 1).prediction_counts[0]
    )
    assert blocks[0].events[:10] == happened
    assert [recording.events(type(mark))[0] for mark in marks] == marks
    np.testing.assert_array_equal(recording.events(events.Snapshot)[0].state, state)
    assert blocks[0].report is None
    np.testing.assert_array_equal(blocks[-1].report, state)
    assert (blocks[-1].report_sample, blocks[-1].health.sample) == (20, 550)
    assert list(path.parent.iterdir()) == [path]


def test_the_wanted_force_the_drive_and_the_law_come_back(path):
    control = np.tile(np.int32([30, 20, 65535]), (10, 1))
    started = events.ControlStarted(10, {"description": "9 N s/mm"}, np.int32([1, -2]))
    controlled = block(10, control_counts=control, events=(started,), calibration=WITH_COIL)
    write(path, [block(0, calibration=WITH_COIL), controlled, block(20, calibration=WITH_COIL)])
    before, during, after = (recording := open_recording(path)).blocks()
    assert before.wanted_force_n is after.commanded_drive is None
    np.testing.assert_allclose(during.wanted_force_n, -10)
    np.testing.assert_allclose(during.reachable_force_n, -5)
    np.testing.assert_allclose(during.commanded_drive, 2)
    whole_n = join_blocks([before, during, after]).wanted_force_n
    np.testing.assert_array_equal(np.flatnonzero(np.isfinite(whole_n)), np.arange(10, 20))
    assert recording.events(events.ControlStarted)[0].state.tolist() == [1, -2]
    assert "controlled from 0.020 s: 9 N s/mm" in load_record(path).notes[-1]


def test_a_recording_begun_late_lasts_from_its_first_sample(path):
    write(path, stream(29_500, 30_000))
    recording = open_recording(path)
    assert (recording.first_sample, recording.duration_s) == (29_500, 1)


def test_a_record_has_units_gaps_levels_and_notes(path):
    lost = events.Loss(150, 50, "link")
    write(
        path,
        [*stream(20, 100), block(150, events=(lost,)), *stream(160, 200)],
        [StageBegan(23, "0 A"), StageBegan(170, "1 A"), Note(50, "warm")],
    )
    record = load_record(path)
    numbers = np.r_[20:100, 150:200]
    np.testing.assert_allclose(record.time_s, numbers / 500)
    np.testing.assert_allclose(record.displacement_mm, numbers / 1000)
    np.testing.assert_allclose(record.force_n, 1.5 * numbers + 5)
    assert (record.gaps, record.level_starts) == ((Gap(80, 0.1),), (100,))
    assert "note at 0.1 s: warm" in record.notes[-1]
    assert len(record.warnings) == 1
    assert "50 samples were lost on the link" in record.warnings[0]


@pytest.mark.parametrize(
    ("duty", "fields", "about", "expected", "said"),
    [
        (65535, {"calibration": WITH_COIL}, {}, 2.0, "commanded"),
        (0, {"calibration": WITH_COIL}, {}, None, None),
        (0, {}, {"drive_level": "250mA"}, 0.25, "stated"),
        (
            30,
            {
                "calibration": replace(WITH_COIL, drive=Scale(0.01), drive_unit="A"),
                "drive_is_measured": True,
            },
            {},
            0.3,
            "as measured",
        ),
    ],
)
def test_the_drive_says_where_it_came_from(path, duty, fields, about, expected, said):
    write(path, [block(0, counts=np.tile([1, 2, duty, 0], (10, 1)), **fields)], **about)
    record = load_record(path)
    if expected is None:
        assert record.drive is None
    else:
        np.testing.assert_allclose(record.drive, expected)
        assert record.drive_unit == "A"
        assert said in record.notes[0]


def test_recalibrating_keeps_the_counts_and_takes_out_a_delay(path):
    write(path, stream(0, 200, calibration=DESCRIPTION.in_volts()))
    assert "Not calibrated: displacement and force" in load_record(path).warnings[0]
    recalibrate(path, replace(CALIBRATION, force=Scale(-2), force_delay_s=0.003))
    record = load_record(path)
    np.testing.assert_allclose(record.force_n, 6 * (record.time_s * 500 + 1.5))
    np.testing.assert_array_equal(all_counts(path), counts_at(np.arange(200)))
    assert not record.warnings


def test_a_calibration_that_changes_applies_from_there_on(path):
    doubled = replace(CALIBRATION, displacement=Scale(0.002))
    write(path, [*stream(0, 30), *stream(30, 60, calibration=doubled)])
    np.testing.assert_allclose(load_record(path).displacement_mm[29:31], [0.029, 0.060])


def test_it_reads_while_written_and_the_file_alone_has_the_samples(path, tmp_path):
    recorder = Recorder(path, DESCRIPTION)
    recorder.add(block(0, 300))
    early = open_recording(path)
    reading = early.blocks()
    assert len(next(reading)) == 300
    shutil.copy(path, tmp_path / "alone.mrd")
    for each in stream(300, 1000):
        recorder.add(each)
    assert not list(reading)
    assert 750 <= len(load_record(path)) <= 1000
    assert "never closed" in load_record(path).warnings[0]
    with pytest.raises(InputError, match="in use"):
        Recorder(path, DESCRIPTION, overwrite=True)
    recorder.close()
    assert open_recording(path).samples == 1000
    assert open_recording(tmp_path / "alone.mrd").samples == 300
    assert not list(tmp_path.glob("alone.mrd-*"))


def test_an_old_recording_goes_only_when_asked_and_when_samples_come(path):
    write(path, stream(0, 50))
    with pytest.raises(InputError, match="--overwrite"):
        write(path, stream(0, 20))
    write(path, [block(0, 0)], overwrite=True)
    assert open_recording(path).samples == 50
    write(path, stream(0, 20), overwrite=True)
    assert open_recording(path).samples == 20


def test_a_run_that_fails_is_kept_beside_the_recording_that_it_was_to_replace(path):
    write(path, stream(0, 50))
    recorder = Recorder(path, DESCRIPTION, overwrite=True)
    recorder.add(block(0, 20))
    assert open_recording(path).samples == 50
    recorder.close("the coil tripped")
    assert recorder.path == path.with_stem(f"{path.stem}-2")
    assert [open_recording(each).samples for each in (path, recorder.path)] == [50, 20]


def test_a_pipe_is_not_replaced_by_a_recording(path):
    os.mkfifo(path)
    with pytest.raises(InputError, match="device or a pipe"):
        Recorder(path, DESCRIPTION, overwrite=True)


@pytest.mark.parametrize("share", [0.3, 0.5, 0.77, 0.999])
def test_a_copy_that_was_cut_short_gives_only_true_samples_and_says_so(path, share):
    write(path, stream(0, 20_000))
    whole = path.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    counts = all_counts(path)
    assert len(counts) > 0.9 * share * 20_000 - 1000
    np.testing.assert_array_equal(counts, counts_at(np.arange(len(counts))))
    assert "cut short" in load_record(path).warnings[0]


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("PRAGMA user_version = 4", "Upgrade mrdamper"),
        ("DELETE FROM blocks", "no samples"),
        ("UPDATE blocks SET calibration = '{'", "no samples"),
        ("UPDATE blocks SET first_sample = first_sample + 1", "no samples"),
    ],
)
def test_what_cannot_be_read_is_refused(path, statement, said):
    write(path, stream(0, 20))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)
    with pytest.raises(InputError, match=said):
        load_record(path)


@pytest.mark.parametrize("content", [None, b"", b"time,force\n" * 100])
def test_other_files_are_refused(path, content):
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=r"Cannot read|not a recording"):
        load_record(path)


def test_on_a_windows_share_it_is_recorded_with_no_shared_memory_and_opens(path, monkeypatch):
    # There, a path's first folder is the server, which a URI holds as its host.
    as_uri = Path.as_uri
    monkeypatch.setattr(Path, "as_uri", lambda self: as_uri(self).replace("file:///", "file://"))
    recorder = Recorder(path, DESCRIPTION)
    for each in stream(0, 1000):
        recorder.add(each)
    assert not Path(f"{path}-shm").exists()
    for ending in ("", "-wal"):
        shutil.copy(f"{path}{ending}", path.with_name(f"killed.mrd{ending}"))
    recorder.close()
    recording = open_recording(path)
    assert (recording.samples, recording.is_damaged) == (1000, False)
    assert open_recording(path.with_name("killed.mrd")).samples >= 750


@pytest.mark.parametrize(("began", "starts"), [(10, ()), (300, (300,))])
def test_a_long_wait_before_a_ramp_is_a_block_of_its_own(path, began, starts):
    counts = counts_at(np.arange(1000))
    counts[:, 2] = 60 * np.maximum(np.arange(1000) - began, 0)
    write(path, [block(0, counts=counts, calibration=WITH_COIL)], [StageBegan(began, "ramp")])
    assert load_record(path).level_starts == starts
