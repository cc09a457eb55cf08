"""Makes a damper's record from a table, or says which flags that would take."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.io.alignment import OVERLOAD, Timing, align, choose_timing
from mrdamper.io.columns import NO_COLUMN, Choice, choose_by_flag, recognise
from mrdamper.io.names import DISPLACEMENT, DRIVE, FORCE, TEMPERATURE, TIME, VELOCITY, ColumnRole
from mrdamper.io.options import ReadOptions
from mrdamper.io.raw_table import RawTable
from mrdamper.io.rotary import lever_problems, through_lever
from mrdamper.messages import Message, option
from mrdamper.records.record import DriveUnit, Record
from mrdamper.records.spikes import spike_rows
from mrdamper.records.wraps import wrapped_by
from mrdamper.warning import CodedWarning, about

CHANNEL_ROLES = (DISPLACEMENT, VELOCITY, FORCE, DRIVE, TEMPERATURE)

Choices = Mapping[ColumnRole, Choice]


class NeedsFlagsError(InputError):
    """The file was read, but what its columns hold is not clear."""

    table: RawTable


@dataclass
class _Chooser:
    """Gathers every problem, so that one message can ask for all the flags."""

    table: RawTable
    specs: Mapping[ColumnRole, str]
    chosen: dict[ColumnRole, Choice]
    problems: list[str]

    def find(self, role: ColumnRole) -> list[Choice]:
        if role in self.specs:
            return [self.chosen[role]] if role in self.chosen else []
        taken = [choice.column for choice in self.chosen.values()]
        return recognise(self.table, role, [c for c in self.table.columns if c not in taken])

    def take(self, role: ColumnRole, found: list[Choice], *, needed: bool) -> None:
        way_out = "" if needed else f" Or leave it out with {option(role.name, NO_COLUMN)}."
        if len(found) > 1:
            names = " and ".join(repr(choice.label) for choice in found)
            self.problems.append(
                f"{names} could each be the {role.name}: give {option(role.name)} COLUMN[:UNIT]."
                + way_out
            )
        elif found:
            self.chosen[role] = found[0]
            if problem := found[0].unit_problem():
                self.problems.append(problem + way_out)
        elif needed:
            named = (column for column in self.table.columns if role.is_spelled_in(column.name))
            empty = next((column for column in named if not column.has_numbers), None)
            cause = f"No column is clearly the {role.name}:"
            if empty:
                cause = f"{empty.name!r} holds no numbers, only NaN or blanks: export it again, or"
            self.problems.append(f"{cause} give {option(role.name, 'COLUMN:UNIT')}.")


def choose_columns(
    table: RawTable, options: ReadOptions, need_force: bool
) -> tuple[Choices, Timing]:
    options = through_lever(table, options)
    given = cast(Mapping[str, object], options)
    specs = {r: str(given[r.name]) for r in (TIME, *CHANNEL_ROLES) if given.get(r.name) is not None}
    flagged = {r: choose_by_flag(table, r, spec) for r, spec in specs.items() if spec != NO_COLUMN}
    if len({choice.column for choice in flagged.values()}) < len(flagged):
        flags = " ".join(choice.flag() for choice in flagged.values())
        raise InputError(f"{flags} name one column twice. Give each its own. {table.listing()}")
    chooser = _Chooser(table, specs, dict(flagged), [])
    _take_motion(chooser)
    forces = chooser.find(FORCE)
    if need_force or FORCE in flagged or _is_sure(forces):
        chooser.take(FORCE, forces, needed=need_force)
    if options.get("drive_level") is None:
        chooser.take(DRIVE, chooser.find(DRIVE), needed=False)
    elif DRIVE in flagged:
        raise InputError(
            f"{option('drive')} and {option('drive_level')} both give the drive. Give one of them."
        )
    temperatures = chooser.find(TEMPERATURE)
    lengths = {len(choice.column.values) for choice in (*chooser.chosen.values(), *temperatures)}
    is_timed = len(lengths) == 1 or any(choice.column.rate for choice in temperatures)
    if TEMPERATURE in flagged or (_is_sure(temperatures) and is_timed):
        chooser.take(TEMPERATURE, temperatures, needed=False)
    chosen = {role: chooser.chosen[role] for role in CHANNEL_ROLES if role in chooser.chosen}
    taken = [choice.column for choice in chosen.values()]
    timing = choose_timing(table, taken, specs.get(TIME), options.get("rate_hz"))
    if chooser.problems and options.get("lever_arm_mm") is None:
        chooser.problems = lever_problems(table) or chooser.problems
    if problems := list(filter(None, [timing.problem(), *chooser.problems])):
        error = NeedsFlagsError(
            "\n".join(["it cannot be read as it is.", *problems, table.listing()])
        )
        error.table = table
        raise error
    return chosen, timing


def _is_sure(found: list[Choice]) -> bool:
    return len(found) == 1 and found[0].unit is not None


def _take_motion(chooser: _Chooser) -> None:
    """Displacement, unless only velocity is there or only velocity was asked for."""
    displacements, velocities = chooser.find(DISPLACEMENT), chooser.find(VELOCITY)
    asked = VELOCITY in chooser.chosen and DISPLACEMENT not in chooser.chosen
    if asked or (velocities and not displacements):
        chooser.take(VELOCITY, velocities, needed=True)
    else:
        chooser.chosen.pop(VELOCITY, None)
        chooser.take(DISPLACEMENT, displacements, needed=True)


def assemble(table: RawTable, chosen: Choices, timing: Timing, origin: str) -> Record:
    mended: list[str] = []
    sound = {
        role: _bridged(_unwrapped(it, timing, mended), timing, mended)
        for role, it in chosen.items()
    }
    clocks = {
        sound[role].column: timing.other_clocks[choice.column]
        for role, choice in chosen.items()
        if choice.column in timing.other_clocks
    }
    if TEMPERATURE in sound and sound[TEMPERATURE].column not in clocks:
        sound[TEMPERATURE] = _filled(sound[TEMPERATURE])
    timebase, series = align(replace(timing, other_clocks=clocks), list(sound.values()))
    channels = dict(zip(chosen, series, strict=True))
    drive_unit = chosen[DRIVE].unit if DRIVE in chosen else None
    choices = [timing.describe(), *(choice.describe() for choice in chosen.values())]
    overruled = [choice.overruled_unit() for choice in chosen.values()]
    summary = f"{len(series[0])} samples at {timebase.rate_hz:g} Hz; {', '.join(choices)}"
    notes = (summary, *_unused(table, chosen, timing), *table.notes, *timebase.notes)
    record = Record(
        rate_hz=timebase.rate_hz,
        displacement_mm=series[0],
        force_n=channels[FORCE] if FORCE in channels else np.full(len(series[0]), np.nan),
        drive=channels.get(DRIVE),
        drive_unit=cast(DriveUnit, drive_unit.base) if drive_unit else None,
        temperature_c=channels.get(TEMPERATURE),
        start_s=timebase.start_s,
        gaps=timebase.gaps,
        origin=origin,
        notes=tuple(Message(f"{origin}: {note}.") for note in notes),
        warnings=about(origin, (*table.warnings, *overruled, *mended, *timebase.warnings)),
    )
    return _integrated(record) if VELOCITY in chosen else record


def _unused(table: RawTable, chosen: Choices, timing: Timing) -> list[str]:
    used = [choice.column for choice in (*chosen.values(), timing.column) if choice]
    unused = [table.label(c) for c in table.columns if c not in used and c.has_numbers]
    more = f" and {len(unused) - 12} more" if len(unused) > 12 else ""
    empty = [c for c in table.columns if not c.has_numbers and DRIVE.is_spelled_in(c.name)]
    notes = [f"the column {table.label(column)!r} is empty" for column in empty]
    return notes + ([f"not used: {', '.join(unused[:12])}{more}"] if unused else [])


def _unwrapped(choice: Choice, timing: Timing, warnings: list[str]) -> Choice:
    """Here, before an interpolation to even times has blurred the jumps."""
    if choice.role not in (DISPLACEMENT, FORCE):
        return choice
    cells, channel = choice.column.values, choice.role.name
    readings = np.where(np.abs(cells) < OVERLOAD, cells, np.nan)
    if (lost := wrapped_by(readings, channel, timing.after_pauses(choice.column))) is None:
        return choice
    text = (
        f"the {channel} wraps round at the ends of its range, in {np.count_nonzero(lost)} samples. "
        "It was unwrapped. Check the logger's number format."
    )
    warnings.append(CodedWarning(f"{channel}-wrapped", text))
    return replace(choice, column=replace(choice.column, values=cells + lost))


def _bridged(choice: Choice, timing: Timing, warnings: list[str]) -> Choice:
    """One wild cell would set every scale and level, and a gap would split the run in two."""
    values = choice.values()
    pauses = timing.after_pauses(choice.column)
    if not len(rows := spike_rows(values, choice.role.name, after_gaps=pauses)):
        return choice
    if not len(rows := rows[np.abs(values[rows]) < OVERLOAD]):  # Those count as blanks.
        return choice
    clock = timing.other_clocks.get(choice.column, timing.column)
    is_timed = clock and not clock.column.is_clock and rows[0] < len(clock.column.values)
    place = f"at {clock.values()[rows[0]]:.6g} s" if clock and is_timed else f"in row {rows[0] + 1}"
    channel = "displacement" if choice.role is VELOCITY else choice.role.name
    text = (
        f"the {choice.role.name} has {len(rows)} spike(s) far outside its range, the first of "
        f"{values[rows[0]]:.5g} {choice.unit and choice.unit.base} {place}. Each was replaced from "
        "its neighbours. Check the logger."
    )
    warnings.append(CodedWarning(f"{channel}-spikes", text))
    bridged = choice.column.values.copy()
    sound = np.setdiff1d(np.flatnonzero(np.abs(values) < OVERLOAD), rows, assume_unique=True)
    bridged[rows] = np.interp(rows, sound, bridged[sound])
    return replace(choice, column=replace(choice.column, values=bridged))


def _filled(choice: Choice) -> Choice:
    """Temperature is slow and often logged seldom, so its blanks are no reason to lose a row."""
    values = choice.column.values
    known = np.flatnonzero(np.isfinite(values))
    if len(known) == len(values):
        return choice
    filled = np.interp(np.arange(len(values)), known, values[known])
    return replace(choice, column=replace(choice.column, values=filled))


def _integrated(record: Record) -> Record:
    """The record whose displacement is the integral of what `record` holds in that place."""
    displacement_mm = np.zeros(len(record))
    offsets = []
    for span in record.segment_spans():
        velocity = record.displacement_mm[span]
        travel = np.r_[0, np.cumsum(velocity[1:] + velocity[:-1]) / (2 * record.rate_hz)]
        level = travel - np.linspace(0, travel[-1], len(travel))
        if _is_drift(travel[-1], level):
            offsets.append(travel[-1] * record.rate_hz / (len(travel) - 1))
            travel = level
        displacement_mm[span] = travel
    note = f"{record.origin}: displacement is the integral of velocity, from 0 mm in each block."
    warnings = [
        CodedWarning(
            "velocity-offset",
            f"{record.origin}: the velocity has an offset of {offset:.3g} mm/s, which was removed "
            "so that the displacement does not drift. Zero that sensor, or log displacement.",
        )
        for offset in offsets[:1]
    ]
    return replace(
        record,
        displacement_mm=displacement_mm,
        notes=(*record.notes, note),
        warnings=(*record.warnings, *warnings),
    )


def _is_drift(net_mm: float, level_mm: Floats) -> bool:
    """Cycles that creep by more than their own stroke come from an offset, not from a ramp."""
    centred = level_mm - level_mm.mean()
    far = centred[np.abs(centred) > centred.std() / 2]
    swings = np.count_nonzero(np.diff(np.sign(far)))
    stroke_mm = float(np.ptp(level_mm))
    returns = swings * stroke_mm > 2 * abs(net_mm)
    return bool(swings >= 6 and returns and abs(net_mm) > stroke_mm)
