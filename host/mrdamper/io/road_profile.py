"""A measured road: its height against the distance along it."""

from pathlib import Path

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.io.channels import SeriesReader, Spelling, rises
from mrdamper.io.columns import Choice, find_column
from mrdamper.io.names import DISPLACEMENT
from mrdamper.io.raw_table import RawColumn, RawTable
from mrdamper.messages import option

# That of ISO 8608's class F. Heights in cm or mm that were read as m are steeper on any road.
_STEEPEST_RMS_SLOPE = 0.15


def read_road_profile(
    path: Path, spell: Spelling, *, column: str | None, unit: str | None, decimal: str | None
) -> tuple[Floats, Floats]:
    """Distances and heights in m, as in the system file unless a heading or `unit` gives another.

    `column` and `unit` are the height's. The distance is the first other column that rises.
    """
    with SeriesReader(path, DISPLACEMENT, spell, decimal=decimal).opened() as table:
        distance, height = _columns(table, column)
        along_m, up_m = _metres(table, distance, None), _metres(table, height, unit)
        measured = np.flatnonzero(np.isfinite(along_m + up_m))
        if len(measured) < 4 or len(measured) <= measured[-1] - measured[0]:
            raise InputError(
                "a road needs four rows or more, each with a distance and a height. Fill in or "
                "delete any row that lacks one."
            )
        along_m, up_m = along_m[measured], up_m[measured]
        slope = np.std(np.diff(up_m) / np.diff(along_m))
        if slope > _STEEPEST_RMS_SLOPE and not (unit or height.unit):
            raise InputError(
                f"with heights in m, its slopes would be {slope:.0%} RMS. Give their "
                f"{option('unit')}, such as mm."
            )
    return along_m - along_m[0], up_m - up_m[0]


def _columns(table: RawTable, name: str | None) -> tuple[RawColumn, RawColumn]:
    named = None if name is None else find_column(table, name)
    filled = [column for column in table.columns if column.has_numbers and column is not named]
    if not (distance := next((column for column in filled if rises(column.values)), None)):
        raise InputError(
            "no column rises from row to row, as the distance must. Sort the rows by distance, "
            f"and give each once. {table.listing()}"
        )
    heights = [column for column in filled if column is not distance] if name is None else [named]
    if len(heights) != 1 or not heights[0]:
        raise InputError(
            f"no one column is clearly the height. Give {option('column')} a name or a number from "
            f"this list. {table.listing()}"
        )
    return distance, heights[0]


def _metres(table: RawTable, column: RawColumn, unit: str | None) -> Floats:
    # Only a damper's quantities are known to have a unit after a space or an underscore.
    ending = column.name.replace("_", " ").replace("/", " ").split()[1:][-1:]
    named = next((word for word in ending if word in ("km", "m", "cm", "mm", "ft", "in")), None)
    spelt = column.unit or named or unit or "m"
    choice = Choice(DISPLACEMENT, column, table.label(column), spelt)
    if not choice.unit:
        raise InputError(f"{choice.label!r} is in {spelt!r}, which is no length. Give m or mm.")
    return choice.values() / 1000
