"""Puts a controller on a board, which then runs it with no host."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mrdamper.analysis.bayes.saved import load_damper
from mrdamper.board.device.connection import Connection
from mrdamper.board.force_control import commissioning
from mrdamper.board.runs.programme import calibrated_coil
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.board.stream.warnings import unscaled_channels
from mrdamper.control.law import Law
from mrdamper.control.tracker_words import (
    check_rate,
    checked_power_percent,
    least_share,
)
from mrdamper.errors import InputError, RunError
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel
from mrdamper.procedures.deploy_controller import Demand, stored_controller
from mrdamper.procedures.deploy_status import Deployment, show_deployment
from mrdamper.progress import Progress, no_progress
from mrdamper.records.record import Record
from mrdamper.structures.simulation.for_board import BoardLaw, board_law
from mrdamper.structures.system.description import load_structure
from mrdamper.structures.system.structure import Structure

_LISTENING_S = 1.0


def deploy(
    board: Connection,
    law: Law | BoardLaw | Structure | Path | str,
    model: DamperModel | Path | str | None = None,
    *,
    max_power_percent: float,
    max_drive: float | None = None,
    force_limit_n: float | None = None,
    load_cell: bool = True,
    damper_name: str | None = None,
    progress: Progress = no_progress,
) -> Deployment:
    """Store a controller on a board, which runs it whenever its enable input is closed.

    It replaces any controller that the board had. A trip stays. The board replays known samples
    through the stored controller, and `RunError` is raised unless they give this computer's bits.

    Args:
        board: An open connection to a calibrated board.
        law: A `Law`, or a system or its file.
        model: The damper's trusted model, or its file. A system has its own.
        max_power_percent: The coil's mean power at most, in percent of that at `max_drive`.
        max_drive: The highest drive, in V or A. By default the system's, or the coil's maximum.
        force_limit_n: The board trips beyond this force, in N. It cannot loosen the calibration's.
        load_cell: If false, the model's force takes the place of the measured one.
        damper_name: Which of a system's dampers this board controls.
        progress: Called at each stage.

    Returns:
        What the board then says of itself.

    Example:
        >>> law = mrdamper.Law(damping_n_s_mm=0.2)
        >>> mrdamper.deploy(board, law, "model.json", max_power_percent=40).deployed
        True
        >>> _ = mrdamper.remove_deployment(board)
    """
    if isinstance(law, Path | str):
        law = load_structure(law)
    if isinstance(law, Structure):
        law = board_law(law, damper_name=damper_name)
    elif damper_name is not None:
        raise InputError(f"{option('damper_name')} picks one of a system's. Give that system.")
    designed, law = (law, law.law) if isinstance(law, BoardLaw) else (None, law)
    damper = trusted_model(model, designed)
    if designed:
        load_cell = load_cell and designed.has_load_cell
        board.set_rate(law.rate_hz)

    calibration = _checked_calibration(board, load_cell, force_limit_n)
    coil = calibrated_coil(board)
    max_drive = commissioning.checked_max_drive(
        coil, designed.max_drive(coil, max_drive) if designed else max_drive
    )
    check_rate(law, board.rate_hz)
    least_share(law, max_drive, checked_power_percent(max_power_percent))
    found = commissioning.model_warnings(damper, coil, max_drive)

    progress("Listening to the sensors", None)
    seen = _listen(board, load_cell)
    progress("Deriving the tracker from the model", None)
    front = board.description.front_end(calibration, board.rate_hz)
    motion = designed.motion if designed else None
    demand = Demand(law, motion, max_drive, max_power_percent, load_cell)
    controller = stored_controller(demand, damper, seen, front, calibration)

    progress("Storing the controller, and replaying it on the board", None)
    board.store_controller(controller)
    running = board.deployment and board.deployment.running
    if not running or running.to_json() != controller.to_json():
        raise RunError(
            "The board does not replay the controller to this computer's bits, and will not run "
            "it. Run `mrdamper flash` and `mrdamper selftest`, and deploy again."
        )
    deployment = show_deployment(board)
    return replace(deployment, warnings=(*found, *deployment.warnings))


def trusted_model(model: DamperModel | Path | str | None, designed: BoardLaw | None) -> DamperModel:
    """The one that is given, or else the system's."""
    if model is None and designed:
        model = designed.damper.model
    if model is None:
        raise InputError(
            f"A deployed controller needs the damper's model. Give {option('model', 'MODEL.json')}"
            ", from `mrdamper fit`."
        )
    damper = model if isinstance(model, DamperModel) else load_damper(Path(model))[0]
    commissioning.check_model(damper)
    return damper


def _checked_calibration(board: Connection, load_cell: bool, limit_n: float | None) -> Calibration:
    """The board's own, with the tightest force limit that has been asked for."""
    if "enable" not in board.description.features:
        raise InputError(
            "This board has no enable input, and controls only while that is closed. Name its pin "
            "in the board's settings, as `enable` under [pins], and run `mrdamper flash`."
        )
    needed = {"displacement", "force"} if load_cell else {"displacement"}
    if unscaled := needed.intersection(unscaled_channels(board.description, board.calibration)):
        raise InputError(
            f"The board's {' and '.join(sorted(unscaled))} must be calibrated first: "
            "`mrdamper calibrate`."
        )
    stored = board.stored_calibration()
    if replace(board.calibration, force_limit_n=stored.force_limit_n) != stored:
        raise InputError(
            "This connection uses a calibration that the board has not stored. Store it first."
        )
    asked = stored, board.calibration, replace(stored, force_limit_n=limit_n)
    return min(asked, key=lambda it: it.force_limit_n or np.inf)


def _listen(board: Connection, load_cell: bool) -> Record:
    """A controller that is deployed already goes on meanwhile."""
    board.stop()
    board.start()
    runs = list(unbroken_runs(board.stream(_LISTENING_S)))
    board.stop()
    if any(run.clipped[:, : 1 + load_cell].any() for run in runs):
        raise InputError(
            "The displacement or the force is clipped, so nothing was deployed. Check the sensors "
            f"with `mrdamper diagnose`. With no load cell, give {option('no_load_cell')}."
        )
    run = max(runs, key=len, default=None)
    if run is None or len(run) < _LISTENING_S * board.rate_hz / 4:
        raise RunError("Too many samples were lost, so nothing was deployed. Check the cable.")
    return Record(rate_hz=run.rate_hz, displacement_mm=run.displacement_mm, force_n=run.force_n)
