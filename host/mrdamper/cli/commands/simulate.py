from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.flags import Range, flag
from mrdamper.cli.options.system import SystemFlags
from mrdamper.errors import InputError
from mrdamper.file_kinds import TABLE
from mrdamper.tables import Table

if TYPE_CHECKING:
    from mrdamper.structures.simulation.closed_loop import LawFunction
    from mrdamper.structures.simulation.outcome import SystemRun

_MOST_POINTS_SHOWN = 10
#: The measures that are printed: each one's label, and the factor to the label's unit.
_ROWS = {
    "peak_displacement_m": ("peak displacement, mm", 1000),
    "peak_acceleration_m_s2": ("peak acceleration, m/s2", 1),
    "rms_displacement_m": ("RMS displacement, mm", 1000),
    "rms_acceleration_m_s2": ("RMS acceleration, m/s2", 1),
    "comfort_m_s2": ("comfort (ISO 2631), m/s2", 1),
    "rms_tyre_load": ("RMS tyre load, % of weight", 100),
    "peak_travel_m": ("peak travel, mm", 1000),
    "peak_stroke_mm": ("peak stroke, mm", 1),
    "peak_force_n": ("peak force, N", 1),
    "rms_force_n": ("RMS force, N", 1),
}


def command(
    description: Annotated[
        Path, typer.Argument(metavar="SYSTEM.toml", help="The structure, its dampers and a law.")
    ],
    system: SystemFlags,
    law: Annotated[
        str | None, flag("A Python function, instead of the file's law.", "FILE.py:NAME")
    ] = None,
    posterior: Annotated[Path | None, flag("The structure's, from update --out.", "FILE")] = None,
    members: Annotated[
        int, flag("The samples of a posterior that make its bands.", "N", Range(2, 1000))
    ] = 50,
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
    """Run a structure or a quarter car with no damper, coil off, coil on, and controlled."""
    from mrdamper.analysis.bayes.posterior_file import load_posterior
    from mrdamper.structures.simulation.simulate import simulate_system

    structure = system.load(description)
    loading = system.loading(structure)
    with output.progress() as progress:
        run = simulate_system(
            structure,
            loading,
            law=_function(law) if law else None,
            posterior=load_posterior(posterior) if posterior else None,
            members=members,
            step_s=step,
            seed=seed,
            progress=progress,
            allow_untrusted=allow_untrusted,
        )
    if out:
        run.save_histories(out)
        output.tell(f"Saved {out}.")
    output.save_plot(run.plot, plot)
    output.finish(run, *_summary(run), as_json=as_json)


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


def _summary(run: "SystemRun") -> Iterator[output.Part]:
    yield f"{run.loading.origin}: {run.time_s[-1]:.4g} s, in steps of {1e3 * run.step_s:.3g} ms."
    for damper in run.structure.dampers:
        on = f"; on is {damper.max_drive:.4g} {damper.model.drive_unit}" * bool(damper.max_drive)
        yield f"The damper {damper.name!r}: {damper.model.origin or damper.model.name}{on}."
    if run.laws:
        yield f"The law, at {run.rate_hz:g} Hz: {run.laws[0].describe()}."
    verdicts = [["trusted", *(case.trusted for case in run.cases.values())]]
    yield Table("", ["", *run.cases], [*_rows(run), *verdicts * (not run.trusted)])
    if run.members:
        yield f"The 5% and 95% values are of {run.members} samples of the posterior."


def _rows(run: "SystemRun") -> Iterator[list[object]]:
    import numpy as np

    points = list(run.structure.points)
    shown = range(len(points)) if len(points) <= _MOST_POINTS_SHOWN else [run.top]

    def lines(label: str, key: str, scale: float, at: Any) -> Iterator[list[object]]:
        cases = run.cases.values()
        yield [label, *(scale * float(np.asarray(case.measures[key])[at]) for case in cases)]
        for end, name in enumerate(("5%", "95%") if run.members else ()):
            yield [f"    {name}", *(scale * float(case.bands[key][end][at]) for case in cases)]

    measures = run.cases["none"].measures
    for key, (label, scale) in _ROWS.items():
        if np.ndim(measures.get(key, 0)):
            yield [label, *[""] * len(run.cases)]
            for at in shown:
                yield from lines(f"  {points[at]}", key, scale, at)
        elif key in measures and (run.structure.dampers or run.structure.is_quarter_car):
            yield from lines(label, key, scale, ())
