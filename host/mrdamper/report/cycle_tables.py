"""Tables of a damper's characteristics, for the page and for the terminal."""

from collections.abc import Sequence

from mrdamper.cycles.characteristics import Characteristics
from mrdamper.records.labels import drive_text
from mrdamper.report.table import Table


def levels_table(names: Sequence[str], found: Characteristics) -> Table:
    """A level with no drive goes by the name of its record."""
    rows = [
        (
            drive_text(level.drive, found.drive_unit) or names[level.record],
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
        for level in found.levels
    ]
    columns = ["level", "cycles", "freq. (Hz)", "ampl. (mm)", "speed (mm/s)", "force (N)"]
    columns += ["offset (N)", "energy (J)", "damping (N s/mm)", "stiffness (N/mm)"]
    return Table("Steady cycles: medians, with peak speed and force", columns, rows)


def ranges_table(found: Characteristics) -> Table:
    rows = [
        (
            found.change_text(span.low_drive, span.high_drive),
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
