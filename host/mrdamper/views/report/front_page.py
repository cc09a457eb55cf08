"""The data sheet's first page: key figures, the test matrix, and the model's errors."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mrdamper.analysis.campaign.campaign import Campaign
from mrdamper.analysis.comparison.result import Comparison
from mrdamper.analysis.cycles.characteristics import Characteristics
from mrdamper.analysis.cycles.dyno import group_by_drive
from mrdamper.analysis.cycles.levels import WAYS, Level, by_group, group_by_motion, motion_text
from mrdamper.records.drive_levels import SAME_LEVEL_SHARE, drive_scale
from mrdamper.records.labels import counted, drive_text, joined, listed, range_text
from mrdamper.tables import Table, number_text
from mrdamper.views.plots.excerpts import evenly
from mrdamper.views.report.record_tables import conditions_table

_MOST_MOTIONS = 8
_MOST_DRIVES = 6
_MOST_VALIDATION_RUNS = 4


class KeyFigure(NamedTuple):
    label: str
    value: str
    remark: str


def key_figures(found: Characteristics, compared: Comparison | None) -> Iterator[KeyFigure]:
    """Those that the test has measured."""
    if found.levels:
        level = max(found.levels, key=lambda level: level.peak_force_n)
        speed = f"{number_text(level.peak_velocity_mm_s)} mm/s"
        at = joined(drive_text(level.drive, found.drive_unit), speed)
        yield KeyFigure("Strongest level (N)", " ".join(_forces([level])), f"at {at}")
    elif peaks_n := [cycle.peak_force_n for cycle in found.all_cycles]:
        yield KeyFigure("Strongest cycle", f"±{number_text(max(peaks_n))} N", "half its range")
    if spans := found.dynamic_ranges:
        change = found.change_text(
            min(s.low_drive for s in spans), max(s.high_drive for s in spans)
        )
        yield KeyFigure("Dynamic range", range_text([s.force_ratio for s in spans], 2), change)
    if gas := found.gas_forces:
        remark = "removed below" if any(each.removed_n for each in gas) else "with the cell's zero"
        forces_n = [round(each.removed_n or each.force_n) for each in gas]
        yield KeyFigure("Gas force", f"{range_text(forces_n)} N", remark)
    if times_ms := [step.time_to_63_ms for step in found.responses]:
        yield KeyFigure("Response", f"{range_text(times_ms, 2)} ms", "to 63% of a step")
    if warmth := [x.temperature_c for x in found.levels if not math.isnan(x.temperature_c)]:
        yield KeyFigure("Temperature", f"{range_text(np.round(warmth))} °C", "over the levels")
    if compared and compared.validation and compared.validation.scored:
        errors = [run.error_percent for run in compared.validation.scored]
        yield KeyFigure("Model error", f"{range_text(errors)}%", "on the validation runs")
    elif compared and compared.chosen:
        yield KeyFigure("Model error", f"{number_text(compared.chosen.rank)}%", "on held-out data")


def extent_text(campaign: Campaign) -> str:
    days = list(dict.fromkeys(run.day for run in campaign.runs if run.day))
    seconds = sum(campaign.columns()["seconds"])
    when = f" on {listed(days) if len(days) < 5 else counted(len(days), 'day')}" if days else ""
    return f"{counted(len(campaign.runs), 'run')}, {number_text(seconds)} s in all{when}"


def matrix_table(found: Characteristics) -> tuple[Table, str]:
    """The table, and what it leaves out. With no steady level, it lists the records."""
    if not found.levels:
        table = conditions_table(found.records, {})
        shown = table._replace(title="No cycle repeats", rows=evenly(table.rows, _MOST_MOTIONS))
        return shown, _left_out(len(table.rows) - len(shown.rows), "record")
    drives = group_by_drive(found.levels, 2 * SAME_LEVEL_SHARE * drive_scale(*found.records))
    columns = evenly(drives, _MOST_DRIVES)
    column_of = {id(level): at for at, alike in enumerate(columns) for level in alike}
    motions = [
        alike
        for levels in by_group(found.levels)
        for alike in sorted(group_by_motion(levels), key=lambda alike: alike[0].peak_velocity_mm_s)
    ]
    rows = [
        (
            joined(alike[0].group, motion_text(alike[0]).replace(" and", ",")),
            float(np.median([level.peak_velocity_mm_s for level in alike])),
            *(
                "\n".join(_forces([x for x in alike if column_of.get(id(x)) == at])) or None
                for at in range(len(columns))
            ),
        )
        for alike in evenly(motions, _MOST_MOTIONS)
    ]
    headings = [drive_text(x[len(x) // 2].drive, found.drive_unit) or "force" for x in columns]
    removed = ", less the gas force" if any(gas.removed_n for gas in found.gas_forces) else ""
    title = f"Force in N at peak speed, in rebound (+) and compression (−){removed}"
    irregular = len(found.records) - len({level.record for level in found.levels})
    remark = (
        _left_out(len(motions) - len(rows), "motion")
        + _left_out(len(drives) - len(columns), "drive")
        + (f"No cycle repeats in {counted(irregular, 'other run')}." if irregular else "")
    )
    return Table(title, ["motion", "speed (mm/s)", *headings], rows, digits=3), remark


def _left_out(count: int, noun: str) -> str:
    return f"The detail has {counted(count, 'more ' + noun)}. " if count else ""


def _forces(levels: Sequence[Level]) -> list[str]:
    """In rebound and in compression. Of levels that repeat a test, the median."""
    forces_n = [np.median([x.net_force_n(way) for x in levels]) for way in WAYS if levels]
    return [f"{'−' if n < 0 else '+'}{number_text(abs(n))}" for n in forces_n]


def errors_table(found: Comparison) -> Table:
    """Each error of the chosen model, with how it was come by."""
    rows: list[Sequence[object]] = []
    if found.chosen and found.final:
        first = f"the first {1 - found.holdout:.0%} of each block"
        errors = {
            f"Held out: fitted to {first}, scored on the rest": found.chosen.holdout_error_percent,
            "Final model: fitted to all of that data, and scored on it": found.final.error_percent,
        }
        rows = [(how, error, "", "") for how, error in errors.items()]
    title = "RMS error of the simulated force, over the force's standard deviation"
    if found.validation:
        runs = found.validation.table().rows
        worst = np.argsort([-run.error_percent for run in found.validation.runs])
        for name, *scores in (runs[at] for at in sorted(worst[:_MOST_VALIDATION_RUNS])):
            rows.append((f"Validation: the final model on {name}, never learnt from", *scores))
        if len(runs) > _MOST_VALIDATION_RUNS:
            title += f" (the worst {_MOST_VALIDATION_RUNS} of {len(runs)} validations)"
    return Table(title, ["how it was scored", "error (%)", "strength", "shape error (%)"], rows, 3)
