from math import inf
from typing import Annotated, Literal

import mrdamper
from mrdamper.cli.options import flags
from mrdamper.cli.options import rig as rig_flags
from mrdamper.cli.options.estimators import EstimatorFlags
from mrdamper.cli.options.flags import Range, flag
from mrdamper.cli.options.rig import OutputFlags
from mrdamper.cli.options.run_products import ProductFlags


def command(
    *,
    port: flags.Port = None,
    seconds: Annotated[
        float, flag("How long to record. With inf, until Ctrl-C.", "S", Range(0, inf, "s"))
    ],
    out: rig_flags.Recording,
    rate_hz: rig_flags.Rate = None,
    drive_level: Annotated[
        str | None, flag("The coil's drive, if the board cannot see it: 0.5A.", "LEVEL")
    ] = None,
    trigger: Annotated[
        Literal["rising", "falling", "either"] | None,
        flag("Wait for this edge of the trigger input, and start there."),
    ] = None,
    products: ProductFlags,
    printing: OutputFlags,
    estimators: EstimatorFlags,
) -> None:
    """Record from a board, and score its estimators. Ctrl-C ends the run early and keeps it."""
    from mrdamper.cli.console import output, watching

    duration_s, settings = rig_flags.check_seconds(seconds), estimators.settings()
    products.check(out, settings)
    with (
        mrdamper.connect(port, rate_hz=rate_hz, settings=settings) as board,
        mrdamper.LiveRun(board) as run,
    ):
        products.start_recording(run, out, drive_level)
        run.start(duration_s, trigger=trigger)
        waiting = "Waiting for the trigger."
        if trigger:
            output.tell(waiting)
        watching.watch(
            run,
            printing,
            lambda: waiting if run.awaited_edge else f"Recording to {out}.",
            duration_s,
        )
    products.conclude(run, out, printing, {}, title=out.name)
