"""Logs of a damper with a closed form, as a dyno would write them."""

import numpy as np

from mrdamper import Record
from tests.records.dampers import save_csv

GAS_N, SPRING_N_MM = 120.0, 4.0


def valve_force_n(velocity_mm_s, amperes=0.0):
    """A digressive damper with no memory, whose rebound is far stronger than its compression."""
    v = np.asarray(velocity_mm_s, float)
    rebound = (300 + 600 * amperes) * np.tanh(v / 40) + 2.0 * v
    return np.where(v > 0, rebound, (90 + 250 * amperes) * np.tanh(v / 25) + 0.8 * v)


def stepped_sine(steps, rate_hz=500, cycles=4, phase=0.0):
    """Displacement and velocity through (amplitude in mm, frequency in Hz), with no pause."""
    counts = [round(cycles * rate_hz / frequency_hz) for _, frequency_hz in steps]
    amplitude_mm, frequency_hz = np.repeat(np.array(steps, float), counts, axis=0).T
    angle = phase + 2 * np.pi * (np.cumsum(frequency_hz) - frequency_hz) / rate_hz
    return amplitude_mm * np.sin(angle), 2 * np.pi * frequency_hz * amplitude_mm * np.cos(angle)


def dyno_log(steps, amperes=None, rate_hz=500, noise=0.0, strength=1.0, **motion):
    """`noise` is in N on the force, and in µm on the displacement."""
    x, velocity = stepped_sine(steps, rate_hz, **motion)
    force_n = GAS_N + SPRING_N_MM * x + strength * valve_force_n(velocity, amperes or 0.0)
    noises = np.random.default_rng(0).normal(0, noise, (2, len(x)))
    return Record(
        rate_hz=rate_hz,
        displacement_mm=x + noises[0] / 1000,
        force_n=force_n + noises[1],
        drive=None if amperes is None else np.full(len(x), amperes),
        drive_unit=None if amperes is None else "A",
    )


def save_run(path, amplitude_mm=5, frequency_hz=2, amperes=None, strength=1.0, zeros=(0, 0)):
    """Two seconds of a symmetric damper: 100 N and 400 N/A of friction, and 2 N s/mm."""
    x, velocity = stepped_sine([(amplitude_mm, frequency_hz)], 250, cycles=2 * frequency_hz)
    force_n = strength * ((100 + 400 * (amperes or 0)) * np.tanh(velocity / 8) + 2 * velocity)
    noise_n = np.random.default_rng(1).normal(0, 1, len(x))
    record = Record(
        rate_hz=250,
        displacement_mm=x + zeros[0],
        force_n=force_n + noise_n + zeros[1],
        drive=None if amperes is None else np.full(len(x), amperes),
        drive_unit=None if amperes is None else "A",
    )
    path.parent.mkdir(exist_ok=True)
    return save_csv(path, record)


def three_days(folder, strength=1.15):
    """Tuesday has other zeros. Friday, which validates, has others again and a stronger damper."""
    for amperes in (0.0, 1.0):
        save_run(folder / f"monday-{amperes:g}.csv", 5, 2, amperes)
        save_run(folder / f"tuesday-{amperes:g}.csv", 10, 1.5, amperes, zeros=(30, 250))
    save_run(folder / "friday.csv", 4, 3, 1.0, strength, zeros=(-12, -80))
    (path := folder / "campaign.toml").write_text(
        'version = 1\ntitle = "Damper 7"\n[about]\nserial = "A-113"\n'
        '[[runs]]\nfile = "monday-*.csv"\nday = "Monday"\n'
        '[[runs]]\nfile = "friday.csv"\nday = "Friday"\nrole = "validate"\n'
        '[[runs]]\nfile = "tuesday-*.csv"\nday = "Tuesday"\n'
    )
    return path
