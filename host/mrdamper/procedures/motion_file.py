"""The motion for `sweep auto`, as a file for the test machine. Nothing here commands an actuator.

It is a multisine, which repeats every few cycles. So wherever a short test begins, it meets the
whole stroke and speed, and small motions between them.
"""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.file_kinds import MOTION
from mrdamper.io.write import write_columns
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel
from mrdamper.procedures.strokes import Strokes
from mrdamper.records.record import Record
from mrdamper.structures.simulation.reach import Reach, reach_in
from mrdamper.tables import Result, number_text
from mrdamper.warning import CodedWarning

#: Of the motion's period. Odd harmonics alone make both directions alike.
_HARMONICS = np.array([1, 3, 5, 7, 9, 11, 13])
#: Tones up to this one have one amplitude, and those above it one speed.
_CORNER = 5
#: Well above what `sweep auto` takes for one motion.
_LEAST_SPEED_RATIO = 1.6
#: Each end fades over this share of a period.
_FADE = 0.25
#: Over what a structure asks, since the damper under test may be weaker than the file's.
_MARGIN = 1.25
#: A test machine's own interpolation, and the file's rounding, must not pass a limit.
_HEADROOM = 0.995
_USUAL_S, _USUAL_PERIODS, _FEWEST_PERIODS = 60.0, 6, 1 + 2 * _FADE
_USUAL_RATE_HZ, _SAMPLES_IN_FASTEST_CYCLE, _MOST_SAMPLES = 1000.0, 20, 10**7


@dataclass(frozen=True, eq=False, kw_only=True)
class MotionFile(Result):
    """What was written. The stroke is to either side of the middle, and each figure is a peak."""

    out: Path
    seconds: float
    rate_hz: float
    stroke_mm: float
    speed_mm_s: float
    acceleration_m_s2: float
    highest_frequency_hz: float
    reach: Reach | None = field(repr=False)
    warnings: tuple[str, ...]

    def summary(self) -> str:
        """Describe the motion.

        Returns:
            Its length, rate and peaks, as the command prints them.

        Example:
            >>> text = mrdamper.write_motion("motion.csv", stroke_mm=10, speed_mm_s=150).summary()
        """
        text = (
            "{out}: {seconds} s at {rate_hz} Hz. It reaches ±{stroke_mm} mm, {speed_mm_s} mm/s and "
            "{acceleration_m_s2} m/s², with tones up to {highest_frequency_hz} Hz."
        )
        numbers = {k: number_text(v) for k, v in vars(self).items() if isinstance(v, float)}
        asked = f"{self.reach.in_words()}.\n" if self.reach else ""
        return asked + text.format(out=self.out, **numbers)

    def _computed(self) -> dict[str, Any]:
        return {
            "system_stroke_mm": self.reach and self.reach.stroke_mm,
            "system_speed_mm_s": self.reach and self.reach.speed_mm_s,
        }


