from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.flags import Range, flag
from mrdamper.cli.options.system import SystemFlags
from mrdamper.file_kinds import SYSTEM
from mrdamper.tables import Table, by_heading


def command(
    description: Annotated[
        Path, typer.Argument(metavar="SYSTEM.toml", help="The structure and its dampers.")
    ],
    system: SystemFlags,
    max_drift: Annotated[
        float | None,
        flag(
            "Limit the largest peak drift, in m, as a mean over the motions.",
            "M",
            Range(1e-9, 1e3, "m"),
        ),
    ] = None,
    max_tyre_load: Annotated[
        float | None,
        flag("Limit a car's RMS tyre load, as a share of its weight.", "SHARE", Range(1e-6, 1)),
    ] = None,
    no_load_cell: flags.NoLoadCell = False,
    out: Annotated[
        Path | None, flag("Save the system with the law.", "TUNED.toml"), flags.Writes(SYSTEM)
    ] = None,
    plot: flags.Plot = None,
    workers: Annotated[
        int | None, flag("How many threads. By default, one for each core.", "N", Range(1, 1024))
    ] = None,
    allow_untrusted: flags.AllowUntrusted = False,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Find the law that beats the best steady drive, or show that none does.

    With a limit, it minimises the acceleration. With none, it minimises the sum of acceleration and
    drift, each as a ratio to no damper. For a car, those two are discomfort and tyre load.
    """
    from concurrent.futures import ThreadPoolExecutor

    structure = system.load(description)
    if no_load_cell:
        structure = structure.without_load_cell()
    loadings = system.loadings(structure)
    threads = ThreadPoolExecutor(workers) if workers else nullcontext()
    with threads as executor, output.progress() as progress:
        tuning = mrdamper.tune_system(
            structure,
            loadings,
            max_drift_m=max_drift,
            max_tyre_load=max_tyre_load,
            seed=seed,
            allow_untrusted=allow_untrusted,
            executor=executor,
            progress=progress,
        )
    if out:
        tuning.save(out)
    output.save_plot(tuning.plot, plot)
    output.finish(tuning, *_summary(tuning), *[f"Saved {out}."] * bool(out), as_json=as_json)


def _summary(tuning: "mrdamper.Tuning") -> Iterator[output.Part]:
    from mrdamper.structures.tuning.result import Contender

    given = f"{len(tuning.motions)} motions" if tuning.motions[1:] else tuning.motions[0]
    made = f", and {tuning.made_motions} more of the same spectrum" * bool(tuning.made_motions)
    yield f"Tuned on {given}{made}."
    title = "Gain over the best steady drive, and with the damper a fifth weaker and stronger"
    yield Table.of(title, by_heading(Contender, tuning.contenders), digits=3)
    headings = (
        f"{name} ({unit})"
        for name, unit in zip(tuning.score_names, tuning.score_units, strict=True)
    )
    rows = [
        [f"a steady {tuning.steady_drive}", *tuning.steady_point],
        [tuning.best_law, *tuning.point],
    ]
    yield Table(
        "Under the given motions", ["", *headings], rows[: 1 + (tuning.recommended == "law")]
    )
    yield f"\n{tuning.summary()}"
    if tuning.recommended == "law":
        yield f"The law: {tuning.description}."
