"""What shakes a structure, a ground motion or applied forces, and its measured accelerations."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError, concerning
from mrdamper.files import printable
from mrdamper.io.alignment import Timing, align, check_rate
from mrdamper.io.columns import NO_COLUMN, Choice, choose_by_flag, recognise
from mrdamper.io.formats.dispatch import read_table
from mrdamper.io.formats.stated_rate import LONGEST_BARE_STEP_S
from mrdamper.io.names import ACCELERATION, FORCE, TIME, ColumnRole
from mrdamper.io.raw_table import RawColumn, RawTable, StatedRate
from mrdamper.messages import Message, Option, option
from mrdamper.records.spikes import spike_rows
from mrdamper.records.units import split_factor
from mrdamper.warning import CodedWarning, about, coded

#: How the caller's user gives one of the reader's options. Empty if there is no way to.
Spelling = Callable[[Option], str]


@dataclass(frozen=True, eq=False, kw_only=True)
class Sampled:
    rate_hz: float
    start_s: float = 0.0
    origin: str = "arrays"
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class AppliedForces(Sampled):
    """Evenly sampled forces on a structure.

    Args:
        force_n: In N, with a row for each sample and a column for each of the file's `[forces]`.
        names: The columns' names. With none, they are taken in order.
        rate_hz: The sample rate, in Hz.
        start_s: The time of the first sample, in s.
        origin: What messages call it.
        notes: What a reader chose.
        warnings: What a reader found wrong.

    Example:
        >>> push = mrdamper.AppliedForces(rate_hz=100, force_n=np.full((500, 1), 20.0))
    """

    force_n: Floats
    names: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class _Accelerations(Sampled):
    acceleration_m_s2: Floats

    @property
    def time_s(self) -> Floats:
        return self.start_s + np.arange(len(self.acceleration_m_s2)) / self.rate_hz


@dataclass(frozen=True, eq=False, kw_only=True)
class GroundMotion(_Accelerations):
    """An evenly sampled ground acceleration.

    Args:
        acceleration_m_s2: A value for each sample, in m/s².
        rate_hz: The sample rate, in Hz.
        start_s: The time of the first sample, in s.
        origin: What messages call it.
        notes: What a reader chose.
        warnings: What a reader found wrong.

    Example:
        >>> sine = mrdamper.GroundMotion(rate_hz=100, acceleration_m_s2=np.sin(np.arange(500) / 5))
    """


@dataclass(frozen=True, eq=False, kw_only=True)
class Channels(_Accelerations):
    """A structure's measured accelerations, evenly sampled.

    Args:
        acceleration_m_s2: In m/s², with a row for each sample and a column for each name.
        names: The sensors' names.
        rate_hz: The sample rate, in Hz.
        start_s: The time of the first sample, in s.
        origin: What messages call it.
        notes: What a reader chose.
        warnings: What a reader found wrong.

    Example:
        >>> still = np.zeros((9, 1))
        >>> roof = mrdamper.Channels(rate_hz=50, names=("roof",), acceleration_m_s2=still)
    """

    names: tuple[str, ...]


def spelling(**names: str) -> Spelling:
    """For options that go by other `names` with this kind of file."""
    own = {name: name for name in ("rate", "time", "sheet", "decimal")} | names
    return lambda advised: option(own[advised.name], advised.value) if advised.name in own else ""


@dataclass(frozen=True)
class SeriesReader:
    """What the caller says of a file whose columns all hold one quantity, its `role`."""

    path: Path
    role: ColumnRole
    spell: Spelling
    unit: str | None = None
    rate_hz: float | None = None
    time: str | None = None
    sheet: str | None = None
    decimal: str | None = None

    @contextmanager
    def opened(self) -> Iterator[RawTable]:
        """Errors inside name the file, and advise only what the user can give."""
        try:
            with concerning(self.path):
                check_rate(self.rate_hz, option("rate"))
                yield read_table(self.path, sheet=self.sheet, decimal=self.decimal)
        except InputError as error:
            raise InputError(self.respelt(error)) from error

    def respelt(self, text: str | InputError) -> Message:
        """A sentence that advises an option of a damper's record, such as `segment`, goes."""
        marked = Message(text).spelt(lambda advised: self.spell(advised) or "\0")
        sentences = re.split(r"(?<=\.)(?= [A-Z])", marked)
        return Message(*(each for each in sentences if "\0" not in each))

    def every_column(self) -> tuple[Sampled, tuple[str, ...], Floats]:
        with self.opened() as table:
            time, columns = time_and_rest(table, self.time)
            sampled, values = self.read(table, time, columns)
        return sampled, tuple(map(table.label, columns)), values

    def read(
        self, table: RawTable, time: Choice | None, columns: Sequence[RawColumn]
    ) -> tuple[Sampled, Floats]:
        """On an even clock, in the role's base unit, with a column for each of `columns`."""
        choices = [self._choice(table, column) for column in columns]
        timing = self._timing(table, time, columns)
        if problems := self._problems(choices, timing):
            raise InputError("\n".join(["it cannot be read as it is.", *problems, table.listing()]))
        timebase, series = align(timing, choices)
        if timebase.gaps:
            at_s = timebase.start_s + timebase.gaps[0].index / timebase.rate_hz
            raise InputError(
                f"samples are missing at {at_s:g} s, and a structure cannot be simulated across a "
                "gap. Fill them in, or cut the file there."
            )
        more = f" and {len(choices) - 1} more" if len(choices) > 1 else ""
        summary = (
            f"{len(series[0])} samples at {timebase.rate_hz:g} Hz; {timing.describe()}, "
            f"{choices[0].describe()}{more}"
        )
        # Only named: an earthquake has sharp peaks of its own, and a hammer's blow is nothing else.
        wild = [
            CodedWarning(
                "acceleration-spikes",
                f"{choice.label!r} has {len(rows)} spike(s) far outside its range, the first of "
                f"{values[rows[0]]:.5g} m/s2 in row {rows[0] + 1}. Correct those cells.",
            )
            for choice, values in zip(choices, series, strict=True)
            if self.role is ACCELERATION and len(rows := spike_rows(values, distance=30))
        ]
        origin, notes = printable(self.path), (summary, *table.notes, *timebase.notes)
        warnings = map(coded, (*table.warnings, *timebase.warnings, *wild))
        sampled = Sampled(
            rate_hz=timebase.rate_hz,
            start_s=timebase.start_s,
            origin=origin,
            notes=tuple(self.respelt(f"{origin}: {note}.") for note in notes),
            warnings=about(origin, (each.reworded(self.respelt(each)) for each in warnings)),
        )
        return sampled, np.column_stack(series)

    def _choice(self, table: RawTable, column: RawColumn) -> Choice:
        """A unit that is given for one file must not misread another, which states its own."""
        factor, spelt = split_factor(self.unit or "")
        own_factor, own = split_factor(column.unit or "")
        stated = Choice(self.role, column, table.label(column), own or None, own_factor)
        given = replace(stated, spelling=spelt or stated.spelling)
        if spelt != (self.unit or "").strip():
            return replace(given, factor=factor)
        if stated.unit and given.unit and not np.isclose(stated.unit.factor, given.unit.factor):
            raise InputError(
                f"it gives {stated.label!r} in {own}, not in {spelt}. Leave {option('unit')} out. "
                f"If the file is wrong, overrule it with a factor: {option('unit', f'1{spelt}')}."
            )
        return given

    def _timing(self, table: RawTable, time: Choice | None, columns: Sequence[RawColumn]) -> Timing:
        given = StatedRate(self.rate_hz, option("rate")) if self.rate_hz else None
        # In any unit but seconds, so short a step would be no earthquake's.
        if time and not time.spelling:
            in_seconds = np.nanmedian(np.diff(time.column.values)) <= LONGEST_BARE_STEP_S * 1.001
            time = replace(time, spelling="s") if in_seconds else None
        stated = next(filter(None, (column.rate for column in columns)), table.rate)
        if time or not stated or (given and self.time == NO_COLUMN):
            return Timing(time, given, rate_is_given=bool(given))
        if given and abs(given.hz / stated.hz - 1) > 1e-3:
            raise InputError(
                f"{stated.source} gives {stated.hz:g} Hz. Leave {option('rate')} out, or add "
                f"{option('time', NO_COLUMN)} if the file is wrong."
            )
        return Timing(None, stated)

    def _problems(self, choices: Sequence[Choice], timing: Timing) -> list[str]:
        if not choices:
            return ["No column beside the time holds numbers: give another file."]
        problems = []
        if unknown := next((choice for choice in choices if not choice.unit), None):
            found = f"is in {unknown.spelling!r}, which is no {self.role.name}"
            problems.append(
                f"The column {unknown.label!r} {found if unknown.spelling else 'has no unit'}. If "
                f"it holds the {self.role.name}, give {option('unit')} {self.role.usual_units}."
            )
        if timing.problem():
            problems.append(
                f"No column gives the time in a known unit: give {option('rate', 'HZ')}, or "
                f"{option('time', 'COLUMN:UNIT')}."
            )
        return problems


