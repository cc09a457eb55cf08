"""Follows a damper against its first cycles, and names each change.

It sees only what a recording keeps of each cycle, so a file is judged again just as it was live.
"""

import math
import statistics
from collections import Counter, deque
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import numpy as np

from mrdamper.analysis.cycles.motions import SMALLEST_STEP
from mrdamper.analysis.endurance.warming import Warming
from mrdamper.board.stream.cycle_rows import MEASURES, NO_CYCLES, CycleRows
from mrdamper.records.labels import counted
from mrdamper.tables import Column, number_text
from mrdamper.warning import CodedWarning

#: The damper as it was is the median of so many cycles, and as it is, of so many.
FIRST_CYCLES, LATEST_CYCLES = 10, 7
#: A slow change is named at each multiple of this share, and a sudden one from this share up.
_SLOW_STEP, _SUDDEN = 0.1, 0.05
#: A loss of 9.5% reads as 10%, and counts as that.
_ROUNDING = 0.005
#: A change must be so many times the mean difference between one reading and the next.
_LEAST_SCATTERS, _SCATTER_READINGS = 6, 32
#: Of the gas force, and of the peak force: the least change in the former that is named.
_GAS_SHARE, _GAS_SHARE_OF_PEAK = 0.2, 0.02
#: For each kelvin: the gas warms, and the fluid swells into its space.
_GAS_RISE = 0.01
_MOST_OF_A_KIND = 10
#: The median of the latest cycles scatters so many times less than one cycle does.
_MEDIAN_QUIETENS = 2


@dataclass(slots=True)  # A frozen one is slower to make, and a long test has very many.
class Reading:
    """The medians of a few cycles, up to number `cycle`. What was not measured is NaN.

    `force_offset_n` is the mean force: the gas force, with the load cell's zero, and with any
    excess of rebound over compression.
    """

    cycle: Annotated[int, Column("cycle")]
    time_s: float
    frequency_hz: Annotated[float, Column("frequency (Hz)")]
    amplitude_mm: Annotated[float, Column("amplitude (mm)")]
    peak_force_n: Annotated[float, Column("peak force (N)")]
    rebound_force_n: Annotated[float, Column("rebound (N)")]
    compression_force_n: Annotated[float, Column("compression (N)")]
    force_offset_n: Annotated[float, Column("gas force (N)")]
    energy_j: Annotated[float, Column("energy (J)")]
    temperature_c: Annotated[float, Column("temperature (C)")]
    drive: Annotated[float, Column("drive")]


@dataclass(frozen=True)
class Change:
    """It was named at this `cycle`. `code` is its warning's."""

    cycle: int
    time_s: float
    code: str
    text: str

    def warning(self) -> CodedWarning:
        return CodedWarning(self.code, f"At cycle {self.cycle:,}, {self.text}")


