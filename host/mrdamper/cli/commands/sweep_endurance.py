from dataclasses import replace
from datetime import timedelta
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import mrdamper
from mrdamper.cli.options import flags
from mrdamper.cli.options import rig as rig_flags
from mrdamper.cli.options.estimators import EstimatorFlags
from mrdamper.cli.options.flags import Range, flag
from mrdamper.cli.options.parsing import parse_levels
from mrdamper.cli.options.rig import OutputFlags
from mrdamper.cli.options.run_products import ProductFlags
from mrdamper.errors import InputError, MrdamperError
from mrdamper.tables import values_of

if TYPE_CHECKING:
    from mrdamper.procedures.endurance import EnduranceTest


def command(
    *,
    port: flags.Port = None,
    cycles: Annotated[
        int, flag("How many cycles in all, with any before --resume.", "N", Range(1, 10**9))
    ],
    levels: Annotated[str, flag("The one drive to hold, such as 1.5A.", "DRIVE")],
    out: Annotated[Path, flag("Where to record.", "RUN.mrd"), flags.Writes(None)],
    stop_at_loss: Annotated[
        float | None,
        flag(
            "Trip the board, and exit with 1, once the damper has lost this much force.",
            "PERCENT",
            Range(1, 100, "%"),
        ),
    ] = None,
    resume: Annotated[bool, flag("Go on with the test that is in --out.")] = False,
    force_limit: flags.ForceLimit = None,
    rate_hz: rig_flags.Rate = None,
    products: ProductFlags,
    printing: OutputFlags,
    estimators: EstimatorFlags,
) -> None:
    """Hold one drive for many cycles, and follow the damper's strength.

    It keeps each cycle's measures, and excerpts of the samples. Only a trip output can stop the
    actuator.
    """
    from mrdamper.analysis.endurance.result import EndurancePlan
    from mrdamper.board.runs.programme import coil_of
    from mrdamper.cli.console import watching
    from mrdamper.procedures.endurance import EnduranceTest, earlier_part

    (drive, *others), unit = parse_levels(levels)
    if others:
        raise InputError("An endurance test holds one drive. Give --levels one, such as 1.5A.")
    settings = estimators.settings()
    earlier = earlier_part(out, resume, products.overwrite)
    replace(products, overwrite=True).check(out, settings)  # What is at `out` has been judged.
    rate_hz = rate_hz or (earlier.rate_hz if earlier else None)
    with (
        mrdamper.connect(port, rate_hz=rate_hz, settings=settings) as board,
        mrdamper.LiveRun(board) as run,
    ):
        plan = EndurancePlan(cycles, drive, unit or coil_of(board).unit, stop_at_loss)
        test = EnduranceTest(
            run,
            out,
            plan,
            earlier,
            overwrite=products.overwrite,
            notes=products.notes or (),
            force_limit_n=force_limit,
        )
        del earlier  # It holds every cycle so far.
        run.start(steering=test)
        watching.watch(run, printing, lambda: _progress(test), progress=lambda: _status(test))
    found = test.result()
    try:
        products.conclude(
            run,
            out,
            printing,
            {**values_of(found), "levels": _levels(found, board.rate_hz)},
            found.table(),
            f"Endurance: {found.summary()}.",
            title=out.name,
            warnings=found.warnings,
            draw=found.plot if found.cycles else None,
            hint=f"report {out} --out sheet.html",
        )
    except MrdamperError as error:
        test.explain(error)
        raise


def _progress(test: "EnduranceTest") -> str:
    if isnan(test.seconds_left):
        return "Endurance: waiting for a steady motion."
    found, left = test.result(), timedelta(seconds=round(test.seconds_left))
    return " ".join([f"Endurance: {found.summary()}; {left} left.", *found.warnings[-1:]])


def _status(test: "EnduranceTest") -> dict[str, Any]:
    return {**values_of(test.result()), "seconds_left": test.seconds_left}


def _levels(found: "mrdamper.Endurance", rate_hz: float) -> list[object]:
    """As `sweep` lists them."""
    if not (found.first and found.last):
        return []
    start_s = found.first.time_s - (found.first.cycle - 1) / found.first.frequency_hz
    end_s = found.last.time_s + 1 / found.last.frequency_hz
    span = round(start_s * rate_hz), round(end_s * rate_hz)
    return [mrdamper.LevelHeld(*span, found.plan.drive, found.cycles)]
