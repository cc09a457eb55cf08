"""A recorder that writes flat out spends nearly all its time inside SQLite, so kills land there."""

import random
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from mrdamper.board.stream.recorder import Recorder
from mrdamper.board.stream.recording import open_recording
from mrdamper.errors import RunError
from tests.board.stream.streams import DESCRIPTION, block, counts_at, stream
from tests.needs import ROOT

HALF_A_SECOND = 250

# It forks, to spare fifty imports. The recorder's clock follows the samples, as at a real rig.
KILLER = """
import itertools, mmap, os, pathlib, signal, sys, time, types
from mrdamper.board.stream import recorder
from tests.board.stream.streams import DESCRIPTION, block

given = memoryview(mmap.mmap(-1, 8)).cast("q")
recorder.time = types.SimpleNamespace(monotonic=lambda: given[0] / 500)
for line in sys.stdin:
    delay_s, path = line.rstrip().split(" ", 1)
    given[0] = 0
    if not (child := os.fork()):
        writer = recorder.Recorder(pathlib.Path(path), DESCRIPTION)
        for first in itertools.count(0, 50):
            given[0] = first + 50
            writer.add(block(first, 50))
    while given[0] < 300:
        time.sleep(0.001)
    time.sleep(float(delay_s))
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    print(given[0], flush=True)
"""


def true_samples_in(path):
    counts = np.concatenate([each.counts for each in open_recording(path).blocks()])
    np.testing.assert_array_equal(counts, counts_at(np.arange(len(counts))))
    return len(counts)


def test_after_kill_9_at_fifty_moments_half_a_second_is_missing_at_most(tmp_path):
    moments = random.Random(0)
    orders = "".join(f"{moments.uniform(0, 0.02)} {tmp_path / str(n)}\n" for n in range(50))
    ran = subprocess.run(
        [sys.executable, "-c", KILLER], input=orders, capture_output=True, text=True, cwd=ROOT
    )
    given = list(map(int, ran.stdout.split()))
    assert len(given) == 50, ran.stderr
    for number, samples in enumerate(given):
        alone = shutil.copy(tmp_path / str(number), tmp_path / "without its log")
        assert true_samples_in(tmp_path / str(number)) >= samples - HALF_A_SECOND
        assert true_samples_in(alone) >= samples - HALF_A_SECOND


def test_a_disk_that_fills_up_leaves_one_whole_file(tmp_path, monkeypatch):
    def usage(_):
        return SimpleNamespace(free=400_000 - sum(it.stat().st_size for it in tmp_path.iterdir()))

    monkeypatch.setattr("shutil.disk_usage", usage)
    recorder, given = Recorder(tmp_path / "run.mrd", DESCRIPTION), 0
    with pytest.raises(RunError, match="the disk is full") as raised:
        for given in range(10, 100_000, 10):
            recorder.add(block(given - 10))
    recorder.close(str(raised.value))
    assert [path.name for path in tmp_path.iterdir()] == ["run.mrd"]
    assert true_samples_in(tmp_path / "run.mrd") == given
    assert "the disk is full" in open_recording(tmp_path / "run.mrd").warnings[0]


def test_a_log_left_by_a_crash_does_not_leak_into_a_new_recording(tmp_path):
    path, log = tmp_path / "run.mrd", tmp_path / "run.mrd-wal"
    for stop in (5000, 50):
        recorder = Recorder(path, DESCRIPTION, overwrite=True)
        for each in stream(0, stop):
            recorder.add(each)
        left = Path(f"{recorder.path}-wal").read_bytes()
        recorder.close()
        assert true_samples_in(path) == stop
        log.write_bytes(left)
