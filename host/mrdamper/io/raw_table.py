"""A file's columns as it holds them, before any is given a meaning."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.io.names import split_heading


@dataclass(frozen=True)
class StatedRate:
    """A sample rate that a file gives outside its time column, and where."""

    hz: float
    source: str

    @classmethod
    def of_step(cls, step_s: float, source: str) -> "StatedRate":
        """Rounded, so that a step of 0.003333333333333 s gives 300 Hz."""
        return cls(float(f"{1 / step_s:.12g}"), source)


@dataclass(frozen=True, eq=False, kw_only=True)
class RawColumn:
    """`values` has NaN where a cell holds no number. A clock's values are in seconds.

    A waveform has its own `rate` and `start_s`. `refusal` says why the values must not be used.
    """

    heading: str
    name: str
    unit: str | None
    values: Floats
    is_clock: bool = False
    rate: StatedRate | None = None
    start_s: float = 0.0
    first_unreadable: str | None = None
    refusal: str | None = None

    @cached_property
    def has_numbers(self) -> bool:
        return bool(np.isfinite(self.values[:100]).any() or np.isfinite(self.values).any())


def headed_column(heading: str, values: Any, unit: str | None = None) -> RawColumn:
    """`values` are numbers, or numpy's dates or durations, which make a clock."""
    if is_clock := values.dtype.kind in "mM" and len(values) > 0:
        values, unit = (values - np.nanmin(values)) / np.timedelta64(1, "s"), "s"
    name, own_unit = split_heading(heading)
    values = values.astype(np.float64, copy=False)
    return RawColumn(
        heading=heading, name=name, unit=unit or own_unit, values=values, is_clock=is_clock
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class RawTable:
    """Columns may differ in length, as a workspace's variables do. `title` names a sheet.

    `preamble` is any text above the numbers. One that `holds_components` is a station's record of
    an earthquake, with a column for each direction.
    """

    columns: tuple[RawColumn, ...]
    title: str = ""
    preamble: str = ""
    holds_components: bool = False
    rate: StatedRate | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def rows(self) -> int:
        return max((len(column.values) for column in self.columns if column.has_numbers), default=0)

    def beside(self, other: "RawTable") -> "RawTable":
        """The columns of both. Where each states a rate, their columns keep it."""
        if self.rate and other.rate:
            columns = [replace(c, rate=c.rate or t.rate) for t in (self, other) for c in t.columns]
        else:
            columns = [*self.columns, *other.columns]
        return RawTable(
            columns=tuple(columns),
            rate=self.rate or other.rate,
            notes=self.notes + other.notes,
            warnings=self.warnings + other.warnings,
        )

    def label(self, column: RawColumn) -> str:
        """What to call a column in a flag: its name if that is its alone, or else its number."""
        alone = sum(other.name == column.name for other in self.columns) == 1
        named = alone and column.name and not column.name.isdecimal()
        return column.name if named else str(self.columns.index(column) + 1)

    def listing(self, most: int = 40) -> str:
        """The columns that hold numbers, a line each."""
        filled = [(n, column) for n, column in enumerate(self.columns, 1) if column.has_numbers]
        lines = [f"  {number}: {_describe(column)}" for number, column in filled[:most]]
        more = [f"  and {len(filled) - most} more"] if len(filled) > most else []
        return "\n".join(["Its columns are:", *lines, *more])


def _describe(column: RawColumn) -> str:
    finite = column.values[np.isfinite(column.values)]
    unit = f" ({column.unit})" if column.unit else ""
    span = "clock times" if column.is_clock else f"from {finite.min():.5g} to {finite.max():.5g}"
    return f"{column.name or 'no name'}{unit}, {len(finite)} values, {span}"
