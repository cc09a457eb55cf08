"""Tables of a damper's characteristics, for the page and for the terminal."""

import math

from mrdamper.analysis.cycles.characteristics import Characteristics
from mrdamper.analysis.cycles.levels import Level
from mrdamper.records.labels import drive_text, record_names
from mrdamper.tables import Table


def _named_levels(found: Characteristics) -> list[tuple[str, Level]]:
    """Curve by curve. A level with no drive goes by the name of its record."""
    names = record_names(found.records)
    return [
        (
            _joined(curve.group, drive_text(level.drive, found.drive_unit)) or names[level.record],
            level,
        )
        for curve in found.curves
        for level in curve.levels
    ]


def _joined(*parts: str | None) -> str:
    return ", ".join(filter(None, parts))


def dyno_table(found: Characteristics) -> Table:
    rows = [
        (
            name,
            level.frequency_hz,
            (level.rebound_velocity_mm_s - level.compression_velocity_mm_s) / 2,
            level.rebound_force_n - found.gas_of(level).removed_n,
            level.compression_force_n - found.gas_of(level).removed_n,
            f"{level.rebound_sd_n:.1f}".replace("nan", "-"),
            f"{level.compression_sd_n:.1f}".replace("nan", "-"),
            level.temperature_c,
        )
        for name, level in _named_levels(found)
    ]
    columns = ["level", "freq. (Hz)", "speed (mm/s)", "rebound (N)", "compr. (N)"]
    columns += ["rebound sd (N)", "compr. sd (N)", "temp. (°C)"]
    width = 7 if all(math.isnan(level.temperature_c) for level in found.levels) else 8
    removed = any(gas.removed_n for gas in found.gas_forces)
    title = f"Force at peak speed, {'less the gas force' if removed else 'as measured'}"
    return Table(title, columns[:width], [row[:width] for row in rows])


def gas_table(found: Characteristics) -> Table:
    rows = [
        (
            _joined(gas.group, None if gas.day == gas.group else gas.day) or "all",
            round(gas.force_n, 2) + 0.0,
            gas.removed_n,
        )
        for gas in found.gas_forces
    ]
    title = "Gas force at mid-stroke, with the load cell's zero"
    return Table(title, ["runs", "measured (N)", "removed (N)"], rows)


def levels_table(found: Characteristics) -> Table:
    rows = [
        (
            name,
            len(level.cycles),
            level.frequency_hz,
            level.amplitude_mm,
            level.peak_velocity_mm_s,
            level.peak_force_n,
            level.force_offset_n,
            level.energy_j,
            level.damping_n_s_mm,
            level.stiffness_n_mm,
        )
        for name, level in _named_levels(found)
    ]
    columns = ["level", "cycles", "freq. (Hz)", "ampl. (mm)", "speed (mm/s)", "force (N)"]
    columns += ["offset (N)", "energy (J)", "damping (N s/mm)", "stiffness (N/mm)"]
    return Table("Steady cycles: medians, with peak speed and force", columns, rows)


def ranges_table(found: Characteristics) -> Table:
    rows = [
        (
            _joined(span.group, found.change_text(span.low_drive, span.high_drive)),
            span.frequency_hz,
            span.amplitude_mm,
            span.low_force_n,
            span.high_force_n,
            span.force_ratio,
            span.energy_ratio,
        )
        for span in found.dynamic_ranges
    ]
    columns = ("drive", "freq. (Hz)", "ampl. (mm)", "low force (N)", "high force (N)")
    return Table("Dynamic range", (*columns, "force ratio", "energy ratio"), rows)


def responses_table(found: Characteristics) -> Table:
    rows = [
        (
            found.change_text(step.from_drive, step.to_drive),
            step.steps,
            step.time_to_63_ms,
            step.standard_error_ms,
            step.time_to_95_ms,
            step.force_ratio,
        )
        for step in found.responses
    ]
    columns = ("step", "count", "to 63% (ms)", "its error (ms)", "to 95% (ms)", "force ratio")
    return Table("Response to drive steps", columns, rows)
