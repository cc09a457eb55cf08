"""What moves the damper on a test rig."""

import threading
from typing import Literal

import numpy as np

from mrdamper.arrays import Floats
from mrdamper_hil import signals
from mrdamper_hil.benches import Bench
from mrdamper_hil.signals import Signal

Mounted = Literal["damper", "spring", "nothing"]

CHANGEOVER_S = 0.25
_VELOCITY_STEP_S = 1e-6


class Actuator:
    """Follows its `motion` whatever the force. `strength` multiplies the damper's force."""

    def __init__(self, bench: Bench, motion: Signal) -> None:
        self.mounted: Mounted = "damper"
        self.strength = 1.0
        self.motion = signals.constant(0)
        self._bench = bench
        self._damper = bench.damper()
        self._lock = threading.Lock()
        self._time_s = 0.0
        self.move(motion)

    def move(self, motion: Signal) -> None:
        """Change over smoothly to a new motion, in mm from mid-stroke."""
        with self._lock:
            self.motion = signals.crossfade(self.motion, motion, self._time_s, CHANGEOVER_S)

    def run(self, drive: Floats, step_s: float) -> tuple[Floats, Floats]:
        """The stroke in mm and the force in N at each step's end, given the drive there."""
        bench = self._bench
        with self._lock:
            time_s = self._time_s + np.arange(1, len(drive) + 1) * step_s
            self._time_s = float(time_s[-1])
            travel_mm, just_before_mm = self.motion(np.array([time_s, time_s - _VELOCITY_STEP_S]))
        velocity_mm_s = (travel_mm - just_before_mm) / _VELOCITY_STEP_S
        stroke_mm = bench.mid_stroke_mm + travel_mm
        damper_n = self._damper.run(stroke_mm, velocity_mm_s, drive, step_s)
        if self.mounted == "damper":
            return stroke_mm, self.strength * damper_n
        spring_n_mm = bench.force.full_scale / bench.displacement.full_scale
        return stroke_mm, (self.mounted == "spring") * spring_n_mm * travel_mm
