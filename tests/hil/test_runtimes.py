"""The virtual boards themselves, and what the firmware promises on any of them."""

import subprocess
import sys

import numpy as np
import pytest

from mrdamper import RunError, check_replay
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.toolchain.micropython import build, compile_source
from mrdamper_hil.virtual import interpreter, process
from mrdamper_hil.virtual.board import VirtualBoard
from tests.hil.sources import Wobble, wobble
from tests.hil.streams import joined, stream_to_end

MOST_BYTES_PER_S = 23_040


@pytest.fixture
def without_micropython(monkeypatch, tmp_path):
    monkeypatch.setenv("MRDAMPER_MICROPYTHON", str(tmp_path / "absent"))
    interpreter.find_micropython.cache_clear()
    yield
    interpreter.find_micropython.cache_clear()


def assert_streams_exactly(board):
    blocks = list(board.stream(0.6))
    np.testing.assert_array_equal(joined(blocks, "counts")[:, :2], wobble(range(300))[:, :2])
    replay = check_replay(blocks)
    assert replay.is_exact and replay.compared == 300


def test_without_micropython_the_same_source_runs_on_cpython_and_says_so(
    without_micropython, closing, connect
):
    bench = closing(VirtualBoard(Wobble(), fast=True, transport="socket"))
    (warning,) = bench.warnings
    assert "runs on CPython" in warning and "absent does not run" in warning
    board = connect(bench.port)
    assert bench.port.startswith("socket://127.0.0.1:")
    assert bench.runtime == board.description.runtime == "cpython"
    assert_streams_exactly(board)


def test_where_viper_has_no_emitter_the_kernels_run_as_bytecode(virtual, connect, monkeypatch):
    packages = "mrdamper_core", "mrdamper_board", process.GUEST
    monkeypatch.setattr(process, "_compiled_firmware", lambda: build(None, packages, entry="main"))
    assert_streams_exactly(connect(virtual().port))


def test_the_heap_is_locked_while_it_samples(connect, monkeypatch):
    """So every other test here shows that nothing allocates."""
    greedy = compile_source("greedy.py", "def step(*counts): return list(counts)", None)
    files = process._compiled_firmware() | {"mrdamper_core/identifier.mpy": greedy}
    monkeypatch.setattr(process, "_compiled_firmware", lambda: files)
    with pytest.raises(RunError, match="MemoryError"), VirtualBoard(Wobble()) as bench:
        list(connect(bench.port, reconnect_s=0).stream(1))


@pytest.mark.parametrize("regressor", ["paper", "physical"])
def test_the_stream_with_theta_at_10_hz_takes_under_23_kb_a_second(virtual, connect, regressor):
    """With the physical regressor, so does its state once a second."""
    bench = virtual()
    settings = EstimatorSettings(regressor=regressor)
    board = connect(bench.port, settings=settings, snapshot_hz=int(regressor == "physical"))
    blocks = [*board.stream(60), *stream_to_end(board)]
    seconds = blocks[-1].health.sample / 500
    assert bench.bytes_sent / seconds < MOST_BYTES_PER_S
    assert len({block.report_sample for block in blocks}) > 9.9 * seconds
    assert blocks[-1].health.lost_samples == 0


@pytest.mark.parametrize("regressor", ["paper", "physical"])
def test_connecting_and_streaming_import_nothing_heavy(virtual, regressor):
    script = f"""
import sys, mrdamper
from mrdamper.estimators.settings import EstimatorSettings
with mrdamper.connect(sys.argv[1], settings=EstimatorSettings(regressor={regressor!r})) as board:
    *_, last = board.stream(3)
    print(last.force_n, last.predicted_n, last.theta, last.quantities, file=sys.stderr)
print(*sorted({{"numba", "scipy", "pandas", "matplotlib", "bokeh"}} & sys.modules.keys()))
"""
    ran = subprocess.run([sys.executable, "-c", script, virtual().port], capture_output=True)
    assert (ran.returncode, ran.stdout.strip()) == (0, b""), ran.stderr
