from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Annotated, Any

import typer

import mrdamper
from mrdamper.cli.options import flags
from mrdamper.cli.options import rig as rig_flags
from mrdamper.cli.options.estimators import EstimatorFlags
from mrdamper.cli.options.flags import Range, flag
from mrdamper.cli.options.parsing import parse_levels
from mrdamper.cli.options.rig import OutputFlags
from mrdamper.cli.options.run_products import ProductFlags
from mrdamper.errors import InputError
from mrdamper.tables import Table

_option = partial(flag, panel="The sweep")


def command(
    what: Annotated[
        str, typer.Argument(metavar="[ramp|steps|random|levels|PLAN.toml]", show_default=False)
    ] = "ramp",
    *,
    port: flags.Port = None,
    out: rig_flags.Recording,
    low: Annotated[
        float | None,
        _option("The lowest drive or a ramp's start, in V or A; usually 0.", "X", Range(0, 1000)),
    ] = None,
    high: Annotated[
        float | None,
        _option(
            "The highest drive or a ramp's end; usually the coil's maximum.", "X", Range(0, 1000)
        ),
    ] = None,
    seconds: Annotated[
        float | None, _option("How long ramp or random lasts; usually 20.", "S", Range(0, inf, "s"))
    ] = None,
    levels: Annotated[
        str | None, _option("The drives to hold: 0,2,4V. Usually six, up to the maximum.", "LIST")
    ] = None,
    settle: Annotated[
        float | None, _option("How long each level settles; usually 1.", "S", Range(0, 86400, "s"))
    ] = None,
    cycles: Annotated[
        int | None,
        _option("Whole cycles to hold each level for; usually 10.", "N", Range(1, 10**6)),
    ] = None,
    hold: Annotated[
        float | None, _option("How long each step or level is held.", "S", Range(0.001, 86400, "s"))
    ] = None,
    count: Annotated[
        int | None, _option("How many steps up; usually 5.", "N", Range(1, 10**5))
    ] = None,
    seed: Annotated[
        int | None, _option("The same seed gives the same random drive.", "N", Range(0, 2**128))
    ] = None,
    force_limit: flags.ForceLimit = None,
    rate_hz: rig_flags.Rate = None,
    products: ProductFlags,
    printing: OutputFlags,
    estimators: EstimatorFlags,
) -> None:
    """Drive the coil through a programme, and record. With no argument, a ramp to its maximum.

    Start the actuator first. Nothing here stops it: a trip turns off only the coil.
    `sweep auto` and `sweep endurance` have flags, and a --help, of their own.
    """
    from mrdamper.board.runs.programme import coil_of
    from mrdamper.board.runs.sweeper import Sweep
    from mrdamper.cli.console import watching

    ends = ("start", "end") if what == "ramp" else ("low", "high")
    given = dict(zip(ends, (low, high), strict=True)) | {
        "seconds": seconds,
        "levels": levels,
        "settle_s": settle,
        "cycles": cycles,
        "hold_s": hold,
        "count": count,
        "seed": seed,
    }
    settings = estimators.settings()
    _plan(what, given, maximum=1.0)  # Mistakes show before the board is touched.
    products.check(out, settings)
    with (
        mrdamper.connect(port, rate_hz=rate_hz, settings=settings) as board,
        mrdamper.LiveRun(board) as run,
    ):
        coil = coil_of(board)
        plan = _plan(what, given, coil.maximum)
        plan = plan if force_limit is None else replace(plan, force_limit_n=force_limit)
        sweep = Sweep(run, plan)
        products.start_recording(run, out)
        run.start(steering=sweep)
        watching.watch(run, printing, lambda: f"Sweep: {sweep.stage}.")
    products.conclude(
        run,
        out,
        printing,
        {"complete": sweep.is_complete, "levels": sweep.held},
        _levels_table(sweep.held, coil.unit, board.rate_hz),
        title=out.name,
        warnings=sweep.warnings(),
    )


def _levels_table(levels: "list[mrdamper.LevelHeld]", unit: str, rate_hz: float) -> Table:
    rows = [
        (f"{held.level:g}", held.sample / rate_hz, held.end_sample / rate_hz, held.cycles)
        for held in levels
    ]
    return Table("", (f"level, {unit}", "settled from, s", "to, s", "cycles"), rows)


def _plan(what: str, flagged: dict[str, Any], maximum: float) -> "mrdamper.Plan":
    from mrdamper.board.runs.sweep_plan import KINDS, make_stage, read_plan

    given = {key: value for key, value in flagged.items() if value is not None}
    if what in ("auto", "endurance"):
        raise InputError(f"Write `mrdamper sweep {what}` first, and then its flags.")
    if what not in KINDS:
        plan = read_plan(Path(what), maximum)
        if given:
            raise InputError(f"{what} sets its own levels and times. Leave out those flags.")
        return plan
    unit = None
    if "levels" in given:
        given["levels"], unit = parse_levels(given["levels"])
    return mrdamper.Plan((make_stage(what, given, maximum),), unit)
