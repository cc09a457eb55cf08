"""An ordinary imperfect rig, which turns a damper's true motion and force into logs."""

from typing import NamedTuple

import numpy as np
from scipy import signal

from tests.cases.truth.dampers import on_a_rig, spread
from tests.cases.truth.programmes import TURN

_STEPS_IN_A_CYCLE = 3000
_SETTLING = 2 * TURN
FILTERS = ("butterworth", "bessel", "moving average", "zero phase")


class Sensor(NamedTuple):
    """`noise` is a share of the channel's peak, and `cutoff` an angular frequency."""

    noise: float = 0.0
    bits: int = 24
    delay: float = 0.0
    filter: str | None = None
    order: int = 2
    cutoff: float = 10.0
    filters_noise: bool = False
    zero_moves: float = 0.0


class Rig(NamedTuple):
    """`ringing` is the share of the force that passes a mode of the fixture, and its frequency."""

    samples_in_a_cycle: float = 200.0
    displacement: Sensor = Sensor()
    force: Sensor = Sensor()
    drive_noise: float = 0.0
    mass: float = 0.0
    gas_force: float = 0.0
    ringing: tuple[float, float] = (0.0, 20.0)


class Log(NamedTuple):
    """The three channels as they were logged, and the damper's own motion and force."""

    displacement: np.ndarray
    force: np.ndarray
    drive: np.ndarray
    true_displacement: np.ndarray
    true_force: np.ndarray


def draw_rig(random, damper):
    samples, rezeroed = spread(random, 50, 600), random.random() < 0.4

    def sensor(noise, filtered_share, zero_moves):
        return Sensor(
            noise=spread(random, *noise),
            bits=int(random.choice([10, 12, 12, 14, 16, 16])),
            delay=spread(random, 0.01, 0.2) * (random.random() < 0.25),
            filter=[None, str(random.choice(FILTERS, p=[0.5, 0.25, 0.15, 0.1]))][
                random.random() < filtered_share
            ],
            order=int(random.choice([1, 2, 2, 4, 4, 8])),
            cutoff=min(spread(random, 6, 40), 0.4 * samples),
            filters_noise=random.random() < 0.4,
            zero_moves=zero_moves * rezeroed,
        )

    return Rig(
        samples_in_a_cycle=samples,
        displacement=sensor((1e-4, 4e-3), 0.35, spread(random, 0.1, 3)),
        force=sensor((1e-3, 1.5e-2), 0.45, spread(random, 0.02, 0.4)),
        drive_noise=spread(random, 1e-3, 1e-2) * (random.random() < 0.4),
        mass=damper.yield_force[0] * spread(random, 0.02, 0.25) * (random.random() < 0.5),
        gas_force=random.uniform(-0.3, 0.3) * (random.random() < 0.6),
        ringing=(random.uniform(0.2, 1) * (random.random() < 0.1), spread(random, 12, 40)),
    )


def logs_of(random, damper, rig, runs):
    """A `Log` for each run. Every channel has one range for the whole test."""
    stride = int(np.ceil(_STEPS_IN_A_CYCLE / rig.samples_in_a_cycle))
    h = TURN / rig.samples_in_a_cycle / stride
    moved = []
    for run in runs:
        t = np.arange(-_SETTLING, run.duration + _SETTLING / 2, h)
        x, drive = run.motion(t), run.drive(t)
        moved.append((t, x, drive, on_a_rig(damper, x, drive, h)))
    peak = max(np.abs(force).max() for *_, force in moved)
    logs = []
    for run, (t, x, drive, force) in zip(runs, moved, strict=True):
        kept = np.flatnonzero((t >= 0) & (t < run.duration))[::stride]
        load = force + rig.mass * np.gradient(np.gradient(x, h), h)
        share, frequency = rig.ringing
        mode = signal.bilinear([frequency**2], [1, 0.3 * frequency, frequency**2], 1 / h)
        load += share * (signal.lfilter(*mode, load) - load) + rig.gas_force
        logs.append(
            Log(
                _read(random, rig.displacement, x, 1.0, h, stride)[kept],
                _read(random, rig.force, load, peak, h, stride)[kept],
                drive[kept] + random.normal(0, rig.drive_noise, len(kept)),
                x[kept],
                force[kept],
            )
        )
    return logs


def _read(random, sensor, true, peak, h, stride):
    noise = random.normal(0, sensor.noise * peak, len(true) // stride + 1).repeat(stride)
    noise = noise[: len(true)]
    values = np.roll(true, round(sensor.delay / h))
    if sensor.filters_noise:
        values = _filtered(sensor, values + noise, h) + noise / 10
    else:
        values = _filtered(sensor, values, h) + noise
    count = 3 * peak / 2**sensor.bits
    return count * np.round(values / count + random.random()) + random.normal(0, sensor.zero_moves)


def _filtered(sensor, values, h):
    if sensor.filter is None:
        return values
    if sensor.filter == "moving average":
        width = round(0.443 * TURN / sensor.cutoff / h)
        return signal.fftconvolve(values, np.ones(width) / width)[: len(values)]
    design = {"N": sensor.order, "Wn": sensor.cutoff / TURN, "fs": 1 / h, "output": "sos"}
    if sensor.filter == "bessel":
        return signal.sosfilt(signal.bessel(**design, norm="mag"), values)
    run = signal.sosfiltfilt if sensor.filter == "zero phase" else signal.sosfilt
    return run(signal.butter(**design), values)
