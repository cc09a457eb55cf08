import time
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Annotated

import typer

import mrdamper
from mrdamper.analysis.bayes.saved import load_damper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options import rig as rig_flags
from mrdamper.cli.options.estimators import EstimatorFlags
from mrdamper.cli.options.flags import Range, flag
from mrdamper.cli.options.page import PageFlags
from mrdamper.cli.options.rig import LimitFlags, OutputFlags
from mrdamper.errors import InputError
from mrdamper.files import RECORDING, replace_nothing


def command(
    recording: Annotated[
        Path | None,
        typer.Argument(metavar="[RUN.mrd]", help="A recording to replay, with no board."),
    ] = None,
    *,
    port: flags.Port = None,
    seconds: Annotated[
        float | None, flag("How long to run.", "S", Range(0, inf, "s"), show_default="until Ctrl-C")
    ] = None,
    out: Annotated[
        Path | None, flag("Record from the start.", "RUN.mrd"), flags.Writes(RECORDING)
    ] = None,
    overwrite: flags.Overwrite = False,
    rate_hz: rig_flags.Rate = None,
    fast: Annotated[bool, flag("With --json-lines, replay as fast as they are read.")] = False,
    model: Annotated[
        Path | None, flag("The damper's model, so that Start control needs no sweep.", "MODEL.json")
    ] = None,
    system: Annotated[
        Path | None, flag("The page's Start control follows this file's law.", "SYSTEM.toml")
    ] = None,
    limits: LimitFlags,
    printing: OutputFlags,
    page: PageFlags,
    estimators: EstimatorFlags,
) -> None:
    """Watch and steer a board from a page in the browser, or replay a recording.

    The terminal shows a summary too. With --json-lines, no browser is opened.
    """
    from mrdamper.board.stream.recorder import check_new_recording
    from mrdamper.cli.console import watching

    duration_s = None if seconds is None else rig_flags.check_seconds(seconds)
    if recording:
        if port or out or rate_hz is not None or estimators != EstimatorFlags():
            raise InputError(
                "A replay shows a run as it was. Leave out --port, --out, --rate and the "
                "estimators' flags; `mrdamper identify` runs the estimators again."
            )
        if model or system or limits != LimitFlags():
            raise InputError("A replay controls nothing. Leave out --model, --system and limits.")
        _replay(recording, duration_s or inf, fast, printing, page)
        return
    if fast:
        raise InputError("--fast is for a replay. Give a recording, or leave it out.")
    settings = estimators.settings()
    if out:
        check_new_recording(out, overwrite)
    damper, structure = load_damper(model)[0] if model else None, None
    if damper:
        from mrdamper.board.force_control.commissioning import check_model

        check_model(damper)
    if system:
        structure = mrdamper.load_structure(system)
    page = replace(page, no_browser=page.no_browser or printing.json_lines)
    with (
        mrdamper.connect(port, rate_hz=rate_hz, settings=settings) as board,
        mrdamper.LiveRun(board) as run,
        page.showing(run, wait=False, control=limits.control_switch(run, structure, damper)),
    ):
        if out:
            run.start_recording(out, overwrite=overwrite, essential=True)
        run.start(duration_s)
        watching.watch(
            run,
            printing,
            lambda: f"Recording to {run.recording}." if run.recording else "Not recording.",
            duration_s,
        )
    failure = run.error or run.recording_error
    if run.view.status().samples:
        if failure:
            replace_nothing()
            out = out and run.last_recording
        more = {"recording": out, "error": failure and str(failure)}
        watching.report(run.summary(), printing, more)
    if failure:
        raise failure


def _replay(
    path: Path, duration_s: float, fast: bool, printing: OutputFlags, page: PageFlags
) -> None:
    """Programs get the stream or its result. People get the page and the summary."""
    from mrdamper.board.runs.player import Player
    from mrdamper.cli.console import watching

    if path.suffix.lower() in (".csv", ".txt", ".mat", ".xlsx", ".lvm", ".tdms"):
        raise InputError(f"{path} is no recording. To watch it, run: mrdamper demo --replay {path}")
    player = Player(path)
    if printing.as_json or printing.json_lines:
        warnings = watching.play(player, printing, duration_s, fast or printing.as_json)
        watching.report(player.summary(), printing, {"recording": path}, warnings=warnings)
        return
    with page.showing(player, wait=False), watching.stop_requests() as stop_asked:
        watching.report(player.summary(), printing, {"recording": path})
        output.tell("Ctrl-C stops.")
        watching.sleep_until(time.monotonic() + duration_s, stop_asked)