def readings(cycles: CycleRows, size: int) -> list[Reading]:
    """One for each `size` cycles. Any that are left over are not read."""
    groups = cycles[: len(cycles) // size * size].reshape(-1, size)
    medians = [np.median(groups[name], axis=1).tolist() for name in MEASURES]
    last = groups[:, -1]
    return list(map(Reading, last["number"].tolist(), last["start_s"].tolist(), *medians))


class _Scatter:
    """The mean difference between one reading and the next, at first from the opening cycles."""

    def __init__(self, opening: list[float]) -> None:
        steps = [abs(after - before) for before, after in pairwise(opening)]
        self.size = statistics.fmean(steps or [0]) / _MEDIAN_QUIETENS
        self._last = statistics.median(opening)

    @property
    def least_change(self) -> float:
        return _LEAST_SCATTERS * self.size

    def add(self, reading: float, change: float) -> None:
        """A step as large as a `change` is no scatter, and counts for no more."""
        self.size += (min(abs(reading - self._last), change) - self.size) / _SCATTER_READINGS
        self._last = reading


class Watch:
    """`loss` is the share of the force that has gone, beyond what warming and the motion explain.

    `missed` are the cycles that would have fitted into the test's pauses. `drive` is the level
    that is held.
    """

    def __init__(self, drive: float, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        # The drive may be measured in the other unit, and at 0 its reading is only noise.
        self._least_drive = drive / 50 or math.inf
        self.first: Reading | None = None
        self.changes: list[Change] = []
        self.loss, self.missed = 0.0, 0
        self._opening = self._unread = self._latest = NO_CYCLES
        self._warming = Warming(math.nan)
        self._scatter = self._gas_scatter = _Scatter([0.0])
        self._before: deque[float] = deque(maxlen=3)
        self._named: Counter[str] = Counter()
        self._steps: Counter[str] = Counter()

    @property
    def last(self) -> Reading | None:
        latest = self._latest
        return readings(latest, len(latest))[0] if len(latest) else None

    def has_lost(self, share: float) -> bool:
        return self.loss >= max(share - _ROUNDING, self._scatter.least_change)

    def add(self, cycles: CycleRows) -> None:
        if not len(cycles):
            return
        if opening := FIRST_CYCLES - len(self._opening):
            self._open_with(cycles[:opening])
        assert self.first
        self._count_pauses(np.concatenate([self._latest[-1:], cycles]), self.first.frequency_hz)
        self._latest = np.concatenate([self._latest, cycles[-LATEST_CYCLES:]])[-LATEST_CYCLES:]
        unread = np.concatenate([self._unread, cycles[opening:]])
        self._unread = unread[len(unread) // LATEST_CYCLES * LATEST_CYCLES :].copy()
        for reading in readings(unread, LATEST_CYCLES):
            self._judge(reading, self.first)

    def _open_with(self, cycles: CycleRows) -> None:
        opening = self._opening = np.concatenate([self._opening, cycles])
        self.first = readings(opening, len(opening))[0]
        self._warming = Warming(self.first.temperature_c)
        self._scatter = _Scatter((opening["peak_force_n"] / self.first.peak_force_n).tolist())
        self._gas_scatter = _Scatter(opening["force_offset_n"].tolist())

    def _count_pauses(self, cycles: CycleRows, frequency_hz: float) -> None:
        missed = np.rint(np.diff(cycles["start_s"]) * frequency_hz - np.diff(cycles["number"]))
        for at in np.flatnonzero(missed > 0).tolist():
            self.missed += (count := int(missed[at]))
            text = (
                f"the test paused for {number_text(count / frequency_hz)} s. The "
                f"{counted(count, 'cycle')} that would have fitted there are not counted."
            )
            self._name(int(cycles["number"][at]), cycles["start_s"][at], "cycles-missed", text)

    def _judge(self, now: Reading, first: Reading) -> None:
        strength = now.peak_force_n / first.peak_force_n
        # A force falls no faster than the speed. A weak damper lets its shaker run faster.
        speed = min(now.amplitude_mm / first.amplitude_mm, 1)
        speed *= min(now.frequency_hz / first.frequency_hz, 1)
        at_first_speed = strength / min(speed + SMALLEST_STEP, 1)
        warm = self._warming.strength_at(now.temperature_c, at_first_speed, 3 * self._scatter.size)
        kept = at_first_speed / warm
        self.loss = 1 - kept
        least = self._scatter.least_change
        is_sudden = self._name_if_sudden(now, kept, max(_SUDDEN, least))
        energy = now.energy_j / first.energy_j / min(speed + SMALLEST_STEP, 1) ** 2 / warm
        slow = {
            "fading": self.loss,
            "strengthening": strength / max(_speed(now) / _speed(first), 1) - 1,
            "warming": 1 - warm,
            "energy-lost": min(kept, 1) - energy,
            "drive-mismatch": abs(now.drive - first.drive)
            / max(abs(first.drive), self._least_drive),
        }
        for code, share in slow.items():
            if share >= max(least, _SLOW_STEP * (self._steps[code] + 1) - _ROUNDING):
                self._steps[code] = int((share + _ROUNDING) / _SLOW_STEP)
                if not (is_sudden and code in ("fading", "strengthening")):
                    self._name(now.cycle, now.time_s, code, _in_words(code, share, now, first))
        self._name_gas_force(now, first, strength)

    def _name_if_sudden(self, now: Reading, kept: float, least: float) -> bool:
        before = self._before
        step = kept - statistics.median(before) if len(before) > 1 else 0.0
        self._scatter.add(kept, least)
        if is_sudden := abs(step) > least:
            code, verb = ("sudden-loss", "lost") if step < 0 else ("strengthening", "gained")
            text = f"the damper suddenly {verb} {abs(step):.0%} of its first force."
            self._name(now.cycle, now.time_s, code, text)
            before.clear()
        before.append(kept)
        return is_sudden

    def _name_gas_force(self, now: Reading, first: Reading, strength: float) -> None:
        """The mean force also follows the strength, if rebound and compression differ."""
        size_n, moved_n = abs(first.force_offset_n), now.force_offset_n - first.force_offset_n
        warmed_c = now.temperature_c - first.temperature_c
        usual_n = size_n * abs(1 - strength)
        if moved_n * warmed_c < 0:  # Warm gas pushes harder, and a push is negative.
            usual_n += size_n * _GAS_RISE * abs(warmed_c)
        step_n = max(_GAS_SHARE * size_n, _GAS_SHARE_OF_PEAK * first.peak_force_n)
        # A sample more of rebound than of compression moves the mean too, and either way in turn.
        one_sample_n = first.peak_force_n * first.frequency_hz / self._rate_hz
        step_n = max(step_n, 2 * one_sample_n, self._gas_scatter.least_change)
        self._gas_scatter.add(now.force_offset_n, step_n)
        steps = int((abs(moved_n) - usual_n) / step_n)
        if steps > 2 * self._steps["gas-force-changed"]:
            self._steps["gas-force-changed"] = steps
            text = (
                f"the gas force has gone from {number_text(first.force_offset_n)} to "
                f"{number_text(now.force_offset_n)} N. Gas or fluid may have leaked, or the load "
                "cell's zero has drifted."
            )
            self._name(now.cycle, now.time_s, "gas-force-changed", text)

    def _name(self, cycle: int, time_s: float, code: str, text: str) -> None:
        """A damper that flutters must not fill the disk with its changes."""
        self._named[code] += 1
        if self._named[code] <= _MOST_OF_A_KIND:
            self.changes.append(Change(cycle, float(time_s), code, text))


def _speed(reading: Reading) -> float:
    return reading.amplitude_mm * reading.frequency_hz


def _in_words(code: str, share: float, now: Reading, first: Reading) -> str:
    warmed = f"from {first.temperature_c:.0f} to {now.temperature_c:.0f} °C"
    cause = "Warming does not explain that."
    if math.isnan(now.temperature_c):
        cause = "With no thermometer, warming cannot be told from wear."
    return {
        "fading": f"the damper has lost {share:.0%} of its force. {cause}",
        "strengthening": f"the damper has gained {share:.0%} of its force.",
        "warming": f"warming {warmed} has taken {share:.0%} of the force. That comes back.",
        "energy-lost": f"the loop's energy has fallen by {share:.0%} more than its peak force. "
        "Look for air in the fluid, or play in a mount.",
        "drive-mismatch": f"the measured drive has gone from {number_text(first.drive)} to "
        f"{number_text(now.drive)}, which changes the force too. Check the coil and its driver.",
    }[code]
