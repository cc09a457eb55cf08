from typing import Annotated

import typer

from mrdamper.cli import flags, rig_flags
from mrdamper.cli.estimator_flags import EstimatorFlags
from mrdamper.cli.rig_flags import OutputFlags
from mrdamper.errors import InputError


def command(
    *,
    port: flags.Port = None,
    seconds: Annotated[float, typer.Option(metavar="S", help="How long. With inf, until Ctrl-C.")],
    out: rig_flags.Recording,
    overwrite: flags.Overwrite = False,
    rate_hz: rig_flags.Rate = None,
    drive_level: Annotated[
        str | None,
        typer.Option(metavar="LEVEL", help="The coil's drive, if the board cannot see it: 0.5A."),
    ] = None,
    notes: rig_flags.Notes = None,
    printing: OutputFlags,
    estimators: EstimatorFlags,
) -> None:
    """Record from a board, and score its estimators. Ctrl-C ends the run early and keeps it."""
    from mrdamper.cli import watching
    from mrdamper.device.connection import connect
    from mrdamper.device.live_run import LiveRun
    from mrdamper.recordings.recorder import check_new_recording

    duration_s, settings = rig_flags.check_seconds(seconds), estimators.settings()
    about = {} if drive_level is None else {"drive_level": _one_level(drive_level)}
    check_new_recording(out, overwrite)
    with connect(port, rate_hz=rate_hz, settings=settings) as board, LiveRun(board) as run:
        run.start_recording(out, overwrite=overwrite, about=about, essential=True)
        for text in notes or ():
            run.note(text)
        run.start(duration_s)
        warnings = watching.watch(run, printing, lambda: f"Recording to {out}. Ctrl-C stops.")
    watching.raise_failure(run, out)
    watching.report(run, printing, {"recording": out}, f"Recorded to {out}", warnings=warnings)


def _one_level(text: str) -> tuple[float, str]:
    from mrdamper.records.units import parse_drive_levels

    levels, unit = parse_drive_levels(text)
    if len(levels) > 1:
        raise InputError("A run has one --drive-level. For several, use `mrdamper sweep levels`.")
    return levels[0], unit
