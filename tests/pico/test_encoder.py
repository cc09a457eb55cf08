"""A quadrature encoder as the displacement sensor: no count lost, and in step with the force."""

import numpy as np
import pytest

from mrdamper.board.stream.replay_check import check_replay
from mrdamper_hil.pico.emulator import ENCODER_PINS
from mrdamper_hil.pico.lockstep import LockstepHost
from tests.pico.converter_filter import filtered, joined_counts

SETTINGS = {"displacement": None, "pins": {"encoder": list(ENCODER_PINS)}}
STROKE_COUNTS = 2000
SPRING_HZ = 10


@pytest.fixture
def host(rig):
    with LockstepHost(rig, settings=SETTINGS) as host:
        yield host


def move(host, speed_per_s, counts, rest_s=0.08):
    """Through these positions at one speed, and then rest. Returns the position that is read."""
    times_s = np.cumsum(np.abs(np.diff(counts, prepend=counts[0]))) / speed_per_s
    host.pico.move_encoder(host.pico.time_s + times_s, counts)
    host.run(times_s[-1] + rest_s)
    return joined_counts(host)[0, -1]


@pytest.mark.parametrize("speed_per_s", [200_000, pytest.param(2_000_000, marks=pytest.mark.soak)])
def test_no_count_is_lost_in_fast_reversals(host, speed_per_s):
    host.start()
    assert "encoder" in host.description.features
    random = np.random.default_rng(0)
    position = 0
    for longest in (2, 30, 3000):
        legs = random.integers(1, longest + 1, 15_000 // longest) * (-1) ** np.arange(
            15_000 // longest
        )
        position += legs.sum()
        assert move(host, speed_per_s, np.cumsum([0, *legs])) == position
    assert move(host, speed_per_s, [0, -40_000]) == position - 40_000
    assert host.health.lost_samples == 0
    assert check_replay(host.blocks).is_exact


def test_it_counts_on_between_streams_and_through_chatter(host):
    host.pico.move_encoder(host.pico.time_s + np.array([0, 0.01]), [0, 400])
    host.pico.run(0.02)
    host.start()
    times_s = host.pico.time_s + 1e-7 * np.arange(1, 201)
    a, b = ENCODER_PINS
    for pins, after_s in (([a], 0), ([b], 0.001), ([a, b], 0.002)):  # the last is interference
        for pin in pins:
            host.pico.drive_pin(pin, times_s + after_s, np.arange(200) % 2 == 0)
    host.run(0.05)
    assert joined_counts(host)[0, -1] == 400


def spring_loop_share(host, rate_hz, force_volts):
    """The area of one loop of a pure spring, over its peak force times its stroke."""
    host.read_inputs = lambda conversion: [0, force_volts(stroke, conversion)]
    began_s = host.pico.time_s

    def stroke(times_s):
        return np.sin(2 * np.pi * SPRING_HZ * (times_s - began_s))

    host.start(rate_hz)
    times_s = host.pico.time_s + np.arange(0, 0.4, 1e-4)
    host.pico.move_encoder(times_s, STROKE_COUNTS / 2 * stroke(times_s))
    host.run(0.4)
    per_loop = round(rate_hz / SPRING_HZ)
    displacement, force, _ = joined_counts(host)[:, -3 * per_loop - 1 :].astype(float)
    assert np.ptp(displacement) == pytest.approx(STROKE_COUNTS, rel=0.07)
    area = np.trapezoid(force, displacement) / 3
    return area / (np.ptp(force) / 2 * np.ptp(displacement))


@pytest.mark.parametrize("rate_hz", [100, 500, 2000])
def test_a_spring_encloses_no_area(host, rate_hz):
    share = spring_loop_share(host, rate_hz, filtered)
    assert abs(share) < 0.001


def test_a_force_that_is_not_as_old_as_the_converter_makes_it_would_show(host):
    """A lead of 1.25 ms at 10 Hz is 4.5°, and an ellipse then has π/2 sin 4.5° of that product."""
    share = spring_loop_share(host, 500, lambda stroke, conversion: stroke(conversion.time_s))
    assert share == pytest.approx(0.123, abs=0.002)


def test_a_spring_encloses_no_area_through_the_boards_own_adc(rig):
    with LockstepHost(rig, "adc", SETTINGS | {"oversampling": 16}) as host:
        share = spring_loop_share(host, 500, lambda stroke, it: 1.65 + 1.5 * stroke(it.time_s))
    assert abs(share) < 0.002
