from pathlib import Path
from typing import Annotated

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.flags import flag


def command(
    port: flags.Port = None,
    settings: Annotated[
        Path | None,
        flag("The sensor, gains and pins. By default the board keeps those it has.", "BOARD.toml"),
    ] = None,
    replace_main: Annotated[bool, flag("Set aside a main.py that is not mrdamper's.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Install the firmware on a MicroPython board, and confirm that it streams."""
    with output.progress() as progress:
        done = mrdamper.flash(port, settings=settings, replace_main=replace_main, progress=progress)
    summary = [
        f"The {done.board} at {done.port} runs the firmware on MicroPython {done.micropython} "
        f"({done.architecture}); {done.files_copied} files were copied."
    ]
    if done.main_backup:
        summary.append(f"Its earlier main.py is on the board as {done.main_backup}.")
    if done.sensor_works:
        summary.append(f"It streams from its {done.sensor} at {done.rate_hz:g} Hz.")
    summary.append("It kept its calibration." if done.calibrated else "Next: mrdamper calibrate")
    output.finish(done, *summary, as_json=as_json)
