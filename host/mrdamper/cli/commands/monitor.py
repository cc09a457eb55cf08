import math
import time
from contextlib import nullcontext
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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

if TYPE_CHECKING:
    from mrdamper.board.runs.live_run import LiveRun
    from mrdamper.views.monitor.control import ControlSwitch


def command(
    recording: Annotated[
        Path | None, typer.Argument(metavar="[RUN.mrd]", help="Replay this, with no board.")
    ] = None,
    *,
    port: flags.Port = None,
    seconds: Annotated[
        float | None, flag("How long.", "S", Range(0, inf, "s"), show_default="until Ctrl-C")
    ] = None,
    out: Annotated[
        Path | None, flag("Record from the start.", "RUN.mrd"), flags.Writes(RECORDING)
    ] = None,
    overwrite: flags.Overwrite = False,
    rate_hz: rig_flags.Rate = None,
    fast: Annotated[
        bool, flag("Replay --json-lines as fast as they are read.", name="--fast")
    ] = False,
    model: Annotated[
        Path | None, flag("For Start control, in place of its sweep.", "MODEL.json")
    ] = None,
    system: Annotated[
        Path | None, flag("Start control follows this file's law.", "SYSTEM.toml")
    ] = None,
    limits: LimitFlags,
    printing: OutputFlags,
    page: PageFlags,
    estimators: EstimatorFlags,
) -> None:
    """Watch and steer a board from a page in the browser, or replay a recording.

    The terminal shows a summary too. With --json-lines, no browser is opened.
    """
    from mrdamper.board.device.connection import connect
    from mrdamper.board.runs.live_run import LiveRun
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
        _replay(recording, duration_s, fast, printing, page)
        return
    if fast:
        raise InputError("--fast is for a replay. Give a recording, or leave it out.")
    settings = estimators.settings()
    if out:
        check_new_recording(out, overwrite)
    page = replace(page, no_browser=page.no_browser or printing.json_lines)
    with (
        connect(port, rate_hz=rate_hz, settings=settings) as board,
        LiveRun(board) as run,
        page.showing(run, wait=False, control=_control(run, model, system, limits)),
    ):
        if out:
            run.start_recording(out, overwrite=overwrite, essential=True)
        run.start(duration_s)
        warnings = watching.watch(
            run, printing, lambda: _activity(run), until_stopped=not duration_s
        )
    failure = run.error or run.recording_error
    if run.view.status().samples:
        if failure:
            replace_nothing()
            out = out and run.last_recording
        more = {
            "recording": out,
            "error": failure and str(failure),
        }
        watching.report(run, printing, more, warnings=warnings)
    if failure:
        raise failure


def _control(
    run: "LiveRun", model: Path | None, system: Path | None, flagged: LimitFlags
) -> "ControlSwitch":
    from mrdamper.views.monitor.control import ControlSwitch

    limits = flagged.for_page(run.board)
    if damper := load_damper(model)[0] if model else None:
        from mrdamper.board.force_control.commissioning import check_model

        check_model(damper)
    if system is None:
        return ControlSwitch(run, damper, limits=limits)
    from mrdamper.structures.system.description import load_structure

    return ControlSwitch.for_system(run, load_structure(system), damper, limits)


def _activity(run: "LiveRun") -> str:
    return f"Recording to {run.recording}. Ctrl-C stops." if run.recording else "Ctrl-C stops."


def _replay(
    path: Path, duration_s: float | None, fast: bool, printing: OutputFlags, page: PageFlags
) -> None:
    """Programs get the stream or its result. People get the page and the summary."""
    from mrdamper.cli.console import watching
    from mrdamper.views.monitor.rerun import Rerun

    if path.suffix.lower() in (".csv", ".txt", ".mat", ".xlsx", ".lvm", ".tdms"):
        raise InputError(f"{path} is no recording. To watch it, run: mrdamper demo --replay {path}")
    has_page = not (printing.as_json or printing.json_lines)
    run = Rerun(path, None if has_page else duration_s, fast=fast or not printing.json_lines)
    with page.showing(path, wait=False) if has_page else nullcontext():
        warnings = watching.watch(run, printing, lambda: f"Reading {path}.")
        watching.report(run, printing, {"recording": path}, warnings=warnings)
        if has_page and not run.was_stopped:
            deadline_s = time.monotonic() + (duration_s or math.inf)
            with watching.stop_requests() as stop_asked:
                output.tell("Ctrl-C stops.")
                while not stop_asked.is_set() and time.monotonic() < deadline_s:
                    time.sleep(0.1)
