"""A damper whose force changes while its drive and motion stay the same."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mrdamper.analysis.cycles.levels import Level, Stretch
from mrdamper.analysis.cycles.measures import Cycle
from mrdamper.analysis.cycles.motions import SMALLEST_STEP, motion_text, same_motion
from mrdamper.records.labels import counted, drive_text, joined
from mrdamper.tables import Result, number_text
from mrdamper.warning import CodedWarning

#: A sound damper's first few cycles are up to 7% from its tenth.
_LEAST_CHANGE = 0.1
#: Each end of a test is a fiftieth of its cycles, within these counts.
_FEWEST_AT_AN_END, _MOST_AT_AN_END = 3, 10
#: The change must be so many times the scatter from one cycle to the next.
_LEAST_SCATTERS = 5


@dataclass(frozen=True)
class Fade(Result):
    """The `cycles` of one test, in order, and the levels of its `first` and `last` few."""

    cycles: Sequence[Cycle] = field(repr=False)
    first: Level = field(repr=False)
    last: Level = field(repr=False)

    @property
    def strength(self) -> float:
        """The peak force at the end, over that at the start."""
        return self.last.peak_force_n / self.first.peak_force_n

    @property
    def seconds(self) -> float:
        return self.cycles[-1].start_s + 1 / self.last.frequency_hz - self.cycles[0].start_s

    @property
    def cycles_run(self) -> int:
        """From its first cycle to its last, with those at other drives or in a gap."""
        return round(self.seconds * self.first.frequency_hz)

    def in_words(self, drive_unit: str | None) -> str:
        first, last = self.first, self.last
        verb = "fades: it loses" if self.strength < 1 else "grows stronger: it gains"
        text = (
            f"the damper {verb} {abs(self.strength - 1):.0%} of its force in "
            f"{counted(self.cycles_run, 'cycle')}, as measured at "
            f"{joined(drive_text(first.drive, drive_unit), motion_text(first))}. The peak force "
            f"goes from {number_text(first.peak_force_n)} to {number_text(last.peak_force_n)} N"
        )
        if abs(last.temperature_c - first.temperature_c) > 1:
            text += f", from {first.temperature_c:.0f} to {last.temperature_c:.0f} °C"
        return f"{text}. The level is that of the first {len(first.cycles)} cycles."

    def warning(self, drive_unit: str | None) -> CodedWarning:
        if self.strength < 1:
            return CodedWarning("fading", self.in_words(drive_unit))
        return CodedWarning("strengthening", self.in_words(drive_unit))

    def _computed(self) -> dict[str, Any]:
        first, last = self.first, self.last
        return {
            "file": first.record + 1,
            "drive": first.drive,
            "cycles": self.cycles_run,
            "seconds": self.seconds,
            "first_force_n": first.peak_force_n,
            "last_force_n": last.peak_force_n,
            "first_energy_j": first.energy_j,
            "last_energy_j": last.energy_j,
            "strength": self.strength,
        }


def find_fade(test: Stretch) -> Fade | None:
    """`test` has all of a record's cycles at one drive and motion."""
    count = min(max(len(test.cycles) // 50, _FEWEST_AT_AN_END), _MOST_AT_AN_END)
    if len(test.cycles) < 2 * count:
        return None
    first, last = test.part(slice(count)).level(), test.part(slice(-count, None)).level()
    scatter_n = np.median(np.abs(np.diff([cycle.peak_force_n for cycle in test.cycles])))
    least_n = max(_LEAST_CHANGE * first.peak_force_n, _LEAST_SCATTERS * scatter_n)
    is_changed = abs(last.peak_force_n - first.peak_force_n) > least_n > 0
    is_one_test = same_motion(first, last, SMALLEST_STEP) and not (first.ramping or last.ramping)
    return Fade(tuple(test.cycles), first, last) if is_changed and is_one_test else None
