"""Calibrating a board, or a recording made with a wrong calibration, in one call."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from mrdamper.board.calibration.calibrator import Calibrator, Listen
from mrdamper.board.device.connection import Connection
from mrdamper.board.device.readings import Reading, listen
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.recording import Recording, recalibrate
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.schema import read_json
from mrdamper.tables import Result
from mrdamper.warning import coded

_LISTEN_S = 1.0
_OF_WHAT_IS_STORED = ("calibration-damaged", "deployment-halted")


@dataclass(frozen=True, kw_only=True)
class Calibrated(Result):
    """The `calibration` now in force, and its `changes` in words. If it differs, it is `stored`."""

    calibration: Calibration
    changes: tuple[str, ...]
    stored: bool
    warnings: tuple[str, ...]

    def _computed(self) -> dict[str, Any]:
        return {"calibration": self.calibration.as_dict()}


def calibrate(
    target: Connection | Recording,
    *,
    reset: bool = False,
    restore: Calibration | Path | str | None = None,
    force_sensitivity: str | None = None,
    displacement_sensitivity: str | None = None,
    drive_sensitivity: str | None = None,
    thermometer: str | None = None,
    coil: str | None = None,
    coil_max: str | float | None = None,
    force_limit: str | float | None = None,
    zero: bool = False,
    zero_drive: bool = False,
    load: str | float | None = None,
    position: str | float | None = None,
    force_delay: str | float | None = None,
    measure_delay: bool = False,
    check_sign: bool = False,
) -> Calibrated:
    """Calibrate a board, or a recording that was made with a wrong calibration (docs/rig.md).

    The steps that you give are taken in the order below, and the result is stored. If one fails,
    nothing changes. A text carries its unit. A plain number is in N, mm, s or the coil's unit.

    Args:
        target: A connected board, or a `Recording`. Only a board can measure anything.
        reset: Erase the stored calibration first.
        restore: Start from this `Calibration`, or from a file of one.
        force_sensitivity: The load cell's, such as "2kN/V" or "500N/10mV".
        displacement_sensitivity: Such as "2.5mm/V", or "5um/count" for an encoder.
        drive_sensitivity: The drive channel's, such as "10V/V" or "2A/V".
        thermometer: Two of its points, such as "0C=500mV,25C=750mV".
        coil: What the coil's driver gives at full duty, such as "12V" or "2A".
        coil_max: The highest drive that the coil may have, such as "10V".
        force_limit: The force beyond which the coil goes off, such as "2kN", or "none".
        zero: Take the present force and displacement as zero. Do it with the damper off the rig.
        zero_drive: Take the present drive as zero. Do it with the coil off.
        load: The load that is now applied, tension positive, such as "20N" or "2kg".
        position: The displacement that is now held, extension positive, such as "5mm".
        force_delay: How far the force lags the displacement, such as "1.5ms".
        measure_delay: Measure that lag, while a spring is cycled in place of the damper.
        check_sign: Correct the force's sign, while the damper is cycled.

    Returns:
        A `Calibrated`, with the new `calibration` and its `changes` in words.

    Example:
        >>> mrdamper.calibrate(board, force_limit="2kN").calibration.force_limit_n
        2000.0
    """
    if zero and not (load is None and position is None):
        raise InputError(
            f"{option('zero')} needs nothing applied. Do it first, in a command of its own."
        )
    if measure_delay and force_delay is not None:
        raise InputError(f"Give {option('force_delay')} or {option('measure_delay')}, not both.")
    if reset and restore is not None:
        raise InputError(f"Give {option('reset')} or {option('restore')}, not both.")
    sensitivities = {
        "force": force_sensitivity,
        "displacement": displacement_sensitivity,
        "drive": drive_sensitivity,
    }

    def take_steps(calibrator: Calibrator) -> None:
        if restore is not None:
            calibrator.restore(restore if isinstance(restore, Calibration) else _read(restore))
        for name, text in sensitivities.items():
            if text is not None:
                calibrator.sensitivity(name, text)
        if thermometer is not None:
            calibrator.thermometer(thermometer)
        if coil is not None or coil_max is not None:
            calibrator.coil(coil, _text(coil_max))
        if force_limit is not None:
            calibrator.force_limit(str(force_limit))
        if names := ("force", "displacement") * zero + ("drive",) * zero_drive:
            calibrator.zero(*names)
        for name, value in (("force", load), ("displacement", position)):
            if value is not None:
                calibrator.known_value(name, str(value))
        if force_delay is not None or measure_delay:
            calibrator.force_delay(_text(force_delay))
        if check_sign:
            calibrator.check_sign()

    return calibrate_by(target, take_steps, reset=reset)


def calibrate_by(
    target: Connection | Recording, steps: Callable[[Calibrator], None], *, reset: bool = False
) -> Calibrated:
    """With `reset`, from a board's volts, or from what a recording was recorded with."""
    listener: Listen
    if isinstance(target, Recording):
        original, listener = target.recorded_calibration, _cannot_listen
    else:
        original, listener = target.description.in_volts(), partial(_listen, target)
    before = original if reset else target.calibration
    calibrator = Calibrator(target.description, before, listener)
    if reset:
        calibrator.changes.append("Erased the stored calibration.")
    steps(calibrator)
    new = None if calibrator.calibration == before else calibrator.calibration
    if is_changed := reset or new is not None:
        if isinstance(target, Recording):
            recalibrate(target.path, new)
        else:
            target.store_calibration(new)
    unusable = [it for it in target.warnings if coded(it).code in _OF_WHAT_IS_STORED]
    return Calibrated(
        calibration=calibrator.calibration,
        changes=tuple(calibrator.changes),
        stored=is_changed,
        warnings=(*unusable, *calibrator.warnings()),
    )


def _listen(board: Connection) -> dict[str, Reading]:
    board.check_not_controlling()
    return listen(board, _LISTEN_S)


def _text(value: str | float | None) -> str | None:
    return None if value is None else str(value)


def _read(path: Path | str) -> Calibration:
    try:
        return Calibration.from_dict(read_json(Path(path)))
    except InputError as error:
        raise InputError(
            f"Cannot restore {path}, which {option('save')} must have made. {error}"
        ) from error


def _cannot_listen() -> NoReturn:
    raise InputError(
        "A recording cannot be measured again. Type its sensitivities, or calibrate the board, "
        f"{option('save')} that, and {option('restore')} it here."
    )
