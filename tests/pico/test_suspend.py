"""USB is suspended, as by a sleeping computer, while the board samples and drives the coil."""

import numpy as np
import pytest

from mrdamper.board.stream.events import Loss
from mrdamper.board.stream.replay_check import check_replay
from mrdamper_hil.pico.lockstep import SILENCE_S, LockstepHost
from mrdamper_hil.pico.repl import Repl
from tests.pico.test_coil import drive, trips

A_PORT_THAT_TRUSTS_POLL = """
from mrdamper_board.boards.detect import this_board
from mrdamper_board.loop import run
board = this_board()
board.port.usb_status_register = 0
"""


def overload(host, rig):
    """Returns the time from the first reading beyond the limit until the coil is off."""
    rig.load_n, first = 40, len(host.conversions)
    host.run(0.01)
    rig.load_n = 0
    off_s, duty = host.pico.coil_changes[-1]
    assert duty == 0
    return off_s - host.conversions[first].time_s


@pytest.mark.parametrize("sensor", ["ads131m0x", "adc"])
def test_sampling_goes_on_the_limit_trips_and_the_stream_resumes(rig, sensor):
    with LockstepHost(rig, sensor) as host:
        drive(host)
        host.pico.usb_suspended = True
        host.run(0.6)
        assert host.pico.coil_duty > 0
        delay_s = overload(host, rig)
        assert 0 < delay_s < 0.0002
        host.run(0.6)
        host.pico.usb_suspended = False
        host.run(0.5)
    assert trips(host) == ["force limit"]
    assert host.health.overruns == host.pico.resets == 0
    assert host.health.worst_step_us < 1000  # half a period: no write waited
    losses = [it for block in host.blocks for it in block.events if isinstance(it, Loss)]
    assert [loss.cause for loss in losses] == ["host too slow"]
    received = sum(map(len, host.blocks))
    assert 0 <= len(host.conversions) - received - losses[0].missing < 32
    assert np.diff([it.time_s for it in host.conversions]).max() < 0.00202
    assert check_replay(host.blocks).is_exact


def test_a_computer_that_stays_asleep_counts_as_silent(rig):
    with LockstepHost(rig) as host:
        drive(host)
        host.pico.usb_suspended, asleep_s = True, host.pico.time_s
        host.run(SILENCE_S + 0.1)
        host.pico.usb_suspended = False
        host.run(0.5)
    assert host.pico.coil_changes[-1][0] - asleep_s < SILENCE_S + 0.025
    assert (trips(host), host.pico.resets) == (["host silent"], 0)


def test_the_limit_trips_even_while_the_loop_is_blocked(rig):
    with LockstepHost(rig) as host:
        repl = Repl(host.pico)
        repl.run(A_PORT_THAT_TRUSTS_POLL)
        repl.start("run(board)")
        drive(host)
        host.pico.usb_suspended = True
        host.run(0.35)
        assert 0 < overload(host, rig) < 0.0002
        host.pico.usb_suspended = False
        host.run(0.5)
    assert host.health.worst_step_us > 300_000  # so the emulated bus does block a write
    assert trips(host) == ["force limit"]
