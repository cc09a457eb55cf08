import json
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from mrdamper.cli import flags, output
from mrdamper.errors import InputError
from mrdamper.files import check_writable, replacing

if TYPE_CHECKING:
    from mrdamper.device.calibration import Calibration
    from mrdamper.device.calibrator import Calibrator

_LISTEN_S = 1.0


def _typed(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Typed")


def _measured(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Measured now")


@dataclass(frozen=True)
class Steps:
    zero: Annotated[
        bool, _measured("Zero force and displacement, before the damper is mounted.", "--zero")
    ] = False
    load: Annotated[
        str | None, _measured("The load now applied, tension positive: 20N, 2kg, 0.", metavar="F")
    ] = None
    position: Annotated[
        str | None, _measured("The displacement now held, extension positive.", metavar="X")
    ] = None
    measure_delay: Annotated[
        bool, _measured("The force's lag, while a spring is cycled.", "--measure-delay")
    ] = False
    check_sign: Annotated[
        bool, _measured("Mend the force's sign, while the damper is cycled.", "--check-sign")
    ] = False
    force_sensitivity: Annotated[str | None, _typed("2kN/V, or 500N/10mV.", "F/V")] = None
    displacement_sensitivity: Annotated[str | None, _typed("Such as 2.5mm/V.", "X/V")] = None
    drive_sensitivity: Annotated[str | None, _typed("Such as 10V/V or 2A/V.", "D/V")] = None
    force_delay: Annotated[str | None, _typed("How late the force is: 1.5ms.", "T")] = None
    coil: Annotated[str | None, _typed("The driver's output at full duty: 12V.", "LEVEL")] = None
    coil_max: Annotated[str | None, _typed("The most that the coil may have.", "LEVEL")] = None
    force_limit: Annotated[str | None, _typed("Turn the coil off beyond it, or none.", "F")] = None
    restore: Annotated[Path | None, _typed("Start from a file of --save.", "FILE")] = None

    def take(self, calibrator: "Calibrator") -> None:
        if self.zero and (self.load or self.position):
            raise InputError("--zero needs nothing applied. Do it first, in a command of its own.")
        if self.restore:
            calibrator.restore(_read(self.restore))
        for name in ("force", "displacement", "drive"):
            if (text := getattr(self, f"{name}_sensitivity")) is not None:
                calibrator.sensitivity(name, text)
        if self.coil is not None or self.coil_max is not None:
            calibrator.coil(self.coil, self.coil_max)
        if self.force_limit is not None:
            calibrator.force_limit(self.force_limit)
        if self.zero:
            calibrator.zero("force", "displacement")
        for name, text in (("force", self.load), ("displacement", self.position)):
            if text is not None:
                calibrator.known_value(name, text)
        if self.force_delay is not None or self.measure_delay:
            calibrator.force_delay(None if self.measure_delay else self.force_delay)
        if self.check_sign:
            calibrator.check_sign()


def command(
    *,
    port: flags.Port = None,
    steps: Steps,
    show: Annotated[bool, typer.Option("--show", help="Only show the calibration.")] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a copy of it, as JSON.")
    ] = None,
    recording: Annotated[
        Path | None,
        typer.Option(metavar="RUN.mrd", help="Recalibrate this recording in place of a board."),
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Calibrate a board, and store the result on it. With no flags, it guides you step by step."""
    from mrdamper.cli.guided_calibration import calibration_table, guide
    from mrdamper.device.calibrator import Calibrator
    from mrdamper.device.connection import connect
    from mrdamper.device.readings import listen
    from mrdamper.recordings.recording import open_recording, recalibrate

    if save:
        check_writable(save)
    if recording:
        opened = open_recording(recording)
        before = [block.calibration for block in opened.blocks()][-1]
        calibrator = Calibrator(opened.description, before, _cannot_listen)
        steps.take(calibrator)
        if is_changed := calibrator.calibration != before:
            recalibrate(recording, calibrator.calibration)
    else:
        with connect(port) as board:
            before = board.calibration
            calibrator = Calibrator(board.description, before, lambda: listen(board, _LISTEN_S))
            if astuple(steps) == astuple(Steps()) and not (show or save):
                guide(calibrator)
            else:
                steps.take(calibrator)
            if is_changed := calibrator.calibration != before:
                board.store_calibration(calibrator.calibration)
    text = calibrator.calibration.to_json()
    if save:
        with replacing(save) as scratch:
            scratch.write_text(json.dumps(json.loads(text), indent=2) + "\n", encoding="utf-8")
    place = f"in {recording}" if recording else "on the board"
    output.finish(
        {"stored": is_changed, "changes": calibrator.changes, "calibration": json.loads(text)},
        *calibrator.changes,
        calibration_table(calibrator),
        *([f"Stored {place}."] if is_changed else []),
        *([f"Saved a copy in {save}"] if save else []),
        warnings=calibrator.warnings(),
        as_json=as_json,
    )


def _read(path: Path) -> "Calibration":
    from mrdamper.device.calibration import Calibration

    try:
        return Calibration.from_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, InputError) as error:
        raise InputError(f"Cannot restore {path}: {error} Give a file made by --save.") from error


def _cannot_listen() -> NoReturn:
    raise InputError(
        "A recording cannot be measured again. Type its sensitivities, or calibrate the board, "
        "--save that, and --restore it here."
    )
