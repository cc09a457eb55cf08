"""When two sines are the same test, and which loops share one."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Protocol

from mrdamper.tables import number_text

if TYPE_CHECKING:
    from mrdamper.analysis.cycles.levels import Level

# A shaker moves a stiff damper less than a soft one, so levels match more loosely than cycles.
_SAME_MOTION = 0.15
#: A change of motion by this share is one that somebody meant.
SMALLEST_STEP = 0.03


class Sine(Protocol):
    @property
    def amplitude_mm(self) -> float: ...
    @property
    def frequency_hz(self) -> float: ...


def motion_text(motion: Sine) -> str:
    return f"±{number_text(motion.amplitude_mm)} mm and {number_text(motion.frequency_hz)} Hz"


def same_motion(first: Sine, second: Sine, tolerance: float = _SAME_MOTION) -> bool:
    return _distance(first, second) < tolerance


def _distance(first: Sine, second: Sine) -> float:
    ratios = first.amplitude_mm / second.amplitude_mm, first.frequency_hz / second.frequency_hz
    return max(abs(math.log(ratio)) for ratio in ratios)


def group_by_motion(levels: Sequence["Level"], same_drive: float) -> list[list["Level"]]:
    """Levels that share a motion, the slowest motion first, each group in order of drive.

    Two motions that were each run at one drive are two by intent, however near they are.
    """
    groups: list[list[Level]] = []
    for level in sorted(levels, key=lambda x: (-len(x.cycles), x.frequency_hz, x.amplitude_mm)):
        if home := next((g for g in groups if same_motion(g[0], level, SMALLEST_STEP)), None):
            home.append(level)
        else:
            groups.append([level])
    pairs = [(_distance(a[0], b[0]), a, b) for a, b in combinations(groups, 2)]
    for _, first, second in sorted((p for p in pairs if p[0] < _SAME_MOTION), key=lambda p: p[0]):
        if first and not any(_differ_by_intent(a, b, same_drive) for a in first for b in second):
            first += second
            second.clear()
    ordered = [sorted(g, key=lambda x: (abs(x.drive), x.peak_force_n)) for g in groups if g]
    return sorted(ordered, key=lambda group: group[0].peak_velocity_mm_s)


def _differ_by_intent(first: "Level", second: "Level", same_drive: float) -> bool:
    """From one file to the next, a shaker repeats its frequency better than its stroke."""
    is_retuned = abs(math.log(first.frequency_hz / second.frequency_hz)) > SMALLEST_STEP
    is_one_drive = not abs(first.drive - second.drive) > same_drive
    return is_one_drive and (is_retuned or first.record == second.record)
