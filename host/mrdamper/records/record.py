"""The one record type that every analysis takes."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.display import Displayed
from mrdamper.errors import InputError

DriveUnit = Literal["V", "A"]

_CHANNELS = ("displacement_mm", "force_n", "drive", "temperature_c")


@dataclass(frozen=True)
class Gap:
    """A place in a `Record` where samples are missing.

    Args:
        index: The sample that comes just after it.
        missing_s: How much time is missing, in s.

    Example:
        >>> gaps = (mrdamper.Gap(index=2, missing_s=5),)
        >>> mrdamper.Record(rate_hz=1, displacement_mm=[0] * 3, force_n=[0] * 3, gaps=gaps).time_s
        array([0., 1., 7.])
    """

    index: int
    missing_s: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Record(Displayed):
    """The evenly sampled motion and force of one damper. Every analysis takes one.

    Args:
        rate_hz: The sample rate, in Hz.
        displacement_mm: The displacement, in mm.
        force_n: The force in N, positive where it resists extension. All NaN for motion alone.
        drive: The coil's voltage or current, in `drive_unit`.
        drive_unit: "V" or "A".
        temperature_c: The damper's temperature, in °C.
        start_s: The time of the first sample, in s.
        gaps: Where samples are missing. No difference, filter or regressor reaches across one.
        level_starts: The samples at which a sweep moved to its next held level.
        origin: What messages call it.
        notes: What a reader chose.
        warnings: What a reader found wrong.

    Example:
        >>> x_mm = 5 * np.sin(np.arange(1000) / 50)
        >>> record = mrdamper.Record(rate_hz=500, displacement_mm=x_mm, force_n=np.gradient(x_mm))
        >>> print(f"{record.velocity_mm_s.max():.0f} mm/s")
        50 mm/s
    """

    rate_hz: float
    displacement_mm: Floats
    force_n: Floats
    drive: Floats | None = None
    drive_unit: DriveUnit | None = None
    temperature_c: Floats | None = None
    start_s: float = 0.0
    gaps: tuple[Gap, ...] = ()
    level_starts: tuple[int, ...] = ()
    origin: str = "arrays"
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    _figure = "record.record_figure"

    def __post_init__(self) -> None:
        if not (math.isfinite(self.rate_hz) and self.rate_hz > 0):
            raise InputError(f"{self.origin}: the rate must be above 0 Hz, not {self.rate_hz}.")
        for name, values in self._channels().items():
            object.__setattr__(self, name, np.ascontiguousarray(values, dtype=np.float64))
        for name, values in self._channels().items():
            self._check_channel(name, values)
        if self.drive is not None and self.drive_unit not in ("V", "A"):
            raise InputError(f'{self.origin}: give the drive its drive_unit, "V" or "A".')
        edges = [0, *(gap.index for gap in self.gaps), len(self)]
        if any(stop <= start for start, stop in pairwise(edges)):
            raise InputError(f"{self.origin}: needs samples, with any gaps in order between them.")

    def __len__(self) -> int:
        return len(self.displacement_mm)

    @property
    def has_force(self) -> bool:
        return not math.isnan(self.force_n[0])

    @property
    def time_s(self) -> Floats:
        time_s = self.start_s + np.arange(len(self)) / self.rate_hz
        if self.gaps:
            missing_s = np.zeros(len(self))
            missing_s[[gap.index for gap in self.gaps]] = [gap.missing_s for gap in self.gaps]
            time_s += np.cumsum(missing_s)
        return time_s

    @property
    def velocity_mm_s(self) -> Floats:
        """Central differences, one-sided at each end of a segment."""
        velocity = np.zeros(len(self))
        for span in self.segment_spans():
            if span.stop - span.start > 1:
                velocity[span] = np.gradient(self.displacement_mm[span]) * self.rate_hz
        return velocity

    def summary(self) -> str:
        blocks = len(self.block_spans())
        return (
            f"{self.origin}, {len(self):,} samples at {self.rate_hz:g} Hz in {blocks} block(s), "
            f"of {', '.join(list(self.columns())[1:])}"
        )

    def columns(self) -> dict[str, Floats]:
        """The channels under the headings of the clean layout, which `read_record` takes back."""
        columns = {
            "time (s)": self.time_s,
            "displacement (mm)": self.displacement_mm,
            "force (N)": self.force_n if self.has_force else None,
            f"drive ({self.drive_unit})": self.drive,
            "temperature (C)": self.temperature_c,
        }
        return {heading: values for heading, values in columns.items() if values is not None}

    def segment_spans(self) -> list[slice]:
        """The unbroken runs of samples between gaps."""
        return self._spans({gap.index for gap in self.gaps})

    def block_spans(self) -> list[slice]:
        """Segments, split again at a sweep's held levels. A holdout applies to each block."""
        return self._spans({gap.index for gap in self.gaps} | set(self.level_starts))

    def segments(self) -> list["Record"]:
        """Split the record at its gaps.

        Returns:
            A `Record` for each unbroken run of samples.

        Example:
            >>> len(mrdamper.read_record("run.mrd").segments())
            1
        """
        return [self.cut(span.start, span.stop) for span in self.segment_spans()]

    def blocks(self) -> list["Record"]:
        """Split the record at its gaps, and wherever a sweep moved to its next held level.

        Returns:
            A `Record` for each block. A holdout applies to each of these.

        Example:
            >>> len(mrdamper.read_record("run.mrd").blocks())
            2
        """
        return [self.cut(span.start, span.stop) for span in self.block_spans()]

    def cut(self, start: int, stop: int) -> "Record":
        """Take a part of the record.

        Args:
            start: The number of its first sample, from 0.
            stop: The number of the sample after its last.

        Returns:
            That part, on the same clock.

        Example:
            >>> mrdamper.read_record("run.csv").cut(500, 1000).start_s
            1.0
        """
        missing_s = sum(gap.missing_s for gap in self.gaps if gap.index <= start)
        return replace(
            self,
            **{name: values[start:stop] for name, values in self._channels().items()},  # type: ignore[arg-type]
            start_s=self.start_s + start / self.rate_hz + missing_s,
            gaps=tuple(
                Gap(gap.index - start, gap.missing_s)
                for gap in self.gaps
                if start < gap.index < stop
            ),
            level_starts=tuple(at - start for at in self.level_starts if start < at < stop),
        )

    def _spans(self, starts: set[int]) -> list[slice]:
        edges = sorted({0, len(self)} | {at for at in starts if 0 < at < len(self)})
        return [slice(start, stop) for start, stop in pairwise(edges)]

    def _channels(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in _CHANNELS if getattr(self, name) is not None}

    def _check_channel(self, name: str, values: Floats) -> None:
        if values.shape != (len(self),):
            raise InputError(
                f"{self.origin}: {name} has shape {values.shape}. "
                f"Give one value for each of the {len(self)} samples."
            )
        if not np.isfinite(values).all() and not (name == "force_n" and np.isnan(values).all()):
            first = int(np.argmin(np.isfinite(values)))
            raise InputError(
                f"{self.origin}: {name} is {values[first]} at sample {first}. "
                "Remove such samples, and mark their place with a gap."
            )