def write_motion(
    path: Path | str,
    *,
    system: Path | str | None = None,
    damper: DamperModel | None = None,
    stroke_mm: float | None = None,
    speed_mm_s: float | None = None,
    seconds: float | None = None,
    rate_hz: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> MotionFile:
    """Write a random motion for a test machine, which starts and ends smoothly at rest.

    Give a system file, or a stroke and a speed. Beside a system file, those two are limits.

    Args:
        path: The CSV file to write, with time in s and displacement in mm.
        system: A system file. The motion goes a quarter beyond what it asks of its damper.
        damper: A model to take the place of the system file's.
        stroke_mm: The largest displacement to either side of the middle, in mm.
        speed_mm_s: The highest speed, in mm/s.
        seconds: Its length, in s. Left out, it is 60 s, or more for a slow motion.
        rate_hz: The rate of the rows. Left out, it is 1,000 Hz, or more for a fast motion.
        seed: Another seed gives another motion of the same size.
        overwrite: Whether to replace a file that mrdamper did not write.

    Returns:
        The motion's peaks, and a warning if the limits keep it from covering the system.

    Example:
        >>> round(mrdamper.write_motion("motion.csv", stroke_mm=10, speed_mm_s=150).speed_mm_s)
        149
    """
    given = {"stroke": stroke_mm, "speed": speed_mm_s, "seconds": seconds, "rate": rate_hz}
    for name, value in given.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{option(name)} must be above 0, not {value:g}.")
    reach = None if system is None else reach_in(system, damper)
    if reach:
        stroke_mm = min(_MARGIN * reach.stroke_mm, stroke_mm or math.inf)
        speed_mm_s = min(_MARGIN * reach.speed_mm_s, speed_mm_s or math.inf)
    if not (stroke_mm and speed_mm_s):
        raise InputError(
            f"Say how large the motion may be: {option('stroke', 'MM')} and "
            f"{option('speed', 'MM_S')}, or {option('system', 'SYSTEM.toml')}."
        )
    phases = _varied_phases(np.random.default_rng(seed))
    one_period = _multisine(np.linspace(0, 1, 10_001), phases)
    period_s = stroke_mm / speed_mm_s * _peak(np.diff(one_period)) * 10_000 / _peak(one_period)
    time_s, rate_hz = _times(period_s, seconds, rate_hz)
    from_an_end = np.minimum(time_s, time_s[-1] - time_s) / (_FADE * period_s)
    shape = _multisine(time_s / period_s, phases) * _smooth_step(from_an_end)
    size_mm = min(stroke_mm / _peak(shape), speed_mm_s / (_peak(np.diff(shape)) * rate_hz))
    motion_mm = _HEADROOM * size_mm * shape + 0.0
    columns = {"time (s)": time_s, "displacement (mm)": motion_mm}
    write_columns(path, columns, MOTION, overwrite)
    return MotionFile(
        out=Path(path),
        seconds=float(time_s[-1]),
        rate_hz=rate_hz,
        stroke_mm=_peak(motion_mm),
        speed_mm_s=_peak(np.diff(motion_mm)) * rate_hz,
        acceleration_m_s2=_peak(np.diff(motion_mm, 2)) * rate_hz**2 / 1000,
        highest_frequency_hz=float(_HARMONICS[-1] / period_s),
        reach=reach,
        warnings=_shortfall(reach, stroke_mm, speed_mm_s) if reach else (),
    )


def _times(period_s: float, seconds: float | None, rate_hz: float | None) -> tuple[Floats, float]:
    least_s = _FEWEST_PERIODS * period_s
    least_hz = _SAMPLES_IN_FASTEST_CYCLE * _HARMONICS[-1] / period_s
    seconds = seconds or max(_USUAL_S, math.ceil(_USUAL_PERIODS * period_s))
    rate_hz = float(rate_hz or _USUAL_RATE_HZ * math.ceil(least_hz / _USUAL_RATE_HZ))
    for name, value, least in (("seconds", seconds, least_s), ("rate", rate_hz, least_hz)):
        if value < least:
            raise InputError(
                f"At this stroke and speed, the motion needs {option(name, math.ceil(least))} or "
                f"more, not {value:g}."
            )
    if seconds * rate_hz > _MOST_SAMPLES:
        raise InputError(
            f"{seconds:g} s at {rate_hz:g} Hz is over {_MOST_SAMPLES:,} rows. Check the stroke and "
            f"the speed, or lower {option('seconds')} or {option('rate')}."
        )
    return np.arange(int(seconds * rate_hz) + 1) / rate_hz, rate_hz


def _varied_phases(random: np.random.Generator) -> Floats:
    """One draw in four gives strokes of much the same speed."""
    while True:
        phases = random.uniform(0, 2 * np.pi, len(_HARMONICS))
        motion = _multisine(np.linspace(0, 3, 1500), phases)
        record = Record(rate_hz=1, displacement_mm=motion, force_n=np.zeros(len(motion)))
        if Strokes.of(record).speed_ratio >= _LEAST_SPEED_RATIO:
            return phases


def _multisine(periods: Floats, phases: Floats) -> Floats:
    total = np.zeros(len(periods))
    for harmonic, phase in zip(_HARMONICS, phases, strict=True):
        total += np.sin(2 * np.pi * harmonic * periods + phase) / max(harmonic, _CORNER)
    return total


def _smooth_step(share: Floats) -> Floats:
    """From 0 to 1, with no jump in its slope or its curvature."""
    share = np.minimum(share, 1)
    return np.asarray(share**3 * (10 - 15 * share + 6 * share**2))


def _peak(values: Floats) -> float:
    return float(np.abs(values).max())


def _shortfall(reach: Reach, stroke_mm: float, speed_mm_s: float) -> tuple[str, ...]:
    if stroke_mm >= reach.stroke_mm and speed_mm_s >= reach.speed_mm_s:
        return ()
    message = (
        f"{reach.in_words()}, which is beyond {option('stroke')} or {option('speed')}. The test "
        "will not cover that. Raise them if the machine and the damper allow it."
    )
    return (CodedWarning("system-not-covered", message),)
