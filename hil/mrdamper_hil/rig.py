"""A simulated test rig: an actuator, a damper, its coil's supply, and the sensors on them."""

import math
import threading
from typing import Literal

import numpy as np

from mrdamper.arrays import Floats, Int32s
from mrdamper.records.record import Record
from mrdamper.stream.calibration import Calibration
from mrdamper.stream.description import Channel
from mrdamper_core.messages import CHANNELS
from mrdamper_hil import signals
from mrdamper_hil.benches import Bench
from mrdamper_hil.dampers import LONGEST_STEP_S
from mrdamper_hil.sensors import Transducer, converter
from mrdamper_hil.signals import Signal

Mounted = Literal["damper", "spring", "nothing"]
Stored = Literal["right", "wrong", "none"]

_CHANGEOVER_S = 0.25
_VELOCITY_STEP_S = 1e-6
_TRIAL_RATE_HZ, _TRIAL_HOLD_S = 500.0, 0.3


class Rig:
    """A `Source` for a virtual board. Any thread may work the rig while the board samples it.

    `supply` is a bench supply on the coil, in volts against the time since the stream began. It is
    disconnected when the board first drives the coil. `stored` is the calibration that the board
    starts with: "wrong" trusts the transducers' nominal ranges.
    """

    fixed_rate_hz = None

    def __init__(
        self,
        bench: Bench,
        motion: Signal | None = None,
        supply: Signal | None = None,
        *,
        stored: Stored = "right",
        seed: int = 0,
    ) -> None:
        self.bench = bench
        self.supply = supply
        self.mounted: Mounted = "damper"
        self.load_n = 0.0
        self._transducers = {
            name: transducer for name in CHANNELS if (transducer := getattr(bench, name, None))
        }
        self._converter = converter(bench.bits)
        self.channels: dict[str, Channel] = dict.fromkeys(self._transducers, self._converter)
        self.calibration = None if stored == "none" else self._calibration(stored == "right")
        self._damper = bench.damper()
        self._random = np.random.default_rng(seed)
        self._lock = threading.Lock()
        self._time_s = self._stream_began_s = 0.0
        self._rate_hz = 500.0
        self._recent_force_n = np.zeros(1)
        self._motion = signals.constant(0)
        self.move(motion or signals.sine(bench.amplitude_mm, bench.frequency_hz))

    def move(self, motion: Signal) -> None:
        """Change over smoothly to a new motion, in mm."""
        with self._lock:
            self._motion = signals.crossfade(self._motion, motion, self._time_s, _CHANGEOVER_S)

    def start(self, rate_hz: float) -> None:
        # The rig's clock runs only while it is sampled, but a real one would have settled by now.
        self._rate_hz = rate_hz
        settling = math.ceil(2 * _CHANGEOVER_S * rate_hz)
        self._stream_began_s = self._time_s + settling / rate_hz
        self.read(settling, 0.0)

    def read(self, count: int, duty: float) -> Int32s:
        steps = math.ceil(1 / (self._rate_hz * LONGEST_STEP_S) - 1e-9)
        step_s = 1 / (self._rate_hz * steps)
        with self._lock:
            time_s = self._time_s + np.arange(1, count * steps + 1) * step_s
            self._time_s = float(time_s[-1])
            displacement_mm = self._motion(time_s)
            just_before_mm = self._motion(time_s - _VELOCITY_STEP_S)
        velocity_mm_s = (displacement_mm - just_before_mm) / _VELOCITY_STEP_S
        drive_v = self._drive_v(time_s - step_s / 2, duty)
        force_n = self._force_n(displacement_mm, velocity_mm_s, drive_v, step_s)
        truth = displacement_mm, self._delayed(force_n, step_s), drive_v
        counts = np.zeros((count, len(CHANNELS)), dtype=np.int32)
        for column, transducer in enumerate(self._transducers.values()):
            sampled = truth[column][steps - 1 :: steps]
            counts[:, column] = transducer.measure(sampled, self._converter, self._random)
        return counts

    def trial(self) -> Record:
        """A few seconds of this motion at mixed drives, on a twin of this rig."""
        levels_v = [share * self.bench.coil.maximum for share in (0, 0.6, 0.2, 1, 0.4, 0.8)]
        twin = Rig(self.bench, self._motion, signals.steps(levels_v, _TRIAL_HOLD_S), seed=1)
        twin.start(_TRIAL_RATE_HZ)
        counts = twin.read(round(2 * len(levels_v) * _TRIAL_HOLD_S * _TRIAL_RATE_HZ), 0.0)
        x_mm, force_n, *drive_v = (
            transducer.true_scale(self._converter).to_units(column)
            for transducer, column in zip(self._transducers.values(), counts.T, strict=False)
        )
        return Record(
            rate_hz=_TRIAL_RATE_HZ,
            displacement_mm=x_mm,
            force_n=force_n,
            drive=drive_v[0] if drive_v else None,
            drive_unit="V",
            origin="a trial run",
        )

    def _drive_v(self, time_s: Floats, duty: float) -> Floats:
        if duty:
            self.supply = None
        supply = self.supply or signals.constant(duty * self.bench.coil.full_duty)
        return supply(np.maximum(time_s - self._stream_began_s, 0))

    def _force_n(
        self, displacement_mm: Floats, velocity_mm_s: Floats, drive_v: Floats, step_s: float
    ) -> Floats:
        damper_n = self._damper.respond(displacement_mm, velocity_mm_s, drive_v, step_s)
        spring_n_mm = self.bench.force.full_scale / self.bench.displacement.full_scale
        forces_n = {"damper": damper_n, "spring": spring_n_mm * displacement_mm}
        return self.load_n + forces_n.get(self.mounted, np.zeros_like(damper_n))

    def _delayed(self, force_n: Floats, step_s: float) -> Floats:
        late_steps = self.bench.force_delay_s / step_s
        known_n = np.concatenate([self._recent_force_n, force_n])
        self._recent_force_n = known_n[-math.ceil(late_steps) - 1 :]
        places = np.arange(len(known_n))
        return np.asarray(np.interp(places[-len(force_n) :] - late_steps, places, known_n))

    def _calibration(self, right: bool) -> Calibration:
        scale_of = Transducer.true_scale if right else Transducer.nominal_scale
        scales = {name: scale_of(each, self._converter) for name, each in self._transducers.items()}
        return Calibration(
            displacement=scales["displacement"],
            force=scales["force"],
            drive=scales.get("drive"),
            drive_unit="V" if "drive" in scales else None,
            force_delay_s=self.bench.force_delay_s if right else 0.0,
            coil=self.bench.coil,
            note="the virtual rig's own",
        )
