"""Decides which column holds each quantity, and in what unit: by a flag, or by its heading."""

from collections.abc import Sequence
from dataclasses import dataclass

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.io.names import (
    DRIVE,
    ROLES,
    TEMPERATURE,
    TIME,
    ColumnRole,
    is_measured,
)
from mrdamper.io.raw_table import RawColumn, RawTable
from mrdamper.messages import option
from mrdamper.records.units import GRAVITY_M_S2, Unit, common_unit, find_unit, split_factor
from mrdamper.warning import CodedWarning

NO_COLUMN = "none"


@dataclass(frozen=True)
class Choice:
    """A column taken for a role. A value in it times `factor` is in `spelling`."""

    role: ColumnRole
    column: RawColumn
    label: str
    spelling: str | None
    factor: float = 1.0

    @property
    def unit(self) -> Unit | None:
        if self.spelling == "g" and self.role.bases == ("N",):
            return Unit("N", GRAVITY_M_S2 / 1e3)  # Small load cells read in grams.
        return find_unit(self.spelling, self.role.bases) if self.spelling else None

    def values(self) -> Floats:
        """In the role's base unit. The column's own array if that needs no change."""
        unit = self.unit
        assert unit
        if self.column.refusal:
            raise InputError(f"the channel {self.label!r} {self.column.refusal}.")
        factor = self.factor * unit.factor
        if (factor, unit.offset) == (1, 0):
            return self.column.values
        return self.column.values * factor + unit.offset

    def unit_text(self, factor: float = 1.0) -> str:
        factor *= self.factor
        return f"{'' if factor == 1 else format(factor, '.10g')}{self.spelling or 'UNIT'}"

    def flag(self, role: ColumnRole | None = None, factor: float = 1.0) -> str:
        """The flag that takes this column, ready to paste."""
        return option((role or self.role).name, f"{self.label}:{self.unit_text(factor)}")

    def describe(self) -> str:
        source = f"column {self.label}" if self.label.isdecimal() else f'"{self.label}"'
        unit = "clock times" if self.column.is_clock else self.unit_text()
        return f"{self.role.name} is {source} ({unit})"

    def unit_problem(self) -> str | None:
        if self.unit:
            return None
        found = f"is in {self.spelling!r}" if self.spelling else "has no unit"
        return (
            f"The {self.role.name} column {self.label!r} {found}: give {self.flag_for_unit()}, "
            f"where UNIT is {self.role.usual_units}, after a factor if it needs one."
        )

    def flag_for_unit(self) -> str:
        return option(self.role.name, f"{self.label}:UNIT")

    def overruled_unit(self) -> str | None:
        """A warning if a flag gave a unit where the file has another of the same kind."""
        own, unit = common_unit(self.column.unit or ""), self.unit
        if own and unit and own.base == unit.base and own != unit and abs(self.factor) == 1:
            return CodedWarning(
                "unit-overruled",
                f"the file gives {self.label!r} in {self.column.unit}, and "
                f"{option(self.role.name)} reads it as {self.spelling}. Leave the unit out to use "
                "the file's.",
            )
        return None


def choose_by_flag(table: RawTable, role: ColumnRole, spec: str) -> Choice:
    """The column and unit that `COLUMN[:UNIT]` names."""
    column, unit_text = find_column(table, spec), ""
    if column is None and ":" in spec:
        name, unit_text = spec.rsplit(":", 1)
        column = find_column(table, name)
    if column is None or not column.has_numbers:
        cause = "holds no numbers" if column else "is not in the file"
        raise InputError(
            f"the column in {option(role.name, spec)} {cause}. Give a name or a number from this "
            f"list. {table.listing()}"
        )
    factor, spelling = split_factor(unit_text)
    if column.is_clock:
        factor, spelling = 1.0, "s"
    return Choice(role, column, table.label(column), spelling or column.unit, factor)


def find_column(table: RawTable, name: str) -> RawColumn | None:
    name = name.strip()
    if name.isdecimal() and 1 <= int(name) <= len(table.columns):
        return table.columns[int(name) - 1]
    for fold in (str, lambda text: "".join(text.casefold().split())):
        found = [c for c in table.columns if name and fold(name) in (fold(c.heading), fold(c.name))]
        if len(found) > 1:
            raise InputError(
                f"{len(found)} columns are called {name!r}: give its number. {table.listing()}"
            )
        if found:
            return found[0]
    return None


def recognise(table: RawTable, role: ColumnRole, free: Sequence[RawColumn]) -> list[Choice]:
    """The columns among `free` that fit `role` best. More than one is a tie."""
    fits = [(fit, column) for column in free if column.has_numbers and (fit := _fit(role, column))]
    best = max((fit for fit, _ in fits), default=None)
    return [
        Choice(role, column, table.label(column), column.unit)
        for fit, column in fits
        if fit == best
    ]


def _fit(role: ColumnRole, column: RawColumn) -> tuple[bool, int, bool] | None:
    """How surely a column holds `role`. Tuples that compare larger are surer."""
    if column.is_clock:
        return (True, 4, False) if role is TIME else None
    unit = common_unit(column.unit or "")
    unit_fits = unit is not None and unit.base in role.bases
    spelled = role.is_spelled_in(column.name)
    rivals = [other for other in ROLES if other is not role and other.is_spelled_in(column.name)]
    if role is DRIVE and any(rival is not TEMPERATURE for rival in rivals):
        return None  # "Load cell voltage" is a sensor's output.
    if unit_fits and role.is_named_by(column.name):
        grade = 5
    elif unit_fits and unit and unit.base not in ("V", "°C") and column.unit != "kg":
        grade = 3
    elif spelled and not rivals and (role is not DRIVE or not column.unit):
        grade = 2
    elif role.is_named_by(column.name) and not column.unit and role is not DRIVE:
        grade = 1
    else:
        return None
    # The current sets the field; the voltage also depends on how warm the coil is.
    return grade >= 3 and is_measured(column.name), grade, unit is not None and unit.base == "A"
