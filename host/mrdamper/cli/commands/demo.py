from contextlib import nullcontext
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options import rig as rig_flags
from mrdamper.cli.options.estimators import EstimatorFlags
from mrdamper.cli.options.flags import Range, flag
from mrdamper.cli.options.page import PageFlags
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.cli.options.rig import LimitFlags, OutputFlags, VirtualRigFlags
from mrdamper.cli.options.run_products import ProductFlags
from mrdamper.errors import InputError
from mrdamper.files import RECORDING, is_replaceable, numbered
from mrdamper.views.monitor.browser import has_browser

if TYPE_CHECKING:
    from mrdamper_hil.playback import Playback
    from mrdamper_hil.rig import Rig

_USUAL_SECONDS = 20.0
_RUNTIMES = {
    "micropython": "MicroPython's unix port",
    "cpython": "CPython",
    "pico": "an emulated Pico",
}


def command(
    *,
    seconds: Annotated[
        float | None, flag("How long to run: 20 s, or all of a replay.", "S", Range(0, inf, "s"))
    ] = None,
    out: Annotated[
        Path | None,
        flag("Where to record. By default demo.mrd, then demo-2.mrd and so on.", "RUN.mrd"),
        flags.Writes(RECORDING),
    ] = None,
    frame: Annotated[
        bool, flag("Have the board control a three-storey frame in an earthquake.")
    ] = False,
    limits: LimitFlags,
    products: ProductFlags,
    printing: OutputFlags,
    page: PageFlags,
    virtual: VirtualRigFlags,
    estimators: EstimatorFlags,
    reading: ReadFlags,
) -> None:
    """Run the real firmware on a simulated damper: +-0.25 mm at 12 Hz, from 0 to 10 V.

    It leaves a recording, and beside it a picture of the loops and the estimated parameters.
    With --system, the board follows any law in that file, and --seconds count from then.
    """
    from mrdamper.cli.console import watching
    from mrdamper.cli.console.shaking import Shaking
    from mrdamper_hil.rig import Rig

    if frame:
        from mrdamper.structures.system.description import THREE_STOREY

        if virtual.system or virtual.replay:
            raise InputError("--frame is a system of its own. Leave out --system and --replay.")
        virtual = replace(virtual, system=THREE_STOREY)
    settings = estimators.settings()
    out = out or _unused_name(products.overwrite)
    products.check(out, settings)
    source, title, duration_s, warnings = _experiment(virtual, reading, seconds)
    products = replace(
        products,
        plot=products.plot or _picture_beside(out, products),
        notes=[f"Virtual rig: {title}", *(products.notes or ())],
    )
    if settings.regressor == "physical" and settings.physical is None:
        trial = source.trial()
        output.tell(f"Tuning the physical regressor's constants on {trial.origin}.")
        settings = mrdamper.tune_physical(trial, settings)
    output.tell(f"Starting the virtual rig: {title}.")
    cut_supply = source.disconnect_supply if isinstance(source, Rig) else None
    # A fast board would run far ahead of the host that starts its control. The Pico is never fast.
    is_held_back = bool(virtual.system) and virtual.fast and virtual.runtime != "pico"
    is_unseen = virtual.fast and (page.no_browser or not has_browser())
    with (
        virtual.board(source) as machine,
        mrdamper.connect(
            machine.port,
            rate_hz=None if virtual.replay else reading.rate_hz,
            settings=settings,
            buffer_s=0.05 if is_held_back else 60,
        ) as board,
        mrdamper.LiveRun(board) as run,
    ):
        table = virtual.shake_table
        is_controlled = table and table.structure.law is not None and not virtual.supply
        control = limits.control_switch(run, table.structure if table and is_controlled else None)
        shaking = Shaking(run, table, duration_s, control, fast=is_held_back) if table else None
        shown = page.showing(run, title, cut_supply=cut_supply, control=control)
        with nullcontext() if is_unseen else shown:
            products.start_recording(run, out)
            run.start(None if control.law else duration_s, steering=shaking)
            runtime = _RUNTIMES[machine.runtime]
            watching.watch(run, printing, lambda: f"The firmware runs on {runtime}.", duration_s)
    products.conclude(
        run,
        out,
        printing,
        {"runtime": machine.runtime, **(shaking.as_dict() if shaking else {})},
        f"The firmware ran on {runtime}.",
        *(shaking.summary() if shaking else ()),
        title=title[0].upper() + title[1:],
        warnings=[*warnings, *machine.warnings, *(shaking.warnings() if shaking else ())],
    )


def _experiment(
    virtual: VirtualRigFlags, reading: ReadFlags, seconds: float | None
) -> "tuple[Rig | Playback, str, float | None, list[str]]":
    """What the board samples, its title, how long it lasts, and any warnings about it."""
    asked_s = rig_flags.check_seconds(_USUAL_SECONDS if seconds is None else seconds)
    if virtual.replay:
        playback, warnings = virtual.playback(virtual.replay, reading)
        duration_s = min(playback.seconds, seconds or playback.seconds)
        return playback, f"a replay of {virtual.replay.name}", duration_s, list(warnings)
    if replace(reading, rate_hz=None) != ReadFlags():
        raise InputError("The flags that say how to read a file need --replay FILE.")
    bench = virtual.bench()
    if virtual.system:
        return virtual.rig(bench), bench.title, asked_s, []
    coil = bench.coil
    rig = virtual.rig(bench, f"ramp 0 {coil.maximum} {asked_s or _USUAL_SECONDS}")
    motion = virtual.motion or f"{bench.amplitude_mm:g} mm at {bench.frequency_hz:g} Hz"
    drive = f"supply {virtual.supply}" if virtual.supply else f"0 to {coil.maximum:g} {coil.unit}"
    return rig, f"{bench.title}, {motion}, {drive}", asked_s, []


def _unused_name(overwrite: bool) -> Path:
    return next(
        path
        for path in numbered(Path("demo.mrd"))
        if overwrite or not (path.exists() or path.with_suffix(".png").exists())
    )


def _picture_beside(out: Path, products: ProductFlags) -> Path:
    """Nobody named it, so it replaces only the picture of a recording that is itself replaced."""
    return next(
        path
        for path in numbered(out.with_name(f"{out.name.removesuffix('.mrd')}.png"))
        if path != products.save_model
        and (not path.exists() or (out.exists() and is_replaceable(path)))
    )
