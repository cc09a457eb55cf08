"""The cycles, the levels and the mean loops as the columns of CSV files. All count from 1."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mrdamper.analysis.cycles.characteristics import Characteristics
from mrdamper.analysis.cycles.levels import WAYS, Level
from mrdamper.analysis.cycles.measures import Cycle, Loop
from mrdamper.analysis.cycles.phases import PHASES, MeanLoop
from mrdamper.arrays import Floats
from mrdamper.tables import by_heading


def cycle_columns(found: Characteristics) -> dict[str, Floats]:
    first = by_heading(Cycle, found.all_cycles, "file", "start_s", "steady")
    return _numbers(found, first | by_heading(Loop, found.all_cycles))


def level_columns(found: Characteristics) -> dict[str, Floats]:
    """The forces less gas are less the one that is removed, or else the one that was measured."""
    levels = found.levels
    columns = {
        "level": range(1, len(levels) + 1),
        "file": [level.record + 1 for level in levels],
        "cycles": [len(level.cycles) for level in levels],
        **by_heading(Level, levels),
    }
    gas_n = [level.removed_n or level.gas_force_n for level in levels]
    net = {f"{way} less gas (N)": np.subtract(columns[f"{way} force (N)"], gas_n) for way in WAYS}
    return _numbers(found, columns | net)


def loop_columns(found: Characteristics) -> dict[str, Floats]:
    level, phase = np.indices((len(found.levels), PHASES))
    loops = by_heading(MeanLoop, [each.loop for each in found.levels])
    return _numbers(found, {"level": level + 1, "phase (deg)": phase * 360 / PHASES, **loops})


def _numbers(found: Characteristics, columns: Mapping[str, Any]) -> dict[str, Floats]:
    """The drive gets its unit, or is left out."""
    return {
        f"drive ({found.drive_unit})" if heading == "drive" else heading: np.ravel(values) * 1.0
        for heading, values in columns.items()
        if heading != "drive" or found.drive_unit
    }
