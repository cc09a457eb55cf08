"""The whole firmware against its budgets of time and memory, in cycles that repeat exactly."""

import ast
from contextlib import contextmanager

import pytest

from mrdamper.board.stream.replay_check import check_replay
from mrdamper.estimators import patches
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper_core import messages
from mrdamper_hil import signals
from mrdamper_hil.pico.lockstep import LockstepHost
from mrdamper_hil.pico.repl import Repl
from tests.cases.pico_cycles import stage_cycles

both_sensors = pytest.mark.parametrize("sensor", ["ads131m0x", "adc"])

WATCH_THE_HEAP = """
import array, gc
from mrdamper_board.boards.detect import this_board
from mrdamper_board.loop import run
board, heap = this_board(), array.array("i", [0, 0, 0])
enter, leave = board.enter_real_time, board.leave_real_time
def note_and_enter():
    gc.collect()
    heap[0] = gc.mem_alloc()
    heap[1] = gc.mem_free()
    enter()
def note_and_leave():
    heap[2] = gc.mem_alloc()
    leave()
board.enter_real_time, board.leave_real_time = note_and_enter, note_and_leave
"""


@contextmanager
def allocating_nothing(host):
    """In the last stream that starts inside it, which also leaves half of the heap free."""
    repl = Repl(host.pico)
    repl.run(WATCH_THE_HEAP)
    repl.start("run(board)")
    yield
    host.pico.write(b"\x03")
    host.pico.run(0.2)
    used_at_start, free, used_at_end = ast.literal_eval(repl.run("print(list(heap))"))
    assert used_at_end == used_at_start <= free


def work_it_hard(host, rig, drive=True):
    """Every command that may come while it samples, then full-scale steps, rest and motion."""
    host.run(0.4)
    if drive:
        host.drive(10, ramp_s=0.5)
    host.request(messages.TAKE_SNAPSHOT)
    host.run(0.3)
    for patch in (patches.gains(host.setup.settings), patches.RESET):
        host.patch(patch)
    host.run(0.3)
    for load_n in (100, -100, 100, 0):
        rig.load_n = load_n
        host.run(0.03)
    rig.move(signals.constant(0))
    host.run(0.3)
    rig.move(signals.sine(1.4, 12))
    host.run(0.4)


def assert_nothing_lost(host):
    received = sum(map(len, host.blocks))
    assert host.health.lost_samples == host.health.overruns == 0
    # The last are on their way, in a frame and a packet that are not yet full.
    assert 0 <= len(host.conversions) - received < 32


@both_sensors
@pytest.mark.parametrize(
    ("regressor", "rate_hz", "budget_cycles"),
    [
        ("paper", 500, 50_000),
        pytest.param("paper", 4000, 50_000, marks=pytest.mark.soak),
        ("physical", 500, 70_000),
        pytest.param("physical", 2000, 70_000, marks=pytest.mark.soak),
    ],
)
def test_every_sample_is_on_time_and_within_its_budget(
    rig, sensor, regressor, rate_hz, budget_cycles
):
    with LockstepHost(rig, sensor) as host:
        host.start(rate_hz, EstimatorSettings(regressor=regressor))
        work_it_hard(host, rig)
    assert "drive" in host.description.channels
    assert_nothing_lost(host)
    assert host.jitter_s < 20e-6
    assert host.period_cycles.max() <= budget_cycles
    assert check_replay(host.blocks).is_exact


@pytest.mark.parametrize("seconds", [0.3, pytest.param(10, marks=pytest.mark.soak)])
@pytest.mark.parametrize(("regressor", "rate_hz"), [("paper", 4000), ("physical", 2000)])
def test_the_highest_rate_loses_and_allocates_nothing(rig, regressor, rate_hz, seconds):
    with LockstepHost(rig) as host, allocating_nothing(host):
        host.start(rate_hz, EstimatorSettings(regressor=regressor))
        host.run(seconds)
        assert_nothing_lost(host)
    assert check_replay(host.blocks).is_exact


@pytest.mark.parametrize(("regressor", "mean_cycles"), [("paper", 19_000), ("physical", 37_000)])
def test_the_mean_sample_is_within_its_budget(rig, regressor, mean_cycles):
    with LockstepHost(rig) as host:
        host.start(500, EstimatorSettings(regressor=regressor))
        host.run(1.5)
    assert host.period_cycles.mean() <= mean_cycles


def test_the_rls_step_takes_a_fifth_of_the_cycles_of_c(blank_flash):
    """`make bench` has the C, at 20,400."""
    assert 0 < stage_cycles(EstimatorSettings(), seconds=0.3)["RLS"].mean() <= 4000


@pytest.mark.soak
def test_a_board_that_is_overloaded_counts_its_losses_and_keeps_the_bits(rig):
    """The interrupt, which divides, then lands inside the loop's own divisions."""
    with LockstepHost(rig, "adc") as host:
        host.start(4000, EstimatorSettings(regressor="physical"))
        host.run(0.8)
    replay = check_replay(host.blocks)
    assert host.health.overruns > 0 and replay.is_exact and replay.compared > 200


@pytest.mark.parametrize(("sensor", "regressor"), [("ads131m0x", "physical"), ("adc", "paper")])
def test_streaming_allocates_nothing_and_leaves_half_the_heap(rig, sensor, regressor):
    with LockstepHost(rig, sensor) as host, allocating_nothing(host):
        host.start(settings=EstimatorSettings(regressor=regressor))
        work_it_hard(host, rig, drive=False)
