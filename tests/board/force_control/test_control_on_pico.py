"""Control on the emulated Pico: its budgets, its trips and their times, and the frame."""

from dataclasses import replace

import numpy as np
import pytest

from mrdamper.board.force_control.arming import StreamedForce
from mrdamper.board.stream.control_replay import check_control_replay
from mrdamper.board.stream.events import Trip
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.board.stream.replay_check import check_replay
from mrdamper.errors import RunError
from mrdamper.estimators import patches
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper_core import control_state as at
from mrdamper_core import messages
from mrdamper_hil import signals
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.pico.lockstep import LockstepHost
from mrdamper_hil.rig import Rig
from tests.board.force_control.test_arithmetic_of_control import random_filter
from tests.cases.control import LAWS, MOTIONS, slow_tracker_model, spencer_tracker_model
from tests.cases.control_on_pico import (
    TRIPS,
    latencies_s,
    start_control,
    stream_force,
    system_peaks,
    time_to_trip_s,
)
from tests.pico.test_real_time import allocating_nothing, assert_nothing_lost

PHYSICAL = EstimatorSettings(regressor="physical")


@pytest.fixture
def rig(blank_flash):
    return Rig(BENCHES["spencer"], MOTIONS["noise"])


@pytest.fixture
def host(rig):
    with LockstepHost(rig) as host:
        yield host


@pytest.mark.parametrize("seconds", [0.3, pytest.param(10, marks=pytest.mark.soak)])
def test_the_largest_law_is_on_time_at_1000_hz_and_allocates_nothing(host, rig, seconds):
    law = random_filter(np.random.default_rng(0))
    law = replace(law, rate_hz=1000, damping_n_s_mm=9, friction_n=100)
    with allocating_nothing(host):
        host.start(settings=PHYSICAL)
        host.drive(0)  # The watchdog is made once, as without control.
        host.start(1000, PHYSICAL)
        first = start_control(host, spencer_tracker_model(), law)
        host.run(seconds)
        host.request(messages.TAKE_SNAPSHOT)
        for patch in (patches.gains(PHYSICAL), patches.RESET):
            host.patch(patch)
        rig.move(signals.sine(15, 3))
        host.run(0.3)
        assert_nothing_lost(host)
        assert host.period_cycles[first:].max() <= 70_000
        assert len(latencies := latencies_s(host, first)) > 100
        assert latencies.max() <= 0.0002
    assert check_control_replay(host.blocks).is_exact
    assert check_replay(host.blocks).is_exact


def test_looking_ahead_for_a_slow_coil_is_on_time_at_1000_hz(host):
    host.start(1000, PHYSICAL)
    law = replace(random_filter(np.random.default_rng(0)), rate_hz=1000, friction_n=100)
    first = start_control(host, slow_tracker_model(), replace(law, damping_n_s_mm=9))
    host.run(0.25)
    assert_nothing_lost(host)
    assert host.period_cycles[first:].max() <= 70_000
    assert latencies_s(host, first).max() <= 0.0003
    assert check_control_replay(host.blocks).is_exact


@pytest.mark.parametrize("rate_hz", [pytest.param(500, marks=pytest.mark.soak), 1000])
def test_a_force_may_be_streamed_for_every_sample(host, rate_hz):
    host.start(rate_hz, PHYSICAL)
    first = start_control(host, spencer_tracker_model(), StreamedForce())
    sent_n = 400 * np.sin(np.arange(150) / 10)
    began = len(host.conversions)
    stream_force(host, sent_n)
    host.run(0.05)
    assert_nothing_lost(host)
    assert latencies_s(host, first).max() <= 0.0002
    assert host.period_cycles[first:].max() <= 80_000
    (run,) = unbroken_runs(host.blocks)
    late = [np.abs(run.wanted_force_n[began + it :][:150] - sent_n) < 0.5 for it in range(3)]
    assert np.any(late, axis=0).mean() > 0.95
    assert check_control_replay(host.blocks).is_exact


@pytest.mark.parametrize(
    ("name", "is_moving", "within_s"),
    [
        pytest.param("force limit", True, 0.001, marks=pytest.mark.soak),
        ("force limit", False, 0.001),
        pytest.param("one bad reading", False, 0.005, marks=pytest.mark.soak),
        ("clipped sensor", True, 0.001),
        pytest.param("overflow", True, 0.001, marks=pytest.mark.soak),
        ("wanted force stops", True, 0.105),
        pytest.param("Ctrl-C", True, 0.025, marks=pytest.mark.soak),
        pytest.param("silent host", False, 1.045, marks=pytest.mark.soak),
        pytest.param("silent host", True, 1.045, marks=pytest.mark.soak),
        pytest.param("one bad reading", True, 0.005, marks=pytest.mark.soak),
        pytest.param("stopped converter", True, 0.15, marks=pytest.mark.soak),
        pytest.param("dead load cell", True, 1.5, marks=pytest.mark.soak),
        pytest.param("hung processor", True, 0.502, marks=pytest.mark.soak),
    ],
)
def test_each_trip_holds_even_at_zero_duty_and_stays_latched(
    blank_flash, name, is_moving, within_s
):
    rig = Rig(BENCHES["spencer"], MOTIONS["sine"] if is_moving else signals.constant(0))
    with LockstepHost(rig) as host:
        assert 0 <= time_to_trip_s(host, rig, name) <= within_s
        assert bool(host.pico.coil_changes) == is_moving
        changes = len(host.pico.coil_changes)
        rig.load_n = 0
        rig.move(MOTIONS["sine"])
        if cause := TRIPS[name].cause:
            host.run(0.2)
            trips = [it for block in host.blocks for it in block.events if isinstance(it, Trip)]
            assert [trip.cause for trip in trips] == [cause]
            with pytest.raises(RunError, match=f"refusal={messages.TRIPPED}"):
                host.drive(1)
        assert (len(host.pico.coil_changes), host.pico.coil_duty) == (changes, 0)


def test_the_coils_maximum_holds_whatever_the_controller_asks(host):
    host.start()
    with pytest.raises(RunError, match=f"refusal={messages.MALFORMED}"):
        host.request(messages.START_CONTROL, [host.epoch])
    start_control(host, spencer_tracker_model(), LAWS["9 v"], {at.MAX_DUTY: 1 << 30})
    host.run(0.3)
    assert max(duty for _, duty in host.pico.coil_changes) == pytest.approx(2.25 / 3, abs=1e-3)


@pytest.mark.soak
def test_the_frame_beats_both_passive_cases_as_it_does_in_simulation(blank_flash):
    peaks = system_peaks()
    assert (peaks["Pico"] < np.minimum(peaks["off"], peaks["on"])).all()
    np.testing.assert_allclose(peaks["Pico"], peaks["simulate"], rtol=0.1)