def read_channels(
    path: str | Path,
    *,
    unit: str | None = None,
    rate_hz: float | None = None,
    time: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Channels:
    """Read a structure's measured accelerations: every column of a file but the time.

    Args:
        path: The file.
        unit: Their unit, such as "g", if the file does not state it.
        rate_hz: The sample rate in Hz, for a file with no time.
        time: The column of times, as "COLUMN[:UNIT]", or "none".
        sheet: A workbook's sheet, or a TDMS group.
        decimal: "." or ",", where a number such as 1,234 could be either.

    Returns:
        The `Channels`, in m/s².

    Example:
        >>> mrdamper.read_channels("floors.csv").names
        ('storey 1', 'storey 2')
    """
    spell = spelling(**{name: f"measured_{name}" for name in ("unit", "rate", "time", "sheet")})
    reader = SeriesReader(Path(path), ACCELERATION, spell, unit, rate_hz, time, sheet, decimal)
    sampled, names, values = reader.every_column()
    return Channels(**vars(sampled), names=names, acceleration_m_s2=values)


def read_forces(
    path: str | Path,
    *,
    unit: str | None = None,
    rate_hz: float | None = None,
    time: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> AppliedForces:
    """Read the forces that are applied to a structure: every column of a file but the time.

    Args:
        path: The file.
        unit: Their unit, such as "kN", if the file does not state it.
        rate_hz: The sample rate in Hz, for a file with no time.
        time: The column of times, as "COLUMN[:UNIT]", or "none".
        sheet: A workbook's sheet, or a TDMS group.
        decimal: "." or ",", where a number such as 1,234 could be either.

    Returns:
        The `AppliedForces`, in N.

    Example:
        >>> np.savetxt("wind.txt", np.sin(np.arange(500) / 10))
        >>> print(f"{mrdamper.read_forces('wind.txt', unit='kN', rate_hz=50).force_n.max():.0f} N")
        1000 N
    """
    spell = spelling(unit="force_unit")
    reader = SeriesReader(Path(path), FORCE, spell, unit, rate_hz, time, sheet, decimal)
    sampled, names, values = reader.every_column()
    return AppliedForces(**vars(sampled), names=names, force_n=values)


def time_and_rest(
    table: RawTable, spec: str | None = None
) -> tuple[Choice | None, list[RawColumn]]:
    """`spec` is `COLUMN[:UNIT]` or "none". A station's components have no column of times."""
    if table.holds_components:
        return None, list(table.columns)
    columns = [c for c in table.columns if c.has_numbers and len(c.values) == table.rows]
    time = next(iter(recognise(table, TIME, columns)), None)
    if spec not in (None, NO_COLUMN):
        time = choose_by_flag(table, TIME, str(spec))
    elif not time and len(columns) > 1 and rises(columns[0].values):
        time = Choice(TIME, columns[0], table.label(columns[0]), None)
    rest = [column for column in columns if not time or column is not time.column]
    return None if spec == NO_COLUMN else time, rest


def rises(values: Floats) -> bool:
    known = values[np.isfinite(values)]
    return len(known) > 2 and bool((np.diff(known) > 0).all())
