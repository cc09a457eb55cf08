from dataclasses import replace

import numpy as np
import pytest

from mrdamper.io.read import check_record, read_record
from mrdamper.records.record import Record

TIME_S = np.arange(10_000) / 1000
SINE = 10 * np.sin(2 * np.pi * 1.5 * TIME_S)
TRIANGLE = 20 / np.pi * np.arcsin(np.sin(2 * np.pi * TIME_S))
NOISE = np.random.default_rng(0).standard_normal((2, len(TIME_S)))
MEASURED = [
    "dyke-random",
    *(f"utfpr-{volts}V" for volts in ("0.00", "1.98")),
    *(f"utfsm-{name}A" for name in ("chirp-1.00", "sine-0.00", "sine-0.25", "sine-1.00")),
]


def damper(motion, friction=500, viscous=3, spring=0, gas=0):
    velocity = np.gradient(motion) * 1000
    return friction * np.tanh(velocity / 5) + viscous * velocity + spring * motion + gas


def problems(motion, force):
    return check_record(Record(rate_hz=1000, displacement_mm=motion, force_n=force))


def stepped(values, step):
    return np.round(values / step) * step


DWELLING = np.clip(TRIANGLE, -6, 6)
RESTING = 10 - 10 * np.cos(2 * np.pi * np.clip(TIME_S - 3, 0, 4))
GOOD = {
    "plain": (SINE, damper(SINE)),
    "viscous": (SINE, damper(SINE, friction=0)),
    "gas force": (SINE, damper(SINE, gas=-20_000)),
    "large spring": (SINE, damper(SINE, friction=20, viscous=0.1, spring=900)),
    "spring alone": (SINE + 0.01 * NOISE[0], 900 * SINE + NOISE[1]),
    "moving mass": (SINE, damper(SINE, spring=-300)),
    "coarse sensors": (stepped(SINE, 0.5), stepped(damper(SINE), 50)),
    "fine sensors": (stepped(SINE, 0.005), stepped(damper(SINE), 0.7)),
    "noisy motion": (SINE + NOISE[0], damper(SINE, friction=0)),
    "triangle": (TRIANGLE, np.round(damper(TRIANGLE), 2)),
    "triangle, coarse motion": (stepped(TRIANGLE, 0.012), np.round(damper(TRIANGLE), 2)),
    "dwells": (DWELLING, np.round(damper(DWELLING, spring=5), 2)),
    "rests at one end": (RESTING, damper(RESTING, spring=200)),
    "white noise": (NOISE[0], np.r_[0, 50 * np.diff(NOISE[0])]),
    "drive steps": (SINE, damper(SINE) * (1 + 4 * (TIME_S > 5))),
}


@pytest.mark.parametrize("name", GOOD)
def test_good_records_draw_no_warning(name):
    assert problems(*GOOD[name]) == ()


@pytest.mark.parametrize("name", ["plain", "viscous", "gas force", "coarse sensors", "triangle"])
def test_a_reversed_sign(name):
    motion, force = GOOD[name]
    (warning,) = problems(motion, -force)
    assert "sign looks reversed" in warning


@pytest.mark.parametrize(
    ("motion", "cause"),
    [
        (0 * SINE, "spans only 0 mm"),
        (SINE / 1000, "spans only 0.02 mm"),
        (0.05 * NOISE[0], "only noise"),
        (stepped(SINE, 10), "steps of its sensor"),
        (TIME_S, "one way"),
    ],
)
def test_too_little_motion(motion, cause):
    (warning,) = problems(motion, 100 + NOISE[1])
    assert "too little motion" in warning
    assert cause in warning


def test_a_dead_load_cell():
    assert "never changes" in problems(SINE, 0 * SINE)[0]


def test_clipping_is_seen_through_a_coarse_sensor_and_at_one_end():
    (warning,) = problems(SINE, np.minimum(stepped(damper(SINE), 10), 700))
    assert "force is clipped at 700 N" in warning


@pytest.mark.parametrize("name", MEASURED)
def test_faults_planted_in_measured_records(data, name):
    record = read_record(data / "clean" / f"{name}.csv")
    motion, force = record.displacement_mm, record.force_n

    def warning(**channels):
        (only,) = check_record(replace(record, **channels))
        return only

    def clipped(values):
        return np.clip(values, *np.percentile(values, [4, 96]))

    assert record.warnings == ()
    assert "sign looks reversed" in warning(force_n=-force)
    assert "wapped" not in warning(force_n=-force)
    assert "look swapped" in warning(displacement_mm=force, force_n=motion)
    assert "force is clipped" in warning(force_n=clipped(force))
    assert "displacement is clipped" in warning(displacement_mm=clipped(motion))


@pytest.mark.parametrize("sign", [1, -1])
def test_the_stairs_of_a_slow_displacement_are_not_a_forces_corners(sign):
    phase = 2 * np.pi * 1.03 * np.arange(1000) / 200
    stairs_mm = np.repeat(10 * np.sin(phase[::20]), 20)
    record = Record(
        rate_hz=200, displacement_mm=stairs_mm, force_n=sign * 200 * np.tanh(2 * np.cos(phase))
    )
    codes = [warning.code for warning in check_record(record)]
    assert codes == ["sign-reversed"] * (sign < 0)
