from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mrdamper.cli import flags, output, rig_flags
from mrdamper.cli.estimator_flags import EstimatorFlags
from mrdamper.cli.read_flags import ReadFlags
from mrdamper.cli.rig_flags import OutputFlags, VirtualRigFlags
from mrdamper.errors import InputError

if TYPE_CHECKING:
    from mrdamper_hil.virtual.interfaces import Source

_USUAL_SECONDS = 20.0


def command(
    *,
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="How long: 20, or all of a replayed record.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="RUN.mrd", help="Where to record: demo.mrd, demo-2.mrd and so on."),
    ] = None,
    overwrite: flags.Overwrite = False,
    plot: flags.Plot = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Do not open the live page.")
    ] = False,
    printing: OutputFlags,
    virtual: VirtualRigFlags,
    estimators: EstimatorFlags,
    reading: ReadFlags,
) -> None:
    """Run the real firmware on a simulated damper: +-0.25 mm at 12 Hz, from 0 to 10 V.

    It leaves a recording, and beside it a picture of the loops and the estimated parameters.
    """
    from mrdamper.cli import watching
    from mrdamper.device.connection import connect
    from mrdamper.device.live_run import LiveRun
    from mrdamper.plots.run import run_figure
    from mrdamper.plots.style import save_figure
    from mrdamper.recordings.recorder import check_new_recording
    from mrdamper.recordings.recording import open_recording

    settings = estimators.settings()
    out = out or _unused_name(overwrite)
    check_new_recording(out, overwrite)
    picture = plot or out.with_name(out.name.removesuffix(".mrd") + ".png")
    if picture.resolve() == out.resolve():
        raise InputError("--plot and --out name the same file. Give each its own.")
    source, title, duration_s, warnings = _experiment(virtual, reading, seconds)
    rate_hz = None if virtual.replay else reading.rate_hz

    output.tell(f"Starting the virtual rig: {title}.")
    with (
        virtual.board(source) as machine,
        connect(machine.port, rate_hz=rate_hz, settings=settings) as board,
        LiveRun(board) as run,
    ):
        run.start_recording(out, overwrite=overwrite, essential=True)
        run.note(f"Virtual rig: {title}")
        run.start(duration_s)
        activity = f"The firmware runs on {machine.runtime}. Ctrl-C stops."
        warnings += [*machine.warnings, *watching.watch(run, printing, lambda: activity)]
    watching.raise_failure(run, out)
    save_figure(run_figure(list(open_recording(out).blocks()), title), picture)
    watching.report(
        run,
        printing,
        {"runtime": machine.runtime, "recording": out, "picture": picture},
        f"The firmware ran on {machine.runtime}. Recorded to {out}, and drawn in {picture}",
        f"Next: mrdamper fit {out} --model auto",
        warnings=warnings,
    )


def _experiment(
    virtual: VirtualRigFlags, reading: ReadFlags, seconds: float | None
) -> "tuple[Source, str, float | None, list[str]]":
    """What the board samples, its title, how long it lasts, and any warnings about it."""
    asked_s = rig_flags.check_seconds(_USUAL_SECONDS if seconds is None else seconds)
    if virtual.replay:
        playback, warnings = virtual.playback(virtual.replay, reading)
        duration_s = min(playback.seconds, seconds or playback.seconds)
        return playback, f"a replay of {virtual.replay.name}", duration_s, list(warnings)
    bench = virtual.bench()
    rig = virtual.rig(bench, f"ramp 0 {bench.coil.maximum} {asked_s or _USUAL_SECONDS}")
    motion = virtual.motion or f"{bench.amplitude_mm:g} mm at {bench.frequency_hz:g} Hz"
    drive = f"supply {virtual.supply}" if virtual.supply else f"0 to {bench.coil.maximum:g} V"
    return rig, f"{bench.title}, {motion}, {drive}", asked_s, []


def _unused_name(overwrite: bool) -> Path:
    paths = (Path("demo.mrd" if number == 1 else f"demo-{number}.mrd") for number in count(1))
    return next(
        path
        for path in paths
        if overwrite or not (path.exists() or path.with_suffix(".png").exists())
    )
