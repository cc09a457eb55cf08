"""Finds where each cycle of a rig's motion begins, as the samples arrive."""

import numpy as np

from mrdamper.analysis.excitation import noise_level
from mrdamper.arrays import Floats

_STROKE_IN_NOISE = 20
_FEWEST_SAMPLES = 20


class CycleCounter:
    """A cycle begins where the displacement rises through the middle of the stroke seen so far.

    It must first have been in the stroke's lowest quarter, so noise cannot count as a cycle.
    """

    def __init__(self) -> None:
        self._low, self._high = np.inf, -np.inf
        self._recent = np.empty(0)
        self._has_dipped = False

    def add(self, first: int, counts: Floats) -> list[int]:
        """The samples at which cycles begin, among these displacements from sample `first` on."""
        self._recent = np.append(self._recent, counts)[-500:]
        self._low = counts.min(initial=self._low)
        self._high = counts.max(initial=self._high)
        stroke = self._high - self._low
        noise_counts = max(noise_level(self._recent), 1.0)
        if len(self._recent) < _FEWEST_SAMPLES or stroke < _STROKE_IN_NOISE * noise_counts:
            return []
        starts = []
        for sample, count in enumerate(counts.tolist(), first):
            if count < self._low + stroke / 4:
                self._has_dipped = True
            elif self._has_dipped and count >= self._low + stroke / 2:
                self._has_dipped = False
                starts.append(sample)
        return starts
