from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.flags import Range, flag
from mrdamper.cli.options.system import SystemFlags
from mrdamper.errors import InputError
from mrdamper.file_kinds import TABLE
from mrdamper.tables import Table

if TYPE_CHECKING:
    from mrdamper.structures.simulation.own_law import LawFunction

_MOST_POINTS_SHOWN = 10
#: The measures that are printed: each one's label, and the factor to the label's unit.
_ROWS = {
    "peak_displacement_m": ("peak displacement, mm", 1000),
    "peak_drift_m": ("peak drift, mm", 1000),
    "peak_acceleration_m_s2": ("peak acceleration, m/s2", 1),
    "rms_displacement_m": ("RMS displacement, mm", 1000),
    "rms_acceleration_m_s2": ("RMS acceleration, m/s2", 1),
    "comfort_m_s2": ("comfort (ISO 2631), m/s2", 1),
    "rms_tyre_load": ("RMS tyre load, % of weight", 100),
    "peak_travel_m": ("peak travel, mm", 1000),
    "peak_base_shear_n": ("peak base shear, N", 1),
    "peak_stroke_mm": ("peak stroke, mm", 1),
    "peak_force_n": ("peak force, N", 1),
    "rms_force_n": ("RMS force, N", 1),
}
_NOT_OF_A_CAR = ("peak_drift_m", "peak_base_shear_n")


def command(
    description: Annotated[
        Path, typer.Argument(metavar="SYSTEM.toml", help="The structure, its dampers and a law.")
    ],
    system: SystemFlags,
    law: Annotated[
        str | None, flag("Follow this Python function in place of the file's law.", "FILE.py:NAME")
    ] = None,
    posterior: Annotated[
        Path | None, flag("The structure's posterior, from update --out.", "FILE")
    ] = None,
    members: Annotated[
        int, flag("How many samples of a posterior are run for its bands.", "N", Range(2, 1000))
    ] = 50,
    strength: Annotated[
        float,
        flag("Multiply the damper's force by this, and keep the law.", "F", Range(0.001, 1000)),
    ] = 1.0,
    power_cut: Annotated[
        float | None, flag("Turn the coil off at this time.", "S", Range(0, 1e6, "s"))
    ] = None,
    no_load_cell: flags.NoLoadCell = False,
    step: Annotated[
        float | None, flag("The time step. Chosen if left out.", "S", Range(1e-6, 0.01, "s"))
    ] = None,
    out: Annotated[
        Path | None, flag("Save every case's histories.", "HISTORIES.csv"), flags.Writes(TABLE)
    ] = None,
    plot: flags.Plot = None,
    allow_untrusted: flags.AllowUntrusted = False,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Run a structure or a quarter car with no damper, at steady drives, and controlled."""
    structure = system.load(description)
    if no_load_cell and (law or structure.law is not None):
        structure = structure.without_load_cell()
    loadings = system.loadings(structure)
    with output.progress() as progress:
        suite = mrdamper.simulate_suite(
            structure,
            loadings,
            law=_function(law) if law else None,
            posterior=mrdamper.load_posterior(posterior) if posterior else None,
            members=members,
            strength=strength,
            power_cut_s=power_cut,
            step_s=step,
            seed=seed,
            progress=progress,
            allow_untrusted=allow_untrusted,
        )
    run = suite if len(loadings) > 1 else suite.motions[0]
    if out:
        run.save_histories(out)
        output.tell(f"Saved {out}.")
    output.save_plot(run.plot, plot)
    output.finish(run, *_summary(suite), as_json=as_json)


def _function(spelled: str) -> "LawFunction":
    import runpy

    from mrdamper.files import protect

    path, _, name = spelled.rpartition(":")
    if not Path(path).is_file():
        raise InputError(f"--law {spelled} names no file. Write it as my_law.py:wanted_force.")
    protect(Path(path))
    function: LawFunction | None = runpy.run_path(path).get(name)
    if not callable(function):
        raise InputError(f"{path} defines no function {name!r}. Check its name.")
    return function


def _summary(suite: "mrdamper.SuiteRun") -> Iterator[output.Part]:
    run, *others = suite.motions
    if not others:
        step_ms = 1e3 * run.step_s
        yield f"{run.loading.origin}: {run.time_s[-1]:.4g} s, in steps of {step_ms:.3g} ms."
    for damper in run.structure.dampers:
        on = f"; on is {damper.max_drive:.4g} {damper.model.drive_unit}" * bool(damper.max_drive)
        yield f"The damper {damper.name!r}: {damper.model.origin or damper.model.name}{on}."
    unit = run.structure.drive_unit
    if "steady" in run.cases:
        yield f"The best steady drive is {run.cases['steady'].steady_drive:.3g} {unit}."
    if run.laws:
        yield f"The law, at {run.rate_hz:g} Hz: {run.laws[0].describe(unit)}."
    if not (run.structure.law or {}).get("load_cell", True):
        yield "The board has no load cell, and uses the model's force."
    if run.strength != 1:
        yield f"Each damper has {run.strength:g} times the force that these were chosen for."
    if run.power_cut_s is not None:
        yield f"The power is cut at {run.power_cut_s:g} s."
    trusted = [all(each.cases[name].trusted for each in suite.motions) for name in run.cases]
    rows = [*([] if others else _rows(run)), *_ratio_rows(suite)]
    yield Table("", ["", *run.cases], [*rows, *[["trusted", *trusted]] * (not suite.trusted)])
    if run.members and not others:
        yield f"The 5% and 95% values are of {run.members} samples of the posterior."


def _ratio_rows(suite: "mrdamper.SuiteRun") -> Iterator[list[object]]:
    from mrdamper.structures.simulation.case import RATIOS
    from mrdamper.structures.simulation.scores import score_names

    run, *others = suite.motions
    for key, name in zip(RATIOS, score_names(run.structure), strict=True):
        label = f"{name}, ratio to none{', mean' * bool(others)}"
        yield [label, *(ratios[key] for ratios in suite.ratios.values())]
        for each in suite.motions if others else ():
            yield [f"  {each.name}", *(case.measures[key] for case in each.cases.values())]


def _rows(run: "mrdamper.SystemRun") -> Iterator[list[object]]:
    import numpy as np

    points = list(run.structure.points)
    shown = range(len(points)) if len(points) <= _MOST_POINTS_SHOWN else None

    def lines(label: str, key: str, scale: float, at: Any) -> Iterator[list[object]]:
        cases = run.cases.values()
        yield [label, *(scale * float(np.asarray(case.measures[key])[at]) for case in cases)]
        for end, name in enumerate(("5%", "95%") if run.members else ()):
            yield [f"    {name}", *(scale * float(case.bands[key][end][at]) for case in cases)]

    measures = run.cases["none"].measures
    unshown = _NOT_OF_A_CAR if run.structure.is_quarter_car else ()
    for key, (label, scale) in _ROWS.items():
        if key in unshown:
            continue
        if np.ndim(measures.get(key, 0)):
            yield [label, *[""] * len(run.cases)]
            for at in shown or [int(np.argmax(measures[key]))]:
                yield from lines(f"  {points[at]}", key, scale, at)
        elif key in measures and (run.structure.dampers or run.structure.is_quarter_car):
            yield from lines(label, key, scale, ())
