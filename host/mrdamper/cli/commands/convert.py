from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.flags import flag
from mrdamper.cli.options.reading import MotionColumn, MotionUnit, ReadFlags, tell_notes
from mrdamper.errors import InputError
from mrdamper.files import CONVERTED


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A record or a ground motion.")],
    second: Annotated[
        Path | None, typer.Argument(metavar="[FILE2]", help="More channels of the same run.")
    ] = None,
    *,
    out: Annotated[Path, flag("The .csv or .mat file to write.", "OUT"), flags.Writes(CONVERTED)],
    reading: ReadFlags,
    motion_column: MotionColumn = None,
    motion_unit: MotionUnit = None,
    as_json: flags.Json = False,
) -> None:
    """Write any record as plain CSV in s, mm and N, or as a MATLAB file."""
    from mrdamper.io.write import clean_columns, write_table

    if second and reading.join:
        raise InputError("Only two files can be joined. Give FILE2 or --join, not both.")
    reading = replace(reading, join=second or reading.join)
    data = _read(file, reading, motion_column, motion_unit)
    if isinstance(data, mrdamper.Record):
        columns, blocks = clean_columns(data, file, reading.segment), len(data.block_spans())
    else:
        columns = {"time (s)": data.time_s, "acceleration (m/s2)": data.acceleration_m_s2}
        blocks = 1
    write_table(out, columns, data.rate_hz)
    samples = len(columns["time (s)"])
    output.finish(
        {
            "out": out,
            "samples": samples,
            "rate_hz": data.rate_hz,
            "blocks": blocks,
            "columns": list(columns),
            "notes": data.notes,
        },
        f"Wrote {samples} samples at {data.rate_hz:g} Hz to {out}: {', '.join(columns)}.",
        warnings=data.warnings,
        as_json=as_json,
    )


def _read(
    file: Path, reading: ReadFlags, column: str | None, unit: str | None
) -> "mrdamper.Record | mrdamper.GroundMotion":
    from mrdamper.io.assemble import NeedsFlagsError
    from mrdamper.io.ground_motion import is_ground_motion, read_ground_motion

    if not (column or unit):
        try:
            return reading.read(file, need_force=reading.force != "none")
        except NeedsFlagsError as error:
            if not is_ground_motion(error.table):
                hint = "\nIf it is a ground motion, give --motion-unit instead, such as g."
                has_units = any(each.unit for each in error.table.columns[1:])
                raise InputError(error, "" if has_units else hint) from None
    how = {name: getattr(reading, name) for name in ("rate_hz", "time", "sheet", "decimal")}
    if reading != ReadFlags(**how):
        raise InputError(
            f"{file} is read as a ground motion. Leave out the flags for a damper's record."
        )
    motion = read_ground_motion(file, column=column, unit=unit, **how)
    tell_notes(motion.notes)
    return motion
