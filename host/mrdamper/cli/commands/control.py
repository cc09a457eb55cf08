from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Annotated

import typer

import mrdamper
from mrdamper.cli.options import flags
from mrdamper.cli.options import rig as rig_flags
from mrdamper.cli.options.estimators import EstimatorFlags
from mrdamper.cli.options.flags import Range, flag
from mrdamper.cli.options.law import LawFlags
from mrdamper.cli.options.rig import LimitFlags, OutputFlags
from mrdamper.cli.options.run_products import ProductFlags
from mrdamper.errors import InputError
from mrdamper.estimators.settings import RegressorName

_INTERRUPTED = 130


@dataclass(frozen=True)
class _PhysicalEstimatorFlags(EstimatorFlags):
    regressor: Annotated[
        RegressorName, flag("The terms that the estimators learn.", panel="Estimators")
    ] = "physical"


def command(
    *,
    asked: LawFlags,
    model: Annotated[
        Path | None, flag("The damper's model. With one, no sweep comes first.", "MODEL.json")
    ] = None,
    port: flags.Port = None,
    seconds: Annotated[
        float,
        flag("How long to control. With inf, until Ctrl-C.", "S", Range(0, inf, "s")),
    ],
    out: rig_flags.Recording,
    limits: LimitFlags,
    products: ProductFlags,
    printing: OutputFlags,
    estimators: _PhysicalEstimatorFlags,
) -> None:
    """Make the damper follow a law, with the loop closed on the board, and record.

    Without a model, the damper is first identified by a sweep of the coil, so start the actuator
    first. Nothing here stops it: a trip turns off only the coil.
    """
    from mrdamper.analysis.bayes.saved import load_damper
    from mrdamper.board.force_control.commissioning import check_model
    from mrdamper.board.runs.programme import coil_of
    from mrdamper.cli.console import output, watching

    duration_s, settings = rig_flags.check_seconds(seconds), estimators.settings()
    law, designed = asked.chosen()
    damper = load_damper(model)[0] if model else designed.damper.model if designed else None
    if damper:
        check_model(damper)
        if products.save_model:
            raise InputError(
                "Nothing is learnt under control, and with a model there is no sweep to learn "
                "from. Leave out --save-model, or the model."
            )
    products.check(out, settings)
    rate_hz = law.rate_hz if designed else asked.rate
    with (
        mrdamper.connect(port, rate_hz=rate_hz, settings=settings) as board,
        mrdamper.LiveRun(board) as run,
    ):
        coil, max_drive = coil_of(board), limits.max_drive
        if designed:
            max_drive = designed.max_drive(coil, max_drive)
        board.tighten_force_limit(limits.force_limit)
        motion = designed.motion if designed else None
        session = mrdamper.ControlSession(
            run, law, damper, duration_s, limits.max_power, max_drive=max_drive, motion=motion
        )
        products.start_recording(run, out)
        output.tell(
            f"The tracker comes from the model in {model or asked.system}."
            if damper
            else "No model was given, so the damper is identified first, with a short sweep of the "
            f"coil up to {session.max_drive:g} {coil.unit}."
        )
        run.start(steering=session)
        watching.watch(
            run,
            printing,
            lambda: session.summary() if session.is_controlling else f"Control: {session.stage}.",
            duration_s,
        )
    if isinstance(run.error, InputError):
        raise InputError(run.error, f" {run.last_recording} keeps what was measured.")
    products.conclude(
        run,
        out,
        printing,
        session.as_dict(),
        session.summary(),
        title=out.name,
        warnings=session.warnings,
        was_given_up=session.first_sample is None,
    )
    if session.first_sample is None:
        raise typer.Exit(_INTERRUPTED)
