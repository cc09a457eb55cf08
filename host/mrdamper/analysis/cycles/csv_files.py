"""Saves the cycles, the levels and the mean loops as CSV. Files and levels are numbered from 1."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mrdamper.analysis.cycles.characteristics import Characteristics
from mrdamper.analysis.cycles.phases import PHASES
from mrdamper.io.write import write_columns

_MEASURES = {
    "drive": "drive ({drive_unit})",
    "frequency_hz": "frequency (Hz)",
    "amplitude_mm": "amplitude (mm)",
    "peak_velocity_mm_s": "peak velocity (mm/s)",
    "peak_force_n": "peak force (N)",
    "max_force_n": "max force (N)",
    "min_force_n": "min force (N)",
    "force_offset_n": "force offset (N)",
    "energy_j": "energy (J)",
    "damping_n_s_mm": "damping (N s/mm)",
    "stiffness_n_mm": "stiffness (N/mm)",
    "rebound_velocity_mm_s": "rebound velocity (mm/s)",
    "rebound_force_n": "rebound force (N)",
    "compression_velocity_mm_s": "compression velocity (mm/s)",
    "compression_force_n": "compression force (N)",
    "temperature_c": "temperature (C)",
}
_OF_LEVELS = {
    "rebound_sd_n": "rebound sd (N)",
    "compression_sd_n": "compression sd (N)",
    "gas_force_n": "gas force (N)",
    "net_rebound_n": "rebound less gas (N)",
    "net_compression_n": "compression less gas (N)",
}
_OF_LOOPS = {
    "displacement_mm": "displacement (mm)",
    "velocity_mm_s": "velocity (mm/s)",
    "force_n": "force (N)",
    "force_sd_n": "force sd (N)",
}


def save_cycles(path: Path, found: Characteristics) -> None:
    headings = {"file": "file", "start_s": "start (s)", "steady": "steady", **_MEASURES}
    _save(path, found, found.cycle_rows(), headings)


def save_levels(path: Path, found: Characteristics) -> None:
    """The forces less gas are less the one that is removed, or else the one that was measured."""
    rows = found.level_rows()
    for number, row in enumerate(rows, 1):
        gas_n = row["removed_n"] or row["gas_force_n"]
        row |= {f"net_{way}_n": row[f"{way}_force_n"] - gas_n for way in ("rebound", "compression")}
        row["level"] = number
    headings = {"level": "level", "file": "file", "cycles": "cycles", **_MEASURES, **_OF_LEVELS}
    _save(path, found, rows, headings)


def save_loops(path: Path, found: Characteristics) -> None:
    loops = [
        found.loop_of(level)
        | {"level": np.full(PHASES, number), "phase": np.arange(PHASES) * 360 / PHASES}
        for number, level in enumerate(found.levels, 1)
    ]
    _save(path, found, loops, {"level": "level", "phase": "phase (deg)", **_OF_LOOPS})


def _save(
    path: Path,
    found: Characteristics,
    rows: Sequence[Mapping[str, Any]],
    headings: Mapping[str, str],
) -> None:
    columns = {
        heading.format(drive_unit=found.drive_unit): np.array([r[key] for r in rows], float).ravel()
        for key, heading in headings.items()
        if key != "drive" or found.drive_unit
    }
    write_columns(path, columns)
