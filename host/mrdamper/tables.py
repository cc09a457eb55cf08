"""A result's columns, declared once, and the forms that follow from them.

A result, and each of its rows, is a dataclass. A field is a key of the JSON and a column of the
DataFrame, unless it is private or has `repr=False`. One that people see too, in the terminal, on
the page or in a CSV file, is annotated with its heading:

    error_percent: Annotated[float, Column("error (%)")]
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple, Self

from mrdamper.warning import warnings_as_dict


class Column(NamedTuple):
    """`text` takes the whole row, and gives what a table shows in place of the bare value."""

    heading: str
    text: Callable[[Any], object] | None = None


class Result:
    """A dataclass whose JSON has its fields, its `_computed` keys, and its warnings with codes."""

    def as_dict(self) -> dict[str, Any]:
        """Put the result in Python's plain types.

        Returns:
            What its command prints with `--json` (docs/commands.md), but with NaN for null.

        Example:
            >>> mrdamper.predict(mrdamper.spencer_1997(), "run.csv").as_dict()["samples"]
            2000
        """
        warnings = warnings_as_dict(self.warnings) if hasattr(self, "warnings") else {}
        return {**plain(self), **warnings}

    def _computed(self) -> Mapping[str, Any]:
        return {}


class Table(NamedTuple):
    """What the terminal and the page show. The first column names each row."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    digits: int = 4

    @classmethod
    def of(cls, title: str, columns: Mapping[str, Iterable[object]], digits: int = 4) -> Self:
        return cls(title, list(columns), list(zip(*columns.values(), strict=True)), digits)

    def text_columns(self) -> list[list[str]]:
        """Each heading and its cells. None or NaN is a dash, and an empty column is left out."""
        columns = [
            [heading, *map(self._text, cells)]
            for heading, *cells in zip(self.headings, *self.rows, strict=True)
        ]
        return [*columns[:1], *(each for each in columns[1:] if set(each[1:]) - {"", "-"})]

    def _text(self, cell: object) -> str:
        if isinstance(cell, float):
            return number_text(cell, self.digits)
        if isinstance(cell, bool):
            return "yes" if cell else "no"
        return "-" if cell is None else str(cell)


def number_text(value: float, digits: int = 3) -> str:
    """With no exponent, from a ten-millionth to the millions that forces run to. NaN is a dash."""
    if not math.isfinite(value):
        return "-"
    if 10**digits - 0.5 <= abs(value) < 1e7:
        return f"{value:.0f}"
    text = f"{value:.{digits}g}"
    return f"{Decimal(text):f}" if 1e-7 <= abs(value) < 1e-4 else text


@cache
def declared(kind: type) -> dict[str, Column | None]:
    """Each key of a dataclass, with its column if people see it."""
    return {
        each.name: next(iter(getattr(each.type, "__metadata__", ())), None)
        for each in fields(kind)
        if each.repr and not each.name.startswith("_")
    }


def values_of(row: Any) -> dict[str, Any]:
    """By key, and as they are. A result's warnings stand only at the top of the JSON."""
    values = {key: getattr(row, key) for key in declared(row.__class__)}
    if isinstance(row, Result):
        values |= row._computed()
        values.pop("warnings", None)
    return values


def plain(value: Any, *, finite: bool = False) -> Any:
    """In JSON's types. With `finite`, NaN and infinity become None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return None if finite and not math.isfinite(value) else value
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, list | tuple):
        return [plain(item, finite=finite) for item in value]
    if is_dataclass(value):
        value = values_of(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item, finite=finite) for key, item in value.items()}
    return str(value)


def by_key(kind: type, rows: Iterable[object]) -> dict[str, list[Any]]:
    """The columns of a DataFrame."""
    values = list(map(values_of, rows))
    return {key: [row[key] for row in values] for key in (values or [declared(kind)])[0]}


def by_heading(kind: type, rows: Sequence[object], *keys: str) -> dict[str, list[Any]]:
    """The columns of a `Table` or a CSV file: those of `keys`, or all that have a heading."""
    return {
        column.heading: [column.text(row) if column.text else getattr(row, key) for row in rows]
        for key in keys or declared(kind)
        if (column := declared(kind)[key])
    }
