from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.flags import Json
from mrdamper.cli.options.reading import MotionColumn, MotionUnit, ReadFlags, ShakingFlags
from mrdamper.errors import InputError
from mrdamper.files import CONVERTED

if TYPE_CHECKING:
    from mrdamper.io.channels import GroundMotion
    from mrdamper.records.record import Record


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A record or a ground motion.")],
    second: Annotated[
        Path | None, typer.Argument(metavar="[FILE2]", help="More channels of it, as with --join.")
    ] = None,
    *,
    out: Annotated[
        Path,
        typer.Option("--out", metavar="OUT", help="A .csv or .mat to write."),
        flags.Writes(CONVERTED),
    ],
    reading: ReadFlags,
    motion_column: MotionColumn = None,
    motion_unit: MotionUnit = None,
    as_json: Json = False,
) -> None:
    """Write any record in the clean layout, or as a MATLAB file."""
    from mrdamper.io.write import write_table
    from mrdamper.records.record import Record

    if second and reading.join:
        raise InputError("Only two files can be joined. Give FILE2 or --join, not both.")
    reading = replace(reading, join=second or reading.join)
    data = _read(file, reading, ShakingFlags(motion_column, motion_unit, reading.rate_hz))
    if isinstance(data, Record):
        columns, blocks = data.columns(), len(data.block_spans())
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


def _read(file: Path, reading: ReadFlags, shaking: ShakingFlags) -> "Record | GroundMotion":
    from mrdamper.io.assemble import NeedsFlagsError
    from mrdamper.io.channels import is_ground_motion

    if not (shaking.motion_column or shaking.motion_unit):
        try:
            return reading.read(file, need_force=reading.force != "none")
        except NeedsFlagsError as error:
            if not is_ground_motion(error.table):
                hint = "If it is a ground motion, give --motion-unit instead, such as g."
                headless = not any(column.unit for column in error.table.columns)
                raise InputError(f"{error}\n{hint}" if headless else str(error)) from None
    if reading != ReadFlags(rate_hz=reading.rate_hz):
        raise InputError(
            f"{file} is read as a ground motion, which takes --motion-column, --motion-unit and "
            "--rate. Leave out the flags for a damper's record."
        )
    return shaking.read_motion(file)
