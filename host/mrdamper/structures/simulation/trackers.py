"""The board's force tracker for each damper, set up for the motion that the structure gives it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.control.law import Law
from mrdamper.control.observer import needed_bandwidth_hz
from mrdamper.control.tracker import Tracker
from mrdamper.control.tracker_fit import fit_to_model
from mrdamper.control.tracker_model import Motion, TrackerModel
from mrdamper.control.tracker_words import check_rate
from mrdamper.records.scales import amplitude
from mrdamper.structures.dynamics.history import History
from mrdamper.structures.simulation.closed_loop import Controller
from mrdamper.structures.simulation.loop_kernels import SCALES
from mrdamper.structures.system.dampers import MM_IN_M, MountedDamper
from mrdamper.structures.system.law_table import LawTable
from mrdamper_core.control_state import CONTROL_WORDS

#: The sensors' full scales, over the largest stroke and force of the passive cases.
_HEADROOM = 8
#: A board is set up for a stroke and a force of at least this many times their sensors' noise.
_LEAST_NOISE_SDS = 20


class Expected(NamedTuple):
    """What a damper does with its coil off and on: its usual motion, and its largest values."""

    motion: Motion
    peak_stroke_mm: float
    peak_force_n: float

    @classmethod
    def of(
        cls, passive: Sequence[History], substeps: int, place: int, board: LawTable
    ) -> "Expected":
        def samples(name: str) -> Floats:
            return np.array([getattr(each, name)[::substeps, place] for each in passive])

        noise_mm = MM_IN_M * board.stroke_noise_m
        bandwidth_hz = needed_bandwidth_hz(samples("stroke_mm"), noise_mm, board.rate_hz)
        stroke_mm = amplitude(samples("stroke_mm").ravel())
        enlarged = max(_LEAST_NOISE_SDS * noise_mm / (stroke_mm or math.inf), 1.0)
        motion = Motion(
            centre_mm=0.0,
            stroke_mm=_roughly(enlarged * stroke_mm),
            speed_mm_s=_roughly(enlarged * amplitude(samples("velocity_mm_s").ravel())),
            noise_mm=noise_mm,
            least_bandwidth_hz=_roughly(bandwidth_hz),
        )
        peak_mm, peak_n = (np.abs(samples(it)).max() for it in ("stroke_mm", "force_n"))
        peak_n = max(peak_n, _LEAST_NOISE_SDS * board.force_noise_n)
        return cls(motion, _roughly(enlarged * peak_mm), _roughly(peak_n))


class Trackers:
    """The trackers' models, which serve any law. A damper with no drive or no motion has none."""

    def __init__(
        self, dampers: Sequence[MountedDamper], expected: Sequence[Expected], board: LawTable
    ) -> None:
        self._expected, self._delay_s = expected, board.delay_s
        self._has_load_cell = board.load_cell
        self._models: list[TrackerModel | None] = [None] * len(dampers)
        for place, (damper, each) in enumerate(zip(dampers, expected, strict=True)):
            if damper.max_drive and each.peak_stroke_mm:
                check_rate(None, board.rate_hz)
                self._models[place] = fit_to_model(
                    damper.model, damper.max_drive, each.motion, board.rate_hz, board.delay_s
                )

    def following(self, laws: Sequence[Law], is_streamed: bool = False) -> list[Tracker | None]:
        """Each was deployed a while ago, at rest."""
        return [
            None
            if model is None
            else Tracker(
                model,
                law,
                max_drive=model.max_drive,
                stroke_mm=_HEADROOM * expected.peak_stroke_mm,
                force_n=_HEADROOM * expected.peak_force_n,
                delay_s=self._delay_s,
                is_streamed=is_streamed,
            )
            .deployed(self._has_load_cell)
            .settled()
            for model, law, expected in zip(self._models, laws, self._expected, strict=True)
        ]

    def controller(self, laws: Sequence[Law]) -> Controller:
        words, scales = (
            np.zeros((len(laws), CONTROL_WORDS), np.int32),
            np.zeros((len(laws), SCALES)),
        )
        for place, tracker in enumerate(self.following(laws)):
            if tracker:
                words[place], scales[place] = tracker.words, tracker.scales
        return Controller(words, scales, np.array([law.least_drive for law in laws]))


def _roughly(size: float) -> float:
    """To two digits, so that the tracker is the same whatever the time step."""
    return float(f"{size:.2g}")
