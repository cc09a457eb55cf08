"""Puts a table's channels on an even clock, from its time column, its stated rate or `--rate`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mrdamper.arrays import Floats, Indices, Mask
from mrdamper.errors import InputError
from mrdamper.io.columns import NO_COLUMN, Choice, choose_by_flag, recognise
from mrdamper.io.names import TIME
from mrdamper.io.own_clocks import align_waveforms, onto_clock, own_clocks
from mrdamper.io.raw_table import RawColumn, RawTable, StatedRate
from mrdamper.io.timebase import Timebase, find_timebase
from mrdamper.messages import option
from mrdamper.records.record import Gap
from mrdamper.warning import CodedWarning

_SAME_RATE = 0.02
_EPOCH_S = 1e8
_PAUSE_STEPS, _MOST_SAMPLED = 10, 10_000
# Instruments write 9.9e37 for a reading that is out of range.
OVERLOAD = 1e30


@dataclass(frozen=True)
class Timing:
    """Where the clock comes from: a column, a rate, or both."""

    column: Choice | None
    rate: StatedRate | None
    rate_is_given: bool = False
    #: The channels that have a time column of their own, other than `column`.
    other_clocks: Mapping[RawColumn, Choice] = field(default_factory=dict)

    def problem(self) -> str | None:
        if self.column:
            return self.column.unit_problem()
        if not self.rate:
            return (
                f"No column is clearly the time: give {option('time', 'COLUMN:UNIT')}, or "
                f"{option('rate', 'HZ')}."
            )
        return None

    def after_pauses(self, channel: RawColumn) -> list[int]:
        """The rows that follow a long gap in the times, where the channel may have any value."""
        clock = self.other_clocks.get(channel, self.column)
        steps = np.abs(np.diff(clock.column.values)) if clock else np.empty(0)
        sampled = steps[:: len(steps) // _MOST_SAMPLED + 1]
        if not len(sampled := sampled[sampled > 0]):
            return []
        return [*map(int, np.flatnonzero(steps > _PAUSE_STEPS * np.median(sampled)) + 1)]

    def describe(self) -> str:
        if self.column:
            return self.column.describe()
        return f"the rate is from {self.rate.source if self.rate else 'nowhere'}"


def check_rate(rate_hz: float | None, flag: str) -> None:
    if rate_hz is not None and not 1e-6 <= rate_hz <= 1e9:
        raise InputError(f"{flag} must be from 1e-6 to 1e9 Hz, such as 500, not {rate_hz:g}.")


def choose_timing(
    table: RawTable, taken: Sequence[RawColumn], spec: str | None, rate_hz: float | None
) -> Timing:
    """`taken` are the channels that the clock is for."""
    own_rates = (column.rate for column in taken)
    rate = (
        StatedRate(rate_hz, option("rate"))
        if rate_hz
        else next(filter(None, own_rates), table.rate)
    )
    column = None if spec in (None, NO_COLUMN) else choose_by_flag(table, TIME, str(spec))
    if spec != NO_COLUMN and (own := own_clocks(table, taken, column)):
        lead = column or max(own.values(), key=lambda clock: np.isfinite(clock.values()).sum())
        others = {
            channel: clock
            for channel, clock in own.items()
            if not np.array_equal(clock.values(), lead.values(), equal_nan=True)
        }
        return Timing(lead, rate, rate_hz is not None, others)
    if spec is None:
        lengths = {len(column.values) for column in taken[:1] or table.columns}
        free = [c for c in table.columns if c not in taken and len(c.values) in lengths]
        column = max(recognise(table, TIME, free), key=_advances, default=None)
    if column and rate and not column.spelling:
        column = _with_unit_from(rate, column) or (column if spec or not rate_hz else None)
    return Timing(column, rate, rate_hz is not None)


def _advances(choice: Choice) -> bool:
    """Of MTS's "Time", which starts again with each step, and "Running Time", take the second."""
    return not (np.diff(choice.column.values) < 0).any()


