import json
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.flags import flag
from mrdamper.errors import InputError
from mrdamper.file_kinds import CALIBRATION
from mrdamper.files import replacing

_typed = partial(flag, panel="Typed")
_measured = partial(flag, panel="Measured now")


@dataclass(frozen=True)
class CalibrationSteps:
    zero: Annotated[
        bool, _measured("Zero force and displacement, before the damper is mounted.")
    ] = False
    zero_drive: Annotated[bool, _measured("Zero the drive channel, with the coil off.")] = False
    load: Annotated[
        str | None, _measured("The load that is now applied, tension positive: 20N or 2kg.", "F")
    ] = None
    position: Annotated[
        str | None, _measured("The displacement that is now held, extension positive: 5mm.", "X")
    ] = None
    measure_delay: Annotated[
        bool, _measured("Measure the force's lag, while a spring is cycled.")
    ] = False
    check_sign: Annotated[
        bool, _measured("Correct the force's sign, while the damper is cycled.")
    ] = False
    force_sensitivity: Annotated[
        str | None, _typed("The load cell's sensitivity: 2kN/V, or 500N/10mV.", "F/V")
    ] = None
    displacement_sensitivity: Annotated[
        str | None, _typed("Such as 2.5mm/V, or 5um/count for an encoder.", "X/V")
    ] = None
    drive_sensitivity: Annotated[
        str | None, _typed("The drive channel's sensitivity: 10V/V, or 2A/V.", "D/V")
    ] = None
    thermometer: Annotated[
        str | None, _typed("Two of the thermometer's points: 0C=500mV,25C=750mV.", "POINTS")
    ] = None
    force_delay: Annotated[
        str | None, _typed("How far the force lags the displacement: 1.5ms.", "T")
    ] = None
    coil: Annotated[
        str | None, _typed("What the coil's driver gives at full duty: 12V.", "LEVEL")
    ] = None
    coil_max: Annotated[
        str | None, _typed("The highest drive that the coil may have: 10V.", "LEVEL")
    ] = None
    force_limit: Annotated[
        str | None, _typed("Turn the coil off beyond this force: 2kN, or none.", "F")
    ] = None
    restore: Annotated[Path | None, _typed("Start from a file that --save wrote.", "FILE")] = None
    reset: Annotated[bool, flag("Erase the stored calibration first.", panel="Typed")] = False


def command(
    *,
    port: flags.Port = None,
    steps: CalibrationSteps,
    show: Annotated[bool, flag("Only show the calibration.")] = False,
    save: Annotated[
        Path | None,
        flag("Save a copy of the calibration, as JSON.", "FILE"),
        flags.Writes(CALIBRATION),
    ] = None,
    recording: Annotated[
        Path | None, flag("Recalibrate this recording in place of a board.", "RUN.mrd")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Calibrate a board, and store the result on it. With no flags, it guides you step by step."""
    from mrdamper.board.calibration.calibrate import calibrate, calibrate_by
    from mrdamper.cli.console.guided_calibration import calibration_table, guide

    has_steps = steps != CalibrationSteps()
    if show and has_steps:
        raise InputError("--show changes nothing. Leave it out to take these steps.")
    if recording and port:
        raise InputError("Give --recording or --port, not both.")
    with (
        nullcontext(mrdamper.open_recording(recording))
        if recording
        else mrdamper.connect(port) as target
    ):
        if has_steps or show or save or recording:
            done = calibrate(target, **asdict(steps))
        else:
            done = calibrate_by(target, guide)
    if save:
        with replacing(save, CALIBRATION) as scratch:
            scratch.write_text(
                json.dumps(done.calibration.as_dict(), indent=2) + "\n", encoding="utf-8"
            )
    place = f"in {recording}" if recording else "on the board"
    output.finish(
        done,
        *done.changes,
        calibration_table(target.description, done.calibration),
        *([f"Stored {place}."] if done.stored else []),
        *([f"Saved a copy in {save}"] if save else []),
        as_json=as_json,
    )
