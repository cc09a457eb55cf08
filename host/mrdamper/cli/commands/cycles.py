from pathlib import Path
from typing import Annotated

from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.analysis import CurveFlags, Files
from mrdamper.cli.options.flags import flag
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.file_kinds import TABLE


def command(
    files: Files,
    reading: ReadFlags,
    curves: CurveFlags,
    out: Annotated[
        Path | None, flag("Save one row for each cycle.", "CYCLES.csv"), flags.Writes(TABLE)
    ] = None,
    out_levels: Annotated[
        Path | None,
        flag("Save a row for each held drive and motion: the points of the curves.", "LEVELS.csv"),
        flags.Writes(TABLE),
    ] = None,
    out_loops: Annotated[
        Path | None,
        flag("Save each level's mean loop, and its scatter.", "LOOPS.csv"),
        flags.Writes(TABLE),
    ] = None,
    plot: flags.Plot = None,
    as_json: flags.Json = False,
) -> None:
    """Measure as a shock dyno does: force against velocity, loops, energy and response time."""
    from mrdamper.analysis.cycles.csv_files import cycle_columns, level_columns, loop_columns
    from mrdamper.analysis.endurance.result import find_endurance_tests
    from mrdamper.io.write import write_columns
    from mrdamper.views.report import cycle_tables as tables

    campaign = reading.campaign(files)
    with output.progress() as progress:
        found = campaign.characterise(progress=progress, **curves.arguments())
    # Its samples are only excerpts, but it has kept the measures of every cycle.
    whole = find_endurance_tests(campaign).get(0) if len(campaign.runs) == 1 else None
    for path, columns in (
        (out, lambda found: whole.headed_columns() if whole else cycle_columns(found)),
        (out_levels, level_columns),
        (out_loops, loop_columns),
    ):
        if path:
            write_columns(path, columns(found))
    output.save_plot(found.plot, plot)
    shown = (
        tables.dyno_table(found),
        tables.gas_table(found),
        tables.levels_table(found),
        tables.ranges_table(found),
        tables.responses_table(found),
    )
    headline = found.summary() + " --out lists each cycle." * (
        any(found.cycles) and not found.levels
    )
    output.finish(
        found,
        headline,
        *shown,
        *([f"Endurance: {whole.summary()}."] if whole else []),
        as_json=as_json,
    )
