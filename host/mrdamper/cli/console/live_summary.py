"""A live run in words: while it lasts, and when it is over."""

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.run_summary import RECENT_CONTROL_S, RunSummary
from mrdamper.board.stream.run_view import ControlSpell
from mrdamper.board.stream.running_scores import LABELS
from mrdamper.board.stream.tracking import tracking_of
from mrdamper.cli.console.output import Part
from mrdamper.estimators.quantities import Quantity
from mrdamper.tables import Table, by_heading, number_text

_BARS = "▁▂▃▄▅▆▇█"
_TRACE_COLUMNS = 40


def describe(run: RunSummary, *, with_traces: bool = False) -> list[Part]:
    """Under control, its tables take the place of the estimators'."""
    health = (
        f"Force std {run.force_std_n:.4g} N. Worst step {run.worst_step_us} us, "
        f"{run.health.overruns} overruns, {run.clipped_samples} clipped, "
        f"{run.health.saturations} saturations."
    )
    if run.control and (recent := run.recent_control):
        tables = _forces(recent, with_traces), _tracking(run.control, recent)
        return [_headline(run), *tables, health]
    rows = [(label, run.rmse_n[name], run.recent_rmse_n[name]) for name, label in LABELS.items()]
    return [
        _headline(run),
        *([f"{run.control.tracking.summary()}."] if run.control else []),
        Table("", ("one-step RMSE, N", "whole run", "last second"), rows),
        Table.of("The damper now", by_heading(Quantity, run.quantities)),
        health,
        *([] if run.excited else [_excitation(run)]),
    ]


def log_line(run: RunSummary) -> str:
    if run.control and (recent := run.recent_control):
        spans = (
            f"{label} {number_text(values.min())} to {number_text(values.max())} {unit}"
            for label, unit, values in _channels(recent)
        )
        return f"{_headline(run)}; {', '.join(spans)}; {run.control.tracking.summary()}"
    errors = ", ".join(f"{LABELS[name]} {value:.3g}" for name, value in run.recent_rmse_n.items())
    leading = [each for each in run.quantities[:1] if each.determined]
    learnt = "".join(f"; {each.label} {each.value:.3g} {each.unit}" for each in leading)
    return f"{_headline(run)}; one-step RMSE in N: {errors}{learnt}"


def _channels(recent: Block) -> list[tuple[str, str | None, Floats]]:
    wanted_n, reachable_n = recent.wanted_force_n, recent.reachable_force_n
    assert wanted_n is not None and reachable_n is not None
    channels = (
        ("wanted", "N", wanted_n),
        ("reachable", "N", reachable_n),
        ("measured", "N", recent.force_n),
        ("drive", recent.drive_unit, recent.drive),
    )
    is_controlled = np.isfinite(wanted_n)
    return [(name, unit, it[is_controlled]) for name, unit, it in channels if it is not None]


def _forces(recent: Block, with_traces: bool) -> Table:
    """The forces' traces share one scale, so that they can be compared."""
    channels, rows = _channels(recent), []
    for label, unit, values in channels:
        alike = np.concatenate([each for _, its_unit, each in channels if its_unit == unit])
        trace = _trace(values[-round(recent.rate_hz) :], alike) if with_traces else ""
        rows.append((f"{label}, {unit}", values.min(), values.max(), trace))
    return Table("", (f"last {RECENT_CONTROL_S:g} s", "lowest", "highest", "last second"), rows, 3)


def _trace(values: Floats, scale: Floats) -> str:
    means = [part.mean() for part in np.array_split(values, min(_TRACE_COLUMNS, len(values)))]
    steps = np.linspace(scale.min(), scale.max(), len(_BARS) + 1)[1:-1]
    return "".join(_BARS[height] for height in np.searchsorted(steps, means))


def _tracking(spell: ControlSpell, recent: Block) -> Table:
    labels = {
        "error_percent": "tracking error, %",
        "rmse_n": "RMS error, N",
        "out_of_reach_percent": "out of reach, %",
        "mean_drive": f"mean drive, {recent.drive_unit}",
    }
    scores = spell.tracking, tracking_of([recent])
    rows = [(label, *(getattr(each, name) for each in scores)) for name, label in labels.items()]
    headings = "", f"all {spell.tracking.seconds:.1f} s", f"last {RECENT_CONTROL_S:g} s"
    return Table(f"Under control: {spell.law.get('description', 'a law')}", headings, rows, 3)


def _headline(run: RunSummary) -> str:
    line = run.summary()
    if run.trigger_edges:
        line += f", {run.trigger_edges} trigger edges from {run.first_trigger_s:.4f} s"
    if run.drive is None:
        return line
    source = "measured" if run.drive_is_measured else "commanded"
    return f"{line}, drive {run.drive:z.2f} {run.drive_unit} as {source}"


def _excitation(run: RunSummary) -> str:
    return (
        f"The latest motion determines {run.health.excited_terms} of {len(run.terms)} directions "
        "of theta. That does not hurt the predictions, but theta is not unique."
    )
