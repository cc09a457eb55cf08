"""The data sheet's first page: key figures, the test matrix, and the model's errors."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mrdamper.analysis.campaign.campaign import Campaign
from mrdamper.analysis.comparison.result import Comparison
from mrdamper.analysis.cycles.characteristics import Characteristics, DynamicRange
from mrdamper.analysis.cycles.dyno import group_by_drive
from mrdamper.analysis.cycles.levels import WAYS, Level
from mrdamper.analysis.cycles.motions import motion_text
from mrdamper.records.labels import counted, drive_text, joined, listed, range_text
from mrdamper.tables import Table, number_text
from mrdamper.views.plots.excerpts import evenly
from mrdamper.views.report.findings import signed_text
from mrdamper.views.report.record_tables import conditions_table
from mrdamper.views.report.result import Report

_MOST_MOTIONS = 8
_MOST_DRIVES = 6
_MOST_VALIDATION_RUNS = 4
_FROM_THE_MODEL = "from the model"


class KeyFigure(NamedTuple):
    label: str
    value: str
    remark: str


def key_figures(report: Report) -> Iterator[KeyFigure]:
    """Those that the test has measured, or that its model gives."""
    found, measured, compared = report.shown, report.characteristics, report.comparison
    source = _FROM_THE_MODEL if found.model else ""
    for test in report.endurance:
        missed = f"{test.missed_cycles:,} more were missed" * bool(test.missed_cycles)
        unfinished = f"of {test.plan.cycles:,}" * (not test.complete)
        at = f"at {drive_text(test.plan.drive, test.plan.drive_unit)}"
        yield KeyFigure("Cycles", f"{test.cycles:,}", joined(unfinished, at, missed))
        yield KeyFigure("Strength", f"{test.strength:.0%}", "at the end, over that at the start")
    if report.endurance and not compared:
        return  # The others would be of its first cycles alone.
    if level := found.strongest:
        speed = f"{number_text(level.peak_velocity_mm_s)} mm/s"
        at = joined(drive_text(level.drive, found.drive_unit), speed, source, _clipped([level]))
        yield KeyFigure("Strongest level (N)", " ".join(_forces(level)), f"at {at}")
    elif cycles := found.all_cycles:
        top = max(cycles, key=lambda cycle: cycle.peak_force_n)
        remark = joined("half its range", "clipped" * top.clipped)
        yield KeyFigure("Strongest cycle", f"±{number_text(top.peak_force_n)} N", remark)
    if spans := found.dynamic_ranges:
        ends = min(s.low_drive for s in spans), max(s.high_drive for s in spans)
        remark = joined(found.change_text(*ends), source, _clipped(spans))
        yield KeyFigure("Dynamic range", range_text([s.force_ratio for s in spans], 2), remark)
    if fade := measured.main_fade:
        label = "Force lost" if fade.strength < 1 else "Force gained"
        remark = f"in {counted(fade.cycles_run, 'cycle')}"
        yield KeyFigure(label, f"{abs(fade.strength - 1):.0%}", remark)
    if level and (gas := found.gas_forces):
        remark = "removed below" if any(each.removed_n for each in gas) else "with the cell's zero"
        decimals = max(2 - math.floor(math.log10(level.peak_force_n or 1)), 0)
        forces_n = [round(each.removed_n or each.force_n, decimals) + 0.0 for each in gas]
        doubt = "if friction is alike both ways" * any(each.assumes_symmetry for each in gas)
        value = f"{range_text(forces_n)} N".replace("-", "−")
        yield KeyFigure("Gas force", value, joined(remark, doubt, source))
    if steps := report.timed.largest_steps:
        remark = joined("to 63% of a step", _FROM_THE_MODEL * bool(report.timed.model))
        yield KeyFigure("Response", f"{range_text([s.time_to_63_ms for s in steps], 2)} ms", remark)
    if warmth := [x.temperature_c for x in found.levels if not math.isnan(x.temperature_c)]:
        yield KeyFigure("Temperature", f"{range_text(np.round(warmth))} °C", "over the levels")
    doubt = "" if report.is_trusted else "not trusted"
    if compared and compared.validation and compared.validation.scored:
        errors = range_text([run.error_percent for run in compared.validation.scored])
        yield KeyFigure("Model error", f"{errors}%", joined("on the validation runs", doubt))
    elif compared and compared.chosen and math.isfinite(compared.chosen.rank):
        error = number_text(compared.chosen.rank)
        yield KeyFigure("Model error", f"{error}%", joined("on held-out data", doubt))


def _clipped(loops: Sequence[Level | DynamicRange]) -> str:
    return "clipped, so too low" if any(loop.clipped for loop in loops) else ""


def extent_text(campaign: Campaign, report: Report) -> str:
    days = list(dict.fromkeys(run.day for run in campaign.runs if run.day))
    seconds = sum(campaign.columns()["seconds"])
    when = f" on {listed(days) if len(days) < 5 else counted(len(days), 'day')}" if days else ""
    runs = counted(len(campaign.runs), "run")
    if report.endurance:
        return f"{runs}{when}. Tables and curves take the first cycles of an endurance test"
    return f"{runs}, {number_text(seconds)} s in all{when}"


def matrix_table(found: Characteristics) -> tuple[Table, str]:
    """The table, and what it leaves out. With no level, it lists the runs."""
    if not found.levels:
        table = conditions_table(found.records, {})
        shown = table._replace(title="No level was held", rows=evenly(table.rows, _MOST_MOTIONS))
        return shown, _left_out(len(table.rows) - len(shown.rows), "run")
    cells = [level for row in found.matrix for level in row]
    drives = group_by_drive(cells, found.same_drive)
    columns = evenly(drives, _MOST_DRIVES)
    column_of = {id(level): at for at, alike in enumerate(columns) for level in alike}
    rows = []
    for row in evenly(found.matrix, _MOST_MOTIONS):
        forces = {column_of.get(id(x)): "\n".join(_forces(x)) + "*" * x.clipped for x in row}
        name = joined(row[0].group, motion_text(row[0]).replace(" and", ","))
        rows.append((name, row[0].peak_velocity_mm_s, *map(forces.get, range(len(columns)))))
    headings = [drive_text(x[len(x) // 2].drive, found.drive_unit) or "force" for x in columns]
    removed = ", less the gas force" if any(gas.removed_n for gas in found.gas_forces) else ""
    whose = "The model's force" if found.model else "Force"
    title = f"{whose} in N at peak speed, in rebound (+) and compression (−){removed}"
    irregular = len(found.records) - len({level.record for level in found.levels})
    remark = (
        "The drive was ramped, so a level spans up to a tenth of it. "
        * any(x.ramping for x in cells)
        + "* A sensor clipped, so the true value is larger. " * any(x.clipped for x in cells)
        + _left_out(len(found.matrix) - len(rows), "motion")
        + _left_out(len(drives) - len(columns), "drive")
        + (f"No level was held in {counted(irregular, 'other run')}." if irregular else "")
    )
    return Table(title, ["motion", "speed (mm/s)", *headings], rows, digits=3), remark


def _left_out(count: int, noun: str) -> str:
    return f"The detail has {counted(count, 'more ' + noun)}. " if count else ""


def _forces(level: Level) -> list[str]:
    """In rebound and in compression."""
    return [signed_text(level.net_force_n(way)) for way in WAYS]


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
