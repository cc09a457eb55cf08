from dataclasses import dataclass
from functools import partial
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mrdamper.cli.options import flags
from mrdamper.cli.options import rig as rig_flags
from mrdamper.cli.options.estimators import EstimatorFlags
from mrdamper.cli.options.flags import FORCE, Range, flag
from mrdamper.cli.options.rig import LimitFlags, OutputFlags
from mrdamper.cli.options.run_products import ProductFlags
from mrdamper.errors import InputError
from mrdamper.estimators.settings import RegressorName

if TYPE_CHECKING:
    from mrdamper.control.law import Law
    from mrdamper.structures.simulation.for_board import BoardLaw

_INTERRUPTED = 130


_law = partial(flag, panel="The law")


@dataclass(frozen=True)
class _PhysicalEstimatorFlags(EstimatorFlags):
    regressor: Annotated[
        RegressorName, flag("Physical terms, or the paper's.", panel="Estimators")
    ] = "physical"


def command(
    *,
    damping: Annotated[
        float | None,
        _law("A dashpot: this times the velocity.", "N_S_MM", Range(-1e6, 1e6, "N s/mm")),
    ] = None,
    stiffness: Annotated[
        float | None,
        _law(
            "A spring about the displacement's zero. It may be negative.",
            "N_MM",
            Range(-1e7, 1e7, "N/mm"),
        ),
    ] = None,
    friction: Annotated[float | None, _law("This times tanh(velocity / v0).", "N", FORCE)] = None,
    friction_velocity: Annotated[
        float | None, _law("That v0: 10.", "MM_S", Range(0.001, 1e5, "mm/s"))
    ] = None,
    least_drive: Annotated[
        float | None,
        _law("The drive never falls below this. Alone, it is held.", "V_OR_A", Range(0, 1000)),
    ] = None,
    system: Annotated[
        Path | None, _law("The law of this system file, and its damper's model.", "SYSTEM.toml")
    ] = None,
    model: Annotated[
        Path | None, flag("The damper's model, in place of the sweep.", "MODEL.json")
    ] = None,
    port: flags.Port = None,
    rate: Annotated[
        float | None, flag("Samples a second; usually 500.", "HZ", Range(200, 1000, "Hz"))
    ] = None,
    seconds: Annotated[
        float,
        flag("How long, once control starts. With inf, until Ctrl-C.", "S", Range(0, inf, "s")),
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
    from mrdamper.board.device.connection import connect
    from mrdamper.board.force_control.commissioning import check_model
    from mrdamper.board.force_control.control_session import ControlSession
    from mrdamper.board.runs.live_run import LiveRun
    from mrdamper.board.runs.programme import coil_of
    from mrdamper.cli.console import output, watching

    terms = {
        "damping_n_s_mm": damping,
        "stiffness_n_mm": stiffness,
        "friction_n": friction,
        "friction_velocity_mm_s": friction_velocity,
        "least_drive": least_drive,
    }
    duration_s, settings = rig_flags.check_seconds(seconds), estimators.settings()
    law, designed = _chosen_law({k: v for k, v in terms.items() if v is not None}, system, rate)
    damper = load_damper(model)[0] if model else designed.damper.model if designed else None
    if damper:
        check_model(damper)
        if products.save_model:
            raise InputError(
                "Nothing is learnt under control, and with a model there is no sweep to learn "
                "from. Leave out --save-model, or the model."
            )
    products.check(out, settings)
    rate_hz = law.rate_hz if designed else rate
    with connect(port, rate_hz=rate_hz, settings=settings) as board, LiveRun(board) as run:
        coil, max_drive = coil_of(board), limits.max_drive
        if designed:
            max_drive = designed.max_drive(coil, max_drive)
        board.tighten_force_limit(limits.force_limit)
        motion = designed.motion if designed else None
        session = ControlSession(
            run, law, damper, duration_s, limits.max_power, max_drive=max_drive, motion=motion
        )
        products.start_recording(run, out)
        output.tell(
            f"The tracker comes from the model in {model or system}."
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


def _chosen_law(
    terms: dict[str, Any], system: Path | None, rate_hz: float | None
) -> "tuple[Law, BoardLaw | None]":
    from mrdamper.control.law import Law

    if system is None:
        if not terms.keys() - {"friction_velocity_mm_s"}:
            raise InputError(
                "Give a law: --damping, --stiffness or --friction, in N, mm and s; "
                "--least-drive; or --system."
            )
        return Law(**terms), None
    from mrdamper.structures.simulation.for_board import board_law
    from mrdamper.structures.system.description import load_structure

    if terms:
        raise InputError(f"{system} has its own law. Leave out --system, or the law's other flags.")
    designed = board_law(load_structure(system), rate_hz)
    return designed.law, designed
