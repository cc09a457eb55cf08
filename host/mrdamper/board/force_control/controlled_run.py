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
    """Make the damper follow `law` for `seconds`, and record. The options are `ControlSession`'s.

    Without a `model`, the coil is first swept under the running motion. A trip raises `RunError`,
    and the recording keeps what came before. Nothing stops the actuator.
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
