"""A whole run in one call: record for a time, or drive the coil through a plan."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from mrdamper.board.device.block_queue import WAKE_S
from mrdamper.board.device.connection import Connection
from mrdamper.board.device.trigger import Edge
from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.runs.programme import coil_of
from mrdamper.board.runs.sweep_plan import Plan, read_plan
from mrdamper.board.runs.sweeper import Sweep
from mrdamper.board.stream.run_summary import RunSummary
from mrdamper.board.stream.warnings import ended_early
from mrdamper.errors import MrdamperError, RunError


def record(
    board: Connection,
    path: Path | str,
    seconds: float,
    *,
    overwrite: bool = False,
    notes: Iterable[str] = (),
    drive_level: str | None = None,
    trigger: Edge | None = None,
) -> RunSummary:
    """Record the board's stream for a time. Sampling then stops, and the coil is off.

    If the run fails or is interrupted, the recording keeps what came before.

    Args:
        board: A connected board.
        path: The recording to write.
        seconds: How long, in s.
        overwrite: Replace a file that is there, once the run has ended well.
        notes: Texts to keep in the recording.
        drive_level: A drive that the board cannot see, with its unit, such as "0.5A".
        trigger: Wait for a "rising" edge of the trigger input, a "falling" one or "either", and
            begin with that sample.

    Returns:
        A `RunSummary`, with each estimator's score and any `lost_samples`.

    Example:
        >>> mrdamper.record(board, "short.mrd", seconds=0.2).samples
        100
    """
    with LiveRun(board) as run:
        run.start_recording(
            path, overwrite=overwrite, notes=notes, drive_level=drive_level, essential=True
        )
        run.start(seconds, trigger=trigger)
        return finish(run)


def sweep(
    board: Connection,
    path: Path | str,
    plan: Plan | Path | str,
    *,
    overwrite: bool = False,
    notes: Iterable[str] = (),
) -> RunSummary:
    """Drive the coil through a plan, and record.

    Start the actuator first: nothing here starts or stops it. A trip raises `RunError`, and the
    recording keeps what came before.

    Args:
        board: A connected board.
        path: The recording to write.
        plan: A `Plan`, or a TOML file of one (docs/rig.md).
        overwrite: Replace a file that is there, once the run has ended well.
        notes: Texts to keep in the recording.

    Returns:
        A `RunSummary`, with each estimator's score and any `lost_samples`.

    Example:
        >>> plan = mrdamper.Plan((mrdamper.Ramp(0, 2, seconds=0.5),))
        >>> mrdamper.sweep(board, "ramp.mrd", plan).lost_samples
        0
    """
    if not isinstance(plan, Plan):
        plan = read_plan(Path(plan), coil_of(board).maximum)
    run = LiveRun(board)
    with Sweep(run, plan) as steering, run:  # The run ends first, and so records why.
        run.start_recording(path, overwrite=overwrite, notes=notes, essential=True)
        run.start(steering=steering)
        summary = finish(run)
    found = (
        steering.warnings() if steering.is_complete else [ended_early("the coil was turned off.")]
    )
    return replace(summary, warnings=(*summary.warnings, *found))


def failure_of(run: LiveRun) -> Exception | None:
    """Why an ended run failed, if it did, with a word on what was kept."""
    samples = run.view.status().samples
    if isinstance(run.error, MrdamperError) and samples and not run.recording_error:
        return RunError(f"{run.error} {run.last_recording} keeps the {samples} samples so far.")
    if run.awaited_edge and not run.error:
        return RunError("The trigger never came, so nothing was recorded. Check its wire and edge.")
    if not (run.error or samples):
        return RunError("The run ended before its first sample, so nothing was recorded.")
    return run.error


def finish(run: LiveRun) -> RunSummary:
    while not run.wait(WAKE_S):
        pass
    if failure := failure_of(run):
        raise failure
    return run.summary()
