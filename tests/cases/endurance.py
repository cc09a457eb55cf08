"""Endurance tests with a known truth, fed to the real programme and recorder with no firmware."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from mrdamper.analysis.endurance.result import EndurancePlan
from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.calibration import Calibration, CoilCalibration
from mrdamper.board.stream.description import Channel, Description
from mrdamper.board.stream.events import Health
from mrdamper.errors import RunError
from mrdamper.estimators.front_end import Scale
from mrdamper.procedures.endurance import EnduranceTest, earlier_part
from mrdamper_core.state import LAYOUT_VERSION

RATE_HZ = 500.0
YIELD_N, VISCOUS_N, AMPLITUDE_MM = 800.0, 200.0, 10.0
#: Of friction and a dashpot on a sine.
PEAK_N, ENERGY_J = YIELD_N + VISCOUS_N, (4 * YIELD_N + math.pi * VISCOUS_N) * AMPLITUDE_MM / 1000
_CHANNEL = Channel(-(1 << 23), (1 << 23) - 1, 1e-7)
DESCRIPTION = Description(
    protocol=2,
    state_version=LAYOUT_VERSION,
    board="simulated",
    runtime="cpython",
    python="3",
    sensor="virtual",
    channels=dict.fromkeys(("displacement", "force", "temperature"), _CHANNEL),
    rate_hz=RATE_HZ,
    has_coil=True,
)


def held(value):
    return lambda cycle: np.full_like(cycle, value)


def step(at_cycle, before, after):
    return lambda cycle: np.where(cycle < at_cycle, before, after)


@dataclass(kw_only=True)
class SimulatedDamper:
    """Friction and a dashpot on a sine. Each function takes cycles since the first counted.

    `lost` takes a block's first sample, and says whether the block never comes.
    """

    frequency_hz: float = 10.3
    strength: object = field(default_factory=lambda: held(1.0))
    stroke: object = field(default_factory=lambda: held(1.0))
    gas_n: object = field(default_factory=lambda: held(-100.0))
    temperature_c: object = None
    noise_n: float = 5.0
    scatter: float = 0.003
    block_samples: int = 50
    lost: object = None
    seed: int = 0

    @property
    def calibration(self):
        return Calibration(
            displacement=Scale(1e-5),
            force=Scale(1e-3),
            temperature=self.temperature_c and Scale(0.01),
            coil=CoilCalibration("A", 2, 2),
        )

    def blocks(self):
        random, calibration = np.random.default_rng(self.seed), self.calibration
        scatters = 1 + self.scatter * random.standard_normal(10_007)
        size = self.block_samples
        zeros = np.zeros((size, 3), np.int32)
        for first in range(0, 1 << 62, size):
            cycle = ((first + np.arange(size)) / RATE_HZ - 1) * self.frequency_hz
            stroke = self.stroke(cycle)
            speed = -stroke * np.sin(2 * np.pi * cycle)
            force_n = YIELD_N * np.tanh(30 * speed) + VISCOUS_N * speed
            force_n *= self.strength(cycle) * scatters[cycle.astype(int) % len(scatters)]
            force_n += self.gas_n(cycle) + self.noise_n * random.standard_normal(size)
            x_mm = AMPLITUDE_MM * stroke * np.cos(2 * np.pi * cycle) + random.normal(0, 0.003, size)
            warmth = self.temperature_c(cycle) + random.normal(0, 0.05) if self.temperature_c else 0
            counts = np.broadcast_arrays(1e5 * x_mm, 1e3 * force_n, 32768, 100 * warmth)
            if not (self.lost and self.lost(first)):
                yield Block(
                    first=first,
                    rate_hz=RATE_HZ,
                    counts=np.column_stack(counts).round().astype(np.int32),
                    prediction_counts=zeros,
                    flags=zeros[:, 0],
                    calibration=calibration,
                    drive_is_measured=False,
                    health=Health(),
                )


def drawn_damper(seed):
    """With a cycle at which something may happen to it."""
    random = np.random.default_rng(seed)
    damper = SimulatedDamper(
        frequency_hz=float(np.exp(random.uniform(np.log(1), np.log(30)))),
        noise_n=random.uniform(0, 20),
        scatter=random.uniform(0, 0.01),
        block_samples=int(random.integers(16, 60)),
        seed=seed,
    )
    return damper, int(random.integers(30, 70))


class SimulatedBoard:
    """As much of a `Connection` as a run needs."""

    description, rate_hz, is_linked = DESCRIPTION, RATE_HZ, True

    def __init__(self, damper):
        self.calibration, self.alarms = damper.calibration, 0
        self._blocks, self._is_stopped = damper.blocks(), False
        self.coil = SimpleNamespace(epoch=0, drive=lambda *_: 0)
        self.coil.turn_off = self.coil.hold_off = self.coil.check_not_deployed = self.start

    def start(self, **_):
        pass

    set_force_limit = start

    def stop(self):
        self._is_stopped = True

    def stream(self, seconds=None):
        while not self._is_stopped:
            yield next(self._blocks)

    def raise_alarm(self):
        self.alarms += 1


def endure(path, cycles, damper, *, stop_at_loss_percent=None, resume=False):
    """The result as it stood live, and the error that ended the test, if one did."""
    plan = EndurancePlan(cycles, 1.0, "A", stop_at_loss_percent)
    with LiveRun(SimulatedBoard(damper)) as run:
        test = EnduranceTest(run, Path(path), plan, earlier_part(Path(path), resume, False))
        run.start(steering=test)
        run.wait()
    if run.error and not isinstance(run.error, RunError):
        raise run.error
    assert run.board.alarms == test.has_alarmed
    return test.result(), run.error
