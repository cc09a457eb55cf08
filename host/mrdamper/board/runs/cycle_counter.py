"""Finds where each cycle of a rig's motion begins, as the samples arrive."""

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.records.noise import noise_sd

_STROKE_IN_NOISE = 20
_FEWEST_SAMPLES = 20
_STEADY_GROWTH = 1.1


class CycleCounter:
    """A cycle begins where the displacement rises through the middle of the stroke seen so far.

    It must first have been in the stroke's lowest quarter, so noise cannot count as a cycle.
    Nothing counts while the stroke is still growing, as its middle is not yet known.
    """

    def __init__(self) -> None:
        self._low, self._high = np.inf, -np.inf
        self._recent = np.empty(0)
        self._has_dipped = False
        self._last_stroke = 0.0

    def add(self, first: int, counts: Floats) -> list[int]:
        """The samples at which cycles begin, among these displacements from sample `first` on."""
        self._recent = np.append(self._recent, counts)[-500:]
        self._low = counts.min(initial=self._low)
        self._high = counts.max(initial=self._high)
        stroke = self._high - self._low
        if len(self._recent) < _FEWEST_SAMPLES:
            return []
        if stroke < _STROKE_IN_NOISE * max(noise_sd(self._recent), 1.0):
            return []
        starts = []
        for sample, count in enumerate(counts.tolist(), first):
            if count < self._low + stroke / 4:
                self._has_dipped = True
            elif self._has_dipped and count >= self._low + stroke / 2:
                self._has_dipped = False
                if stroke <= _STEADY_GROWTH * self._last_stroke:
                    starts.append(sample)
                self._last_stroke = stroke
        return starts
