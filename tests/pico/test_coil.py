"""How soon each cause turns the coil's pin off. The times are those of docs/rig.md."""

from dataclasses import replace

import pytest

from mrdamper.board.stream.events import Trip
from mrdamper.errors import RunError
from mrdamper_core import messages
from mrdamper_hil.pico.lockstep import SILENCE_S, LockstepHost
from mrdamper_hil.pico.repl import Repl

WATCHDOG_S = 0.5

A_LOOP_THAT_DIES = """
from mrdamper_board.boards.detect import this_board
from mrdamper_board.loop import run
board = this_board()
set_duty = board.set_duty
def set_duty_or_fail(duty):
    set_duty(duty)
    if duty > 40000:
        {failure}
board.set_duty = set_duty_or_fail
"""


@pytest.fixture
def host(rig):
    with LockstepHost(rig) as host:
        yield host


def drive(host, volts=6):
    host.start()
    limited = replace(host.setup.calibration, force_limit_n=20)
    host.setup.send_limits(host, limited)
    host.drive(volts, ramp_s=0)
    host.run(0.05)
    assert host.pico.coil_duty == pytest.approx(volts / 12, abs=1e-3)


def seconds_until_off(host, step_s=0.001):
    began_s = host.pico.time_s
    while host.pico.coil_duty and host.pico.time_s < began_s + 2:
        host.run(step_s)
    return host.pico.time_s - began_s


def trips(host):
    return [it.cause for block in host.blocks for it in block.events if isinstance(it, Trip)]


def test_the_coil_is_off_from_boot_until_it_is_driven(host):
    drive(host)
    host.pico.cycle_power()
    for _ in range(1500):
        assert host.pico.coil_duty == 0
        host.pico.run(0.001)
    host.start()
    host.run(0.05)
    assert host.pico.coil_duty == 0


@pytest.mark.parametrize("port_open", [True, False])
def test_a_silent_host(host, port_open):
    drive(host)
    host.is_pinging = False
    host.request(messages.TAKE_SNAPSHOT)
    host.is_reading, host.pico.port_open = False, port_open
    assert SILENCE_S - 0.03 < seconds_until_off(host) <= SILENCE_S + 0.025
    host.is_reading = host.is_pinging = host.pico.port_open = True
    host.run(0.4)
    assert (trips(host), host.pico.coil_duty) == (["host silent"], 0)


@pytest.mark.parametrize("load_n", [40, -40])
def test_a_force_beyond_its_limit(host, rig, load_n):
    drive(host)
    rig.load_n = load_n
    first_too_large = len(host.conversions)
    seconds_until_off(host, step_s=50e-6)
    assert host.pico.time_s - host.conversions[first_too_large].time_s <= 0.001
    rig.load_n = 0
    host.run(0.1)
    assert trips(host) == ["force limit"]
    with pytest.raises(RunError, match=f"refusal={messages.TRIPPED}"):
        host.drive(1)


@pytest.mark.parametrize(
    ("fault", "within_s"),
    [("one-bad-crc", 0.005), ("bad-crc", 0.005), ("brown-out", 0.005), ("stopped", 0.15)],
)
def test_a_sensor_that_fails(host, fault, within_s):
    drive(host)
    host.pico.break_converter(fault)
    assert seconds_until_off(host) <= within_s


def test_ctrl_c_which_also_stops_the_watchdog(host):
    drive(host)
    host.is_pinging = False
    host.pico.write(b"\x03")
    assert seconds_until_off(host) <= 0.025
    host.pico.run(4 * WATCHDOG_S)
    host.pico.write(b"print(6 * 7)\r")
    assert b"42\r\n>>> " in host.pico.run(0.1)
    assert host.pico.resets == 0


def test_a_processor_that_hangs(host):
    drive(host)
    host.run(2 * WATCHDOG_S)
    assert host.pico.resets == 0
    host.pico.hang()
    assert seconds_until_off(host) <= WATCHDOG_S
    assert host.pico.resets == 1
    host.pico.run(1.5)
    host.start()
    host.run(2 * WATCHDOG_S)
    assert (host.pico.resets, host.pico.coil_duty) == (1, 0)
    assert sum(map(len, host.blocks)) > 400


@pytest.mark.parametrize(
    ("failure", "within_s", "resets"),
    [("bytearray(9)", 0.005, 0), ("while True: pass", WATCHDOG_S, 1)],
)
def test_a_loop_that_raises_or_never_returns(host, failure, within_s, resets):
    repl = Repl(host.pico)
    repl.run(A_LOOP_THAT_DIES.format(failure=failure))
    repl.start("run(board)")
    drive(host)
    host.drive(10, ramp_s=0.2)
    while 0 < host.pico.coil_duty <= 40000 / messages.FULL_DUTY:
        host.run(0.001)
    assert seconds_until_off(host) <= within_s
    host.pico.run(2 * WATCHDOG_S)
    assert host.pico.resets == resets
