"""A deployed Pico with no host: its enable input, its trips, its LED and its hosts' visits."""

import numpy as np
import pytest

from mrdamper_core import messages
from mrdamper_hil.pico.emulator import LED_PIN
from mrdamper_hil.pico.lockstep import LockstepHost
from mrdamper_hil.pico.repl import Repl
from mrdamper_hil.rig import Rig
from tests.cases import deployed
from tests.cases.control import MOTIONS
from tests.cases.deployed import MISHAPS, look, open_and_close, power_up, run_until

WITHIN_S = {
    "enable input opens": 0.0001,
    "force limit": 0.0002,
    "one bad reading": 0.005,
    "stopped converter": 0.15,
    "clipped stroke": 0.0002,
    "dead load cell": 1.0,
    "Coil off from a host": 0.03,
}
FAILING_FIRMWARE = """
from mrdamper_board.boards.detect import this_board
from mrdamper_board.loop import run
board, calls = this_board(), 0
def is_enabled():
    global calls
    calls += 1
    return 1 // (calls < 20)
board.is_enabled = is_enabled
run(board)
"""


@pytest.fixture(scope="module")
def shaken(blank_flash):
    return Rig(deployed.SPENCER, MOTIONS["sine"])


@pytest.fixture(scope="module")
def booted(shaken):
    with LockstepHost(shaken) as host:
        deployed.deploy(host, deployed.controller_for(host))
        host.run(0.3)
        host.was_ever_on = any(duty for _, duty in host.pico.coil_changes)
        host.power_up_s = power_up(host)
        yield host


@pytest.fixture
def host(booted):
    """Controlling, whatever the test before has left."""
    open_and_close(booted)
    return booted


def stays_off(host, seconds=0.5):
    changes = len(host.pico.coil_changes)
    host.run(seconds)
    return not host.pico.coil_duty and len(host.pico.coil_changes) == changes


def blinks(host, seconds=0.9):
    changes = len(host.pico.pin_changes[LED_PIN])
    host.run(seconds)
    return len(host.pico.pin_changes[LED_PIN]) - changes


def test_it_controls_within_2_s_of_power_up_and_not_before_it_is_enabled(host):
    assert not host.was_ever_on
    assert host.power_up_s < 2
    assert host.pico.is_high(LED_PIN) and not blinks(host, 0.5)
    assert look(host).controlling


@pytest.mark.parametrize("name", WITHIN_S)
def test_each_mishap_turns_the_coil_off_in_time_and_it_stays_off(host, shaken, name):
    trips_before, trip = look(host).log.trip_count, MISHAPS[name][1]
    assert 0 < deployed.time_to_stop_s(host, shaken, name) < WITHIN_S[name]
    shown = look(host)
    assert (shown.controlling, shown.trip) == (False, trip)
    assert shown.log.trip_count == trips_before + bool(trip)
    assert stays_off(host, 0.2)


def test_a_trip_outlasts_a_power_cycle_a_host_and_a_bouncing_switch(host, shaken):
    deployed.time_to_stop_s(host, shaken, "force limit")
    changes = len(host.pico.coil_changes)
    power_up(host)
    assert blinks(host) >= 4
    for is_closed in (False, True) * 3:
        host.pico.set_enable(is_closed)
        host.run(0.03)
    assert look(host).trip == "force limit" and stays_off(host, 0.3)
    assert not any(duty for _, duty in host.pico.coil_changes[changes:])

    host.pico.port_open = True
    host.greet()
    host.request(messages.CLEAR_TRIP)
    run_until(host, lambda: host.pico.coil_duty)


def test_the_led_is_dark_while_the_input_is_open_and_noise_there_starts_nothing(host):
    host.pico.set_enable(False)
    host.run(0.05)
    for is_closed in (True, False) * 3:
        host.pico.set_enable(is_closed)
        assert stays_off(host, 0.05) and not host.pico.is_high(LED_PIN)


def test_the_watchdog_may_restart_it_twice_running(host, shaken):
    for may_restart in (True, True, False):
        assert deployed.time_to_stop_s(host, shaken, "hung processor") < 0.51
        run_until(host, lambda: host.pico.is_high(LED_PIN))
        assert stays_off(host, 0.2) != may_restart
    shown = look(host)
    assert shown.trip == "watchdog"
    assert [it.cause for it in shown.log.trips[-3:]] == [*["watchdog restart"] * 2, "watchdog"]


@pytest.mark.soak
def test_an_error_in_the_firmware_is_a_trip(host):
    host.pico.port_open = True
    Repl(host.pico).start(FAILING_FIRMWARE)
    run_until(host, lambda: host.pico.coil_duty)
    run_until(host, lambda: not host.pico.coil_duty)
    assert stays_off(host)
    power_up(host)
    assert look(host).trip == "firmware failed"


def test_the_log_is_written_only_with_the_coil_off(host, shaken):
    """A write stops the interrupts, so it shows as periods in which the processor did nothing."""
    host.conversions.clear()
    host.run(0.3)
    assert host.period_cycles.all()
    shaken.move(lambda time_s: 0 * time_s)
    host.run(2.5)
    shaken.move(MOTIONS["sine"])
    duties = np.array([it.coil_duty for it in host.conversions[1:]])[host.period_cycles == 0]
    assert len(duties) and not duties.any()
    assert look(host).controlling and host.pico.coil_duty  # at its least drive again


@pytest.mark.parametrize("visits", [2, pytest.param(50, marks=pytest.mark.soak)])
def test_hosts_come_and_go_and_change_no_bit_of_the_drive(host, visits):
    disturbed = deployed.duties_after_power_up(host, visits)
    undisturbed = deployed.duties_after_power_up(host, 0, len(disturbed))
    assert len(set(undisturbed)) > 20
    assert disturbed == undisturbed


@pytest.mark.parametrize(
    ("example", "has_load_cell", "seconds"),
    [
        ("quarter-car.toml", False, 2),
        *(
            pytest.param(example, has_load_cell, None, marks=pytest.mark.soak)
            for example in ("quarter-car.toml", "isolated-building.toml")
            for has_load_cell in (True, False)
        ),
    ],
)
def test_after_a_power_cycle_a_system_moves_as_simulate_says(
    blank_flash, example, has_load_cell, seconds
):
    ratios = deployed.beside_simulate(example, has_load_cell, seconds)
    np.testing.assert_allclose(ratios, 1, atol=0.1)


@pytest.mark.soak
def test_with_no_load_cell_a_dashpot_is_tracked_within_12_percent(blank_flash):
    assert deployed.dashpot_error_percent(10) < 12
