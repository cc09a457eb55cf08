"""What a caller may tell the reader about a file."""

from pathlib import Path
from typing import TypedDict


class ReadOptions(TypedDict, total=False):
    """Keywords of `read_record`. Each mirrors a flag, and None means "find it in the file".

    The first six are `COLUMN[:UNIT]`, such as `"D:cm"` or `"3:-980.665N"`. The last four are
    those of `correct`.
    """

    time: str | None
    displacement: str | None
    velocity: str | None
    force: str | None
    drive: str | None
    temperature: str | None
    rate_hz: float | None
    resample_hz: float | None
    from_s: float | None
    to_s: float | None
    segment: int | None
    drive_level: str | None
    temperature_level: str | float | None
    lever_arm_mm: float | None
    join: str | Path | None
    sheet: str | None
    decimal: str | None
    force_delay_s: float
    drive_delay_s: float
    moving_mass_kg: float
    fixture_stiffness_n_mm: float | None