def _with_unit_from(rate: StatedRate, column: Choice) -> Choice | None:
    """A time with no unit has the one that makes it agree with the rate."""
    steps = np.diff(column.column.values[:1000])
    steps = steps[np.isfinite(steps)]
    step = (
        float(np.mean(steps[steps <= 3 * np.max(np.median(steps), initial=0)])) if len(steps) else 0
    )
    for spelling, seconds in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("min", 60.0)):
        if abs(step * seconds * rate.hz - 1) < _SAME_RATE:
            return replace(column, spelling=spelling)
    return None


def align(timing: Timing, channels: Sequence[Choice]) -> tuple[Timebase, list[Floats]]:
    """The clock, and each channel on it. A row with a missing value is left out, as a gap."""
    choices: Sequence[Choice] = channels
    if timing.column:
        own = timing.other_clocks
        moved = [
            onto_clock(c, own[c.column], timing.column) if c.column in own else c for c in channels
        ]
        choices = [*moved, timing.column]
    choices, note = align_waveforms(choices)
    if note and not timing.rate_is_given:
        timing = replace(timing, rate=choices[0].column.rate)
    series, warnings = _same_length(choices)
    warnings += [
        CodedWarning(
            "own-clock",
            f"{channel.label!r} has times of its own, and was interpolated to the others'. If it "
            f"is the slower, give {option('resample')} its rate.",
        )
        for channel in channels
        if channel.column in timing.other_clocks
    ]
    holes = np.zeros(0, np.int64)
    rows = None
    if (usable := _usable_rows(choices, series, warnings)) is not None:
        rows = np.flatnonzero(usable)
        series = [values[rows] for values in series]
        holes = np.flatnonzero(np.diff(rows) > 1) + 1
    if len(series[0]) < 2:
        raise InputError(
            f"it has {len(series[0])} complete row(s) of numbers, too few to read. "
            "It may be cut off: export the data again."
        )
    if timing.column:
        timebase, series = _from_times(timing, series, holes)
    else:
        assert timing.rate
        timebase = _from_rate(timing.rate.hz, rows, holes)
    notes = (note,) if note else ()
    return replace(timebase, notes=notes, warnings=(*warnings, *timebase.warnings)), series


def _same_length(choices: Sequence[Choice]) -> tuple[list[Floats], list[str]]:
    series = [choice.values() for choice in choices]
    lengths = [len(values) for values in series]
    rates = {choice.column.rate.hz for choice in choices if choice.column.rate}
    if len(set(lengths)) == 1 and len(rates) <= 1:
        return series, []
    sizes = ", ".join(f"{c.label!r} has {n} samples" for c, n in zip(choices, lengths, strict=True))
    if len(rates) != 1:
        raise InputError(
            f"the channels were not sampled together ({sizes}). Choose columns of one length and "
            "rate, or export them on one clock."
        )
    warning = CodedWarning(
        "unequal-lengths",
        f"the channels end at different times ({sizes}), so all were cut to the shortest.",
    )
    return [values[: min(lengths)] for values in series], [warning]


def _usable_rows(
    choices: Sequence[Choice], series: Sequence[Floats], warnings: list[str]
) -> Mask | None:
    finite = [(values < OVERLOAD) & (values > -OVERLOAD) for values in series]
    if all(mask.all() for mask in finite):
        return None
    usable: Mask = np.logical_and.reduce(finite)
    in_use = np.flatnonzero(np.logical_or.reduce(finite))
    # Blank rows after the end of these columns belong to some longer column beside them.
    spoiled = np.flatnonzero(~usable[: in_use[-1] + 1])
    worst = min(range(len(choices)), key=lambda at: finite[at].sum())
    cell = choices[worst].column.first_unreadable
    cause = f"no number in {choices[worst].label!r}" + (f", such as {cell[:30]!r}" if cell else "")
    if len(spoiled) > usable.sum():
        raise InputError(
            f"{len(spoiled)} of {len(usable)} rows have {cause}. Fill that column. Or give "
            f"{option(choices[worst].role.name)} another column, or {NO_COLUMN} if not needed."
        )
    if len(spoiled):
        warnings.append(
            CodedWarning(
                "rows-left-out",
                f"{len(spoiled)} row(s) were left out, the first being row {spoiled[0] + 1} of the "
                f"numbers: {cause}. Fix those cells to have the rows back.",
            )
        )
    return usable


