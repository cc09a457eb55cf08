from dataclasses import dataclass
from functools import partial
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.estimators import EstimatorFlags
from mrdamper.cli.options.flags import RATE, Range, flag
from mrdamper.cli.options.rig import OutputFlags
from mrdamper.cli.options.run_products import Modelled, ProductFlags
from mrdamper.errors import InputError
from mrdamper.file_kinds import MODEL, MOTION
from mrdamper.files import RECORDING
from mrdamper.tables import Table, by_heading

if TYPE_CHECKING:
    from mrdamper.procedures.auto_sweep import AutoSweep

_NO_VERDICT: dict[str, object] = {"enough": False, "expected_error_percent": None, "judgements": []}
_of_motion = partial(flag, panel="The motion for the test machine")


@dataclass(frozen=True)
class _Products(ProductFlags):
    save_model: Annotated[
        Path | None,
        flag("Save the model, with the error to expect.", "MODEL.json"),
        flags.Writes(MODEL),
    ] = None


@dataclass(frozen=True)
class _MotionFlags:
    write_motion: Annotated[
        Path | None,
        _of_motion("Only write the motion to run. No board is needed.", "FILE.csv"),
        flags.Writes(MOTION),
    ] = None
    stroke: Annotated[
        float | None,
        _of_motion(
            "The largest displacement, to either side of the middle.", "MM", Range(0, 1e4, "mm")
        ),
    ] = None
    speed: Annotated[
        float | None, _of_motion("The highest speed.", "MM_S", Range(0, 1e5, "mm/s"))
    ] = None
    damper: Annotated[
        Path | None, _of_motion("A model to use in place of the damper in --system.", "MODEL")
    ] = None


def command(
    *,
    port: flags.Port = None,
    out: Annotated[
        Path | None, flag("Where to record.", "RUN.mrd"), flags.Writes(RECORDING)
    ] = None,
    system: Annotated[
        Path | None,
        flag("The motion must cover what this structure asks of its damper.", "SYSTEM.toml"),
    ] = None,
    seconds: Annotated[
        float | None,
        flag(
            "The longest that the test may last; usually 120. With --write-motion, the motion's "
            "length; usually 60.",
            "S",
            Range(0, inf, "s"),
        ),
    ] = None,
    high: Annotated[
        float | None,
        flag("The highest drive, in V or A; usually the coil's maximum.", "X", Range(0, 1000)),
    ] = None,
    force_limit: flags.ForceLimit = None,
    seed: flags.Seed = 0,
    rate_hz: Annotated[
        float | None,
        flag("Samples a second; usually 500, or 1000 with --write-motion.", "HZ", RATE),
    ] = None,
    motion: _MotionFlags,
    products: _Products,
    printing: OutputFlags,
    estimators: EstimatorFlags,
) -> None:
    """Drive the coil and fit a model, until the model is good enough.

    Run a random motion meanwhile: --write-motion makes one for the test machine. Nothing here stops
    the actuator: a trip turns off only the coil.
    """
    if motion.write_motion:
        if out or products.save_model or products.plot:
            raise InputError(
                "--write-motion runs no test. Load its file into the test machine first, and then "
                "run this again with --out in its place."
            )
        _write_motion(motion.write_motion, motion, system, seconds, rate_hz, seed, printing)
        return
    if motion != _MotionFlags():
        raise InputError(
            "--stroke, --speed and --damper are for --write-motion FILE. mrdamper never commands "
            "an actuator."
        )
    if not out:
        raise InputError("Give --out RUN.mrd to run the test, or --write-motion FILE.csv.")

    from mrdamper.board.stream.recorder import check_new_recording
    from mrdamper.cli.console import watching
    from mrdamper.procedures.auto_sweep import USUAL_LIMIT_S, AutoSweep
    from mrdamper.procedures.learner import Learner

    settings, limit_s = estimators.settings(), USUAL_LIMIT_S if seconds is None else seconds
    check_new_recording(out, products.overwrite)
    learner = Learner(system, seed)
    with (
        mrdamper.connect(port, rate_hz=rate_hz, settings=settings) as board,
        mrdamper.LiveRun(board) as run,
    ):
        sweep = AutoSweep(run, learner, limit_s, high, force_limit)
        products.start_recording(run, out)
        run.start(steering=sweep)
        watching.watch(run, printing, lambda: f"Sweep: {sweep.stage}. {learner.progress}")
    products.conclude(
        run,
        out,
        printing,
        {"complete": sweep.is_complete, "levels": [], **_NO_VERDICT},
        title=out.name,
        modelling=partial(_modelled, sweep, out),
    )


def _modelled(sweep: "AutoSweep", out: Path) -> Modelled:
    from mrdamper.procedures.learner import Judgement

    with output.progress() as progress:
        progress("The coil is off, and the actuator can stop. Fitting the whole run.", None)
        found = sweep.conclude(out)
    keys = {key: getattr(found, key) for key in _NO_VERDICT}
    judgements = Table.of("Models on the way", by_heading(Judgement, found.judgements), digits=3)
    parts = judgements, f"\n{found.summary()}", f"It is {found.model.summary()}."
    return Modelled(found.model, found.warnings, parts, keys)


def _write_motion(
    path: Path,
    motion: _MotionFlags,
    system: Path | None,
    seconds: float | None,
    rate_hz: float | None,
    seed: int,
    printing: OutputFlags,
) -> None:
    from mrdamper.analysis.bayes.saved import load_damper

    if motion.damper and not system:
        raise InputError("--damper takes the place of a system file's model. Give --system too.")
    written = mrdamper.write_motion(
        path,
        system=system,
        damper=load_damper(motion.damper)[0] if motion.damper else None,
        stroke_mm=motion.stroke,
        speed_mm_s=motion.speed,
        seconds=seconds,
        rate_hz=rate_hz,
        seed=seed,
    )
    output.finish(
        written,
        written.summary(),
        "Next: run it on the test machine, and meanwhile mrdamper sweep auto --out RUN.mrd "
        "--save-model MODEL.json",
        as_json=printing.as_json or printing.json_lines,
    )
