"""What turns a law's wanted force into a drive: the board's tracker, or the on-off rule."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from mrdamper.control.law import Law
from mrdamper.control.tracker import Tracker
from mrdamper.control.tracker_fit import fit_to_model
from mrdamper.control.tracker_words import Motion, check_rate
from mrdamper.records.scales import amplitude
from mrdamper.structures.simulation.case import Case
from mrdamper.structures.system.dampers import MM_IN_M, MountedDamper
from mrdamper.structures.system.law_table import LawTable

#: The sensors' full scales, over the largest stroke and force of the passive cases.
_HEADROOM = 8


class OnOff:
    """Dyke's clipped rule: full drive while the force is the right way and too small, else none."""

    def __init__(self, law: Law, max_drive: float) -> None:
        self._law, self._max_drive = law, max_drive
        self._state = np.zeros(len(law.outputs))
        self._last_mm = 0.0

    def watch(self, stroke_mm: float, drive: float) -> None:
        self._last_mm = stroke_mm

    def step(
        self, stroke_mm: float, force_n: float, wanted_n: float | None = None
    ) -> tuple[float, float]:
        if wanted_n is None:
            law = self._law
            velocity_mm_s, self._last_mm = (stroke_mm - self._last_mm) * law.rate_hz, stroke_mm
            self._state = law.transition @ self._state + law.inputs @ (stroke_mm, force_n)
            wanted_n = (
                float(law.outputs @ self._state)
                + law.damping_n_s_mm * velocity_mm_s
                + law.stiffness_n_mm * stroke_mm
                + law.friction_n * math.tanh(velocity_mm_s / law.friction_velocity_mm_s)
            )
        return self._max_drive * ((wanted_n - force_n) * force_n > 0), wanted_n


#: Its `step` gives the drive, and the force that was wanted: its law's, unless one is given.
Follower = Tracker | OnOff
#: Gives a follower at its start, or None for a damper that has no drive.
FollowerMaker = Callable[[], Follower | None]


def follower_maker(
    damper: MountedDamper, place: int, law: Law, board: LawTable, off: Case, on: Case
) -> FollowerMaker:
    """The passive cases, in which the damper is at `place`, show what motion to expect."""
    stroke_mm = np.concatenate([case.stroke_mm[:, place] for case in (off, on)])
    velocity_mm_s = np.concatenate([case.velocity_mm_s[:, place] for case in (off, on)])
    if not (damper.max_drive and stroke_mm.any()):
        return lambda: None
    if board.tracking == "on-off":
        return partial(OnOff, law, damper.max_drive)
    check_rate(law, board.rate_hz)
    motion = Motion(
        centre_mm=0.0,
        stroke_mm=_roughly(amplitude(stroke_mm)),
        speed_mm_s=_roughly(amplitude(velocity_mm_s)),
        noise_mm=MM_IN_M * board.stroke_noise_m,
    )
    return partial(
        Tracker,
        fit_to_model(damper.model, damper.max_drive, motion, board.rate_hz, board.delay_s),
        law,
        max_drive=damper.max_drive,
        stroke_mm=_HEADROOM * _roughly(np.abs(stroke_mm).max()),
        force_n=_HEADROOM
        * _roughly(max(np.abs(case.force_n[:, place]).max() for case in (off, on))),
        delay_s=board.delay_s,
    )


def _roughly(size: float) -> float:
    """To two digits, so that the tracker is the same whatever the time step."""
    return float(f"{size:.2g}")