def _from_rate(rate_hz: float, rows: Indices | None, holes: Indices) -> Timebase:
    if rows is None:
        return Timebase(rate_hz)
    missing_s = (rows[holes] - rows[holes - 1] - 1) / rate_hz
    return Timebase(rate_hz, rows[0] / rate_hz, tuple(map(Gap, holes.tolist(), missing_s.tolist())))


def _from_times(
    timing: Timing, series: list[Floats], holes: Indices
) -> tuple[Timebase, list[Floats]]:
    assert timing.column
    warnings: list[str] = []
    if padding := _padding(series):
        series = [values[:-padding] for values in series]
        holes = holes[holes < len(series[0])]
        warnings.append(
            CodedWarning(
                "zero-padding", f"the last {padding} row(s) hold only zeros, and were left out."
            )
        )
    steps = np.diff(series[-1][:1000])
    if np.sum(steps < 0) > 0.9 * len(steps):
        series, holes = [values[::-1] for values in series], len(series[0]) - holes[::-1]
        warnings.append(
            CodedWarning(
                "newest-first",
                "the newest row comes first, so the rows were read from last to first.",
            )
        )
    *series, time_s = series
    timebase = find_timebase(_without_wild_times(time_s, warnings), holes)
    if timing.column.column.is_clock or timebase.start_s > _EPOCH_S:
        timebase = replace(timebase, start_s=0.0)
    if timing.rate:
        timebase = _reconcile(timebase, timing, warnings)
    timebase = replace(timebase, warnings=(*warnings, *timebase.warnings))
    return timebase, [timebase.place(values) for values in series]


def _without_wild_times(time_s: Floats, warnings: list[str]) -> Floats:
    """One stamp far from both of its neighbours, which themselves follow on."""
    steps = np.diff(time_s)
    if not len(back := np.flatnonzero(steps < 0)):
        return time_s
    step_s = np.median(steps)
    rows = np.intersect1d(np.union1d(back, back + 1), np.arange(1, len(steps)))
    across_s = time_s[rows + 1] - time_s[rows - 1]
    is_wild = (across_s > 0) & (across_s < 4 * step_s) & (np.abs(steps[rows]) > 20 * step_s)
    if not len(rows := rows[is_wild]):
        return time_s
    warnings.append(
        CodedWarning(
            "time-spikes",
            f"{len(rows)} time(s) are far from their neighbours, first {time_s[rows[0]]:g} s "
            f"in row {rows[0] + 1} of the numbers. Each was taken as halfway between them.",
        )
    )
    corrected = time_s.copy()
    corrected[rows] = (time_s[rows - 1] + time_s[rows + 1]) / 2
    return corrected


def _padding(series: Sequence[Floats]) -> int:
    """How many rows at the end are zero throughout, as in an array that was never filled."""
    if any(values[-1] for values in series):
        return 0
    written = np.flatnonzero(np.logical_or.reduce([values != 0 for values in series]))
    ends_later = len(written) > 2 and series[-1][written[-1]] > series[-1][0] >= 0
    return len(series[0]) - 1 - int(written[-1]) if ends_later else 0


def _reconcile(timebase: Timebase, timing: Timing, warnings: list[str]) -> Timebase:
    assert timing.rate
    agrees = abs(timing.rate.hz / timebase.rate_hz - 1) < _SAME_RATE
    clash = (
        f"the times give {timebase.rate_hz:g} Hz, but {timing.rate.source} is {timing.rate.hz:g} Hz"
    )
    remedy = f"Give {option('time', 'none')} to ignore the times"
    if timing.rate_is_given and not agrees:
        raise InputError(f"{clash}. {remedy}. Or change the rate with {option('resample', 'HZ')}.")
    if not agrees:
        warnings.append(CodedWarning("rate-disagrees", f"{clash}. The times were used. {remedy}."))
    elif timing.rate_is_given and timebase.positions is None:
        return replace(timebase, rate_hz=timing.rate.hz)
    return timebase
