"""A whole controlled run in one call."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mrdamper.board.device.connection import Connection
from mrdamper.board.force_control.control_session import ControlSession
from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.runs.recorded_runs import finish
from mrdamper.board.stream.recording import open_recording
from mrdamper.board.stream.run_summary import RunSummary
from mrdamper.board.stream.tracking import Tracking
from mrdamper.control.law import Law
from mrdamper.control.tracker_model import Motion, TrackerModel
from mrdamper.display import Displayed
from mrdamper.models.damper import DamperModel
from mrdamper.models.model_file import load_model
from mrdamper.tables import values_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, kw_only=True)
class ControlSummary(Displayed):
    """`model` is what the tracker knew of the damper. In a later run it spares the sweep."""

    law: Law
    tracking: Tracking
    run: RunSummary = field(repr=False)
    model: TrackerModel | None = field(repr=False)
    recording: Path = field(repr=False)
    warnings: tuple[str, ...]
    _more: dict[str, Any]

    def summary(self) -> str:
        return f"{self.law.describe()}; {self.tracking.summary()}"

    def plot(self, **options: Any) -> "Figure":
        return open_recording(self.recording).plot(**options)

    def _computed(self) -> dict[str, Any]:
        return values_of(self.run) | self._more


def control_force(
    board: Connection,
    path: Path | str,
    law: Law,
    seconds: float,
    *,
    model: DamperModel | TrackerModel | Path | str | None = None,
    max_drive: float | None = None,
    max_power_percent: float | None = None,
    force_limit_n: float | None = None,
    motion: Motion | None = None,
    overwrite: bool = False,
    notes: Iterable[str] = (),
) -> ControlSummary:
    """Make the damper follow a law, with the loop closed on the board, and record.

    Start the actuator first: nothing here starts or stops it. A trip raises `RunError`, and the
    recording keeps what came before. The limits hold for the opening sweep too.

    Args:
        board: A connected board.
        path: The recording to write.
        law: The force to follow.
        seconds: How long to control, in s from when control starts.
        model: The damper's model or its file, or an earlier run's `model`. With none, the coil is
            first swept while the damper moves, to identify one.
        max_drive: The highest drive, in the coil's V or A. By default the coil's maximum.
        max_power_percent: The coil's highest mean power, in percent of that at `max_drive`.
        force_limit_n: The coil goes off beyond this force, in N. It never loosens the board's
            limit.
        motion: The motion to expect, if the damper is not yet moving.
        overwrite: Replace a file that is there, once the run has ended well.
        notes: Texts to keep in the recording.

    Returns:
        A `ControlSummary`, whose `tracking` says how well the force followed.

    Example:
        >>> law = mrdamper.Law(damping_n_s_mm=5)
        >>> done = mrdamper.control_force(board, "dashpot.mrd", law, 0.5, model="model.json")
        >>> error_percent = done.tracking.error_percent
    """
    if isinstance(model, Path | str):
        model = load_model(model)
    run = LiveRun(board)
    options: dict[str, Any] = {"max_drive": max_drive, "force_limit_n": force_limit_n}
    session = ControlSession(run, law, model, seconds, max_power_percent, motion=motion, **options)
    with session, run:  # The run ends first, and so records why.
        run.start_recording(path, overwrite=overwrite, notes=notes, essential=True)
        run.start(steering=session)
        summary = finish(run)
    return ControlSummary(
        law=law,
        tracking=session.tracking(),
        run=summary,
        model=session.model,
        recording=Path(path),
        warnings=(*summary.warnings, *session.warnings),
        _more=session.as_dict(),
    )
