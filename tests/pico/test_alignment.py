"""The commanded drive and the trigger line up with a force that has been through the converter."""

import numpy as np
import pytest

from mrdamper.board.stream.events import Triggered
from mrdamper_core import messages
from mrdamper_hil.pico.emulator import TRIGGER_PIN
from mrdamper_hil.pico.lockstep import LockstepHost
from tests.pico.converter_filter import COUNTS_PER_VOLT, filtered, joined_counts

WITH_TRIGGER = {"pins": {"trigger": TRIGGER_PIN}}


def steps(changes):
    """The signal that has each (time, level) of a list that may grow."""

    def signal(times_s):
        changed_s, levels = np.transpose([(0, 0), *changes])
        return levels[np.searchsorted(changed_s, times_s, "right") - 1]

    return signal


def triggers(host):
    events = (event for block in host.blocks for event in block.events)
    return [(it.sample, it.rising) for it in events if isinstance(it, Triggered)]


@pytest.mark.parametrize("rate_hz", [100, 500])
def test_a_commanded_drive_is_what_the_converter_would_have_measured(rig, rate_hz):
    with LockstepHost(rig, settings={"drive": None}) as host:
        pin = steps(host.pico.coil_changes)
        host.read_inputs = lambda conversion: [0, filtered(pin, conversion)]
        host.start(rate_hz)
        for volts, ramp_s in ((10, 0), (2, 0), (8, 0.05), (0, 0)):
            host.drive(volts, ramp_s)
            host.run(0.1)
        host.run(0.1)
    _, measured, commanded = joined_counts(host)
    measured, commanded = measured / COUNTS_PER_VOLT, commanded / messages.FULL_DUTY
    assert commanded.max() == pytest.approx(10 / 12, abs=1e-4)
    # The area between two steps is their height times the delay between them.
    first_step = slice(np.argmax(commanded) + 2)
    lead_s = np.sum(commanded[first_step] - measured[first_step]) / commanded.max() / rate_hz
    assert abs(lead_s) < 20e-6
    assert np.abs(commanded - measured).max() < 0.04


@pytest.mark.parametrize("rate_hz", [100, 500, 4000])
def test_each_edge_marks_the_sample_in_which_a_force_at_that_instant_shows(rig, rate_hz):
    with LockstepHost(rig, settings=WITH_TRIGGER) as host:
        changes = []
        host.read_inputs = lambda conversion: [0, filtered(steps(changes), conversion)]
        host.start(rate_hz)
        assert "trigger" in host.description.features
        host.run(0.05)
        # Twenty edges, which fall all through the period and keep clear of a tie.
        began_s = host.conversions[-1].time_s + 0.01 - 250e-6
        changes += [(began_s + (3.05 * n + 0.025) / rate_hz, 1 - n % 2) for n in range(20)]
        host.pico.drive_pin(TRIGGER_PIN, *np.transpose(changes))
        host.run(80 / rate_hz + 0.02)
    is_high = joined_counts(host)[1] > COUNTS_PER_VOLT / 2
    crossings = 1 + np.flatnonzero(np.diff(is_high))
    assert len(crossings) == 20
    assert triggers(host) == [(sample, is_high[sample]) for sample in crossings]
    assert host.health.lost_samples == host.health.clipped == 0


@pytest.mark.parametrize("sensor", ["ads131m0x", "adc"])
def test_a_pulse_of_a_microsecond_is_seen_and_a_level_at_the_start_is_no_edge(rig, sensor):
    with LockstepHost(rig, sensor, WITH_TRIGGER) as host:
        host.pico.drive_pin(TRIGGER_PIN, [host.pico.time_s], [1])
        host.start()
        host.run(0.05)
        sample, pulse_s = len(host.conversions) + 1, host.conversions[-1].time_s + 0.0025
        host.pico.drive_pin(TRIGGER_PIN, [pulse_s, pulse_s + 1e-6], [0, 1])
        host.run(0.05)
    assert triggers(host) == [(sample, False), (sample, True)]


def test_an_edge_in_a_sample_that_is_lost_goes_to_the_next(rig):
    with LockstepHost(rig, settings=WITH_TRIGGER) as host:
        host.start()
        host.run(0.05)
        lost = len(host.conversions) + 5

        def read_inputs(conversion):
            if len(host.conversions) == lost:
                host.pico.break_converter("one-bad-crc")
            return []

        host.read_inputs = read_inputs
        pulse_s = host.conversions[-1].time_s + 5 * 0.002 - 0.0015
        host.pico.drive_pin(TRIGGER_PIN, [pulse_s, pulse_s + 1e-4], [1, 0])
        host.run(0.1)
    assert host.health.bad_samples == 1
    assert triggers(host) == [(lost, True), (lost, False)]
