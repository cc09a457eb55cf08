import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from mrdamper import InputError, RunError, Scale, check_replay, open_recording, record
from mrdamper.board.stream.recording import recalibrate
from mrdamper_board.storage import CALIBRATION_FILES, Storage
from tests.hil.sources import CALIBRATION, Wobble
from tests.hil.streams import stream_to_end
from tests.needs import ROOT

NEW = replace(CALIBRATION, force=Scale(2e-3, -7.5), note='Kraftaufnehmer "ü" ' * 40)


def after_restart(bench, board, connect):
    board.close()
    bench.reset()
    return connect(bench.port)


def test_it_outlasts_the_power_and_a_cut_while_saving_leaves_the_old_one(virtual, connect):
    bench = virtual()
    board = connect(bench.port)
    board.start()
    board.store_calibration(NEW)
    board = after_restart(bench, board, connect)
    assert (board.calibration, board.warnings) == (NEW, ())
    newest = bench.machine.folder / CALIBRATION_FILES[1]
    newest.write_bytes(newest.read_bytes()[:-9])
    assert after_restart(bench, board, connect).calibration == CALIBRATION


def test_a_save_that_fails_says_so_and_changes_nothing(virtual, connect):
    bench = virtual()
    board = connect(bench.port)
    with pytest.raises(InputError, match="Shorten its note"):
        board.store_calibration(replace(NEW, note="x" * 2048))
    (bench.machine.folder / CALIBRATION_FILES[1]).mkdir()
    with pytest.raises(RunError, match="flash is full"):
        board.store_calibration(NEW)
    assert board.calibration == after_restart(bench, board, connect).calibration == CALIBRATION


@pytest.mark.parametrize(
    ("stored", "said"), [(b"", "Not calibrated"), (b'{"version":99}', "Upgrade"), (b"[", "damaged")]
)
def test_without_one_it_gives_volts_and_says_so(virtual, connect, stored, said):
    bench = virtual(Wobble(calibration=None))
    Storage(f"{bench.machine.folder}/", CALIBRATION_FILES).save(stored)
    bench.reset()
    board = connect(bench.port)
    assert not board.is_calibrated and said in board.warnings[0]
    block = next(filter(len, board.stream()))
    np.testing.assert_allclose(block.force_n, block.counts[:, 1] * 1.2 / 2**23)


def test_a_new_one_in_mid_stream_holds_from_a_named_sample(virtual, connect):
    board = connect(virtual().port, buffer_s=0.5)
    blocks = list(board.stream(1))
    board.use_calibration(NEW)
    blocks += [*board.stream(4), *stream_to_end(board)]
    is_new = [block.calibration == NEW for block in blocks]
    assert is_new == sorted(is_new) and is_new[-1] and not is_new[0]
    np.testing.assert_allclose(blocks[-2].force_n, 2e-3 * (blocks[-2].counts[:, 1] + 7.5))
    assert check_replay(blocks).is_exact


BAD = [
    {"force": None},
    {"displacement": {"per_count": "1e-5", "zero_counts": 0}},
    {"displacement": {"per_count": True, "zero_counts": 0}},
    {"force": {"per_count": 0, "zero_counts": 0}},
    {"force": {"per_count": 1e-320, "zero_counts": 0}},
    {"force": {"per_count": 1e308, "zero_counts": 0}},
    {"force": {"per_count": 1, "zero_counts": float("nan")}},
    {"force": {"per_count": 1, "zero_counts": 1e300}},
    {"temperature": [1, 2]},
    {"coil": {"unit": "V", "full_duty": 1e-320, "maximum": 1e-320}},
    {"force_delay_s": 1e308},
    {"force_limit_n": float("inf")},
    {"force_limit": 100},
    {"note": 5},
]


def test_a_bad_one_is_never_stored(virtual, connect, cli, tmp_path):
    bench = virtual()
    with connect(bench.port) as board:
        record(board, tmp_path / "run.mrd", 0.1)
        for bad in (replace(NEW, force=None), replace(NEW, note=object())):
            with pytest.raises(InputError):
                board.store_calibration(bad)
            with pytest.raises(InputError):
                recalibrate(tmp_path / "run.mrd", bad)
    for change in BAD:
        (tmp_path / "bad.json").write_text(json.dumps(CALIBRATION.as_dict() | change))
        for target in (["--port", bench.port], ["--recording", tmp_path / "run.mrd"]):
            assert cli("calibrate", *target, "--restore", tmp_path / "bad.json").code == 2, change
    assert (
        connect(bench.port).calibration
        == open_recording(tmp_path / "run.mrd").calibration
        == CALIBRATION
    )


@pytest.mark.parametrize("change", [BAD[0], BAD[4], BAD[9]])
def test_a_board_that_holds_a_bad_one_is_reached_and_reset(virtual, cli, change):
    bench = virtual(Wobble(calibration=None))
    storage = Storage(f"{bench.machine.folder}/", CALIBRATION_FILES)
    storage.save(json.dumps(CALIBRATION.as_dict() | change).encode())
    bench.reset()
    shown = cli("calibrate", "--port", bench.port, "--show", "--json").json
    assert shown["warning_codes"] == ["calibration-damaged", "not-calibrated"]
    assert "calibrate --reset" in shown["warnings"][0]
    reset = cli("calibrate", "--port", bench.port, "--reset", "--json").json
    assert (reset["stored"], reset["warning_codes"], storage.load()) == (
        True,
        ["not-calibrated"],
        b"",
    )


def test_a_recording_that_holds_a_bad_one_is_read_as_recorded_and_reset(tmp_path, cli):
    with closing(sqlite3.connect(path := tmp_path / "old.mrd")) as database, database:
        database.executescript((ROOT / "tests/released/recording-1.sql").read_text("utf-8"))
        recorded = open_recording(path).calibration
        bad = json.dumps(recorded.as_dict() | BAD[0])
        database.execute("INSERT INTO about VALUES ('recalibration', ?)", [bad])
    assert open_recording(path).calibration == recorded
    assert "read as it was recorded" in open_recording(path).warnings[0]
    assert cli("calibrate", "--recording", path, "--force-sensitivity", "1kN/V").code == 0
    assert open_recording(path).calibration.force != recorded.force
    assert cli("calibrate", "--recording", path, "--reset").code == 0
    assert (open_recording(path).calibration, open_recording(path).warnings) == (recorded, ())
