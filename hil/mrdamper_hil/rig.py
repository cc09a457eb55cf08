"""A simulated test rig: a damper, what moves it, its coil's supply, and the sensors on them."""

import math
from typing import TYPE_CHECKING, Literal

import numpy as np

from mrdamper.arrays import Floats, Int32s
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.description import Channel
from mrdamper.errors import InputError
from mrdamper.records.record import Record
from mrdamper_core.messages import CHANNELS
from mrdamper_hil import signals
from mrdamper_hil.actuator import CHANGEOVER_S, Actuator
from mrdamper_hil.benches import Bench
from mrdamper_hil.dampers import LONGEST_STEP_S
from mrdamper_hil.sensors import Instruments, Transducer, converter
from mrdamper_hil.signals import Signal

if TYPE_CHECKING:
    from mrdamper_hil.shake_table import ShakeTable

Stored = Literal["right", "wrong", "none"]

_TRIAL_RATE_HZ, _TRIAL_HOLD_S = 500.0, 0.3


class Rig:
    """A `Source` for a virtual board. Any thread may work the rig while the board samples it.

    An actuator follows `motion`, unless there is a `shake_table`. `supply` is a bench supply on
    the coil, against the time since the stream began. It is disconnected when the board first
    drives the coil. `stored` is the calibration that the board starts with: "wrong" trusts the
    transducers' nominal ranges.
    """

    fixed_rate_hz = None

    def __init__(
        self,
        bench: Bench,
        motion: Signal | None = None,
        supply: Signal | None = None,
        *,
        shake_table: "ShakeTable | None" = None,
        stored: Stored = "right",
        seed: int = 0,
    ) -> None:
        self.bench = bench
        self.supply = supply
        self.load_n = 0.0
        self.mechanism = shake_table or Actuator(
            bench, motion or signals.sine(bench.amplitude_mm, bench.frequency_hz)
        )
        self._transducers = {
            name: transducer for name in CHANNELS if (transducer := getattr(bench, name, None))
        }
        self._converter = converter(bench.bits)
        self.channels: dict[str, Channel] = dict.fromkeys(self._transducers, self._converter)
        self.calibration = None if stored == "none" else self._calibration(stored == "right")
        self._random = np.random.default_rng(seed)
        self._stream_s = self._output = 0.0
        self._set_rate(_TRIAL_RATE_HZ)

    @property
    def actuator(self) -> Actuator:
        if not isinstance(self.mechanism, Actuator):
            raise InputError("The structure moves this damper. For an actuator, omit --system.")
        return self.mechanism

    @property
    def shake_table(self) -> "ShakeTable":
        if isinstance(self.mechanism, Actuator):
            raise InputError("An actuator moves this damper. For a shake table, give --system.")
        return self.mechanism

    def disconnect_supply(self) -> bool:
        """Returns whether the bench supply was connected."""
        was_connected, self.supply = self.supply is not None, None
        return was_connected

    def move(self, motion: Signal) -> None:
        """Change over smoothly to a new motion, in mm."""
        self.actuator.move(motion)

    def start(self, rate_hz: float) -> None:
        # The rig's clock runs only while it is sampled, but a real one would have settled by now.
        self._set_rate(rate_hz)
        settling = math.ceil(2 * CHANGEOVER_S * rate_hz)
        self._stream_s = -settling / rate_hz
        self.read(settling, 0.0)

    def read(self, count: int, duty: float) -> Int32s:
        drive = self._drive(count * self._steps, duty)
        stroke_mm, force_n = self.mechanism.run(drive, self._step_s)
        truth = np.array([stroke_mm, force_n + self.load_n, drive][: len(self._transducers)])
        return self._instruments.sample(truth.T, self._steps)

    def trial(self) -> Record:
        """A few seconds of this motion at mixed drives, on a twin of this rig."""
        levels = [share * self.bench.coil.maximum for share in (0, 0.6, 0.2, 1, 0.4, 0.8)]
        motion = self.mechanism.motion if isinstance(self.mechanism, Actuator) else None
        twin = Rig(self.bench, motion, signals.steps(levels, _TRIAL_HOLD_S), seed=1)
        twin.start(_TRIAL_RATE_HZ)
        counts = twin.read(round(2 * len(levels) * _TRIAL_HOLD_S * _TRIAL_RATE_HZ), 0.0)
        x_mm, force_n, *drive = (
            transducer.true_scale(self._converter).to_units(column)
            for transducer, column in zip(self._transducers.values(), counts.T, strict=False)
        )
        return Record(
            rate_hz=_TRIAL_RATE_HZ,
            displacement_mm=x_mm,
            force_n=force_n,
            drive=drive[0] if drive else None,
            drive_unit=self.bench.coil.unit,
            origin="a trial run",
        )

    def _set_rate(self, rate_hz: float) -> None:
        bench = self.bench
        self._steps = math.ceil(1 / (rate_hz * LONGEST_STEP_S) - 1e-9)
        self._step_s = 1 / (rate_hz * self._steps)
        # The step that ends as the duty changes is the first to have it.
        self._steps_before_duty = min(round(bench.drive_delay_s / self._step_s), self._steps) - 1
        late_steps = [
            (bench.reading_delay_s + (name == "force") * bench.force_delay_s) / self._step_s
            for name in self._transducers
        ]
        self._instruments = Instruments(
            list(self._transducers.values()), late_steps, self._converter, self._random
        )

    def _drive(self, steps: int, duty: float) -> Floats:
        began_s, before = self._stream_s, self._output
        self._stream_s += steps * self._step_s
        self._output = duty * self.bench.coil.full_duty
        if duty:
            self.supply = None
        if supply := self.supply:
            return supply(np.maximum(began_s + (np.arange(steps) + 0.5) * self._step_s, 0))
        return np.where(np.arange(steps) < self._steps_before_duty, before, self._output)

    def _calibration(self, right: bool) -> Calibration:
        scale_of = Transducer.true_scale if right else Transducer.nominal_scale
        scales = {name: scale_of(each, self._converter) for name, each in self._transducers.items()}
        return Calibration(
            displacement=scales["displacement"],
            force=scales["force"],
            drive=scales.get("drive"),
            drive_unit=self.bench.coil.unit if "drive" in scales else None,
            force_delay_s=self.bench.force_delay_s if right else 0.0,
            coil=self.bench.coil,
            note="the virtual rig's own",
        )
