"""A rotary damper's angle and torque, as displacement and force at the end of a lever arm."""

import math
import re
from typing import Any, cast

from mrdamper.errors import InputError
from mrdamper.io.columns import find_column
from mrdamper.io.options import ReadOptions
from mrdamper.io.raw_table import RawTable
from mrdamper.messages import option
from mrdamper.records.units import common_unit, split_factor

_DEGREE = math.pi / 180
_RADIANS = {
    **dict.fromkeys(("rad", "radian", "radians"), 1.0),
    **dict.fromkeys(("deg", "degree", "degrees", "°"), _DEGREE),
    **dict.fromkeys(("rev", "turn", "turns"), 2 * math.pi),
    "mrad": 1e-3,
}


def lever_problems(table: RawTable) -> list[str]:
    """What to tell someone whose file holds a torque, and who gave no lever arm."""
    found = _flags(table, 100.0)
    if "force" not in found:
        return []
    flags = " ".join(option(role, spec) for role, spec in found.items())
    return [
        "It holds a rotation and a torque, and the models take displacement and force, so it "
        f"needs a lever arm: give {option('lever_arm', 'MM')}. {option('lever_arm', '100')} is "
        f"the same as {flags}."
    ]


def through_lever(table: RawTable, options: ReadOptions) -> ReadOptions:
    """The options, with a factor to mm or N in place of each rotary unit."""
    if (arm_mm := options.get("lever_arm_mm")) is None:
        return options
    if not 0 < arm_mm < math.inf:
        raise InputError(f"{option('lever_arm')} must be a length above 0 mm, not {arm_mm:g}.")
    given = cast(dict[str, Any], options)
    specs = _flags(table, arm_mm)
    if given.get("displacement") or given.get("velocity"):
        specs = {role: spec for role, spec in specs.items() if role == "force"}
    for role in ("displacement", "velocity", "force"):
        if spec := given.get(role):
            specs.pop(role, None)
            name, _, unit = (spec, "", "") if find_column(table, spec) else spec.rpartition(":")
            factor, spelling = split_factor(unit)
            column = find_column(table, name)
            if linear := _linear(spelling or (column and column.unit) or "", arm_mm):
                specs[role] = f"{name}:{factor * linear[1]:.12g}{linear[2]}"
    if not specs:
        raise InputError(
            f"{option('lever_arm')} needs an angle in deg or rad, or a torque, such as in Nm. "
            f"Name them, as in {option('displacement', 'COLUMN:deg')} "
            f"{option('force', 'COLUMN:Nm')}. {table.listing()}"
        )
    return cast(ReadOptions, given | specs)


def _flags(table: RawTable, arm_mm: float) -> dict[str, str]:
    """For each role that just one rotary column fits, its `COLUMN:UNIT`."""
    found: dict[str, list[str]] = {}
    for number, column in enumerate(table.columns, 1):
        if column.has_numbers and (linear := _linear(column.unit or "", arm_mm)):
            role, factor, unit = linear
            found.setdefault(role, []).append(f"{number}:{factor:.12g}{unit}")
    if "displacement" in found:
        found.pop("velocity", None)
    return {role: specs[0] for role, specs in found.items() if len(specs) == 1}


def _linear(spelling: str, arm_mm: float) -> tuple[str, float, str] | None:
    """The role of a rotary unit, and what one of it comes to at the arm's end."""
    angle, _, per = spelling.strip().lower().replace("rpm", "rev/min").partition("/")
    time = common_unit(per)
    if angle in _RADIANS and not per:
        return "displacement", _RADIANS[angle] * arm_mm, "mm"
    if angle in _RADIANS and time and time.base == "s":
        return "velocity", _RADIANS[angle] * arm_mm / time.factor, "mm/s"
    joined = re.sub(r"[\s·⋅*.-]", "", spelling)
    for cut in range(1, len(joined)):
        one, other = common_unit(joined[:cut]), common_unit(joined[cut:])
        if one and other and {one.base, other.base} == {"N", "mm"}:
            return "force", one.factor * other.factor / arm_mm, "N"
    return None
