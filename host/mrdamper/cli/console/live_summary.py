"""A live run in words: while it lasts, and when it is over."""

from mrdamper.board.stream.run_summary import RunSummary
from mrdamper.board.stream.running_scores import LABELS
from mrdamper.cli.console.output import Part
from mrdamper.estimators.quantities import Quantity
from mrdamper.tables import Table, by_heading


def describe(run: RunSummary) -> list[Part]:
    rows = [(label, run.rmse_n[name], run.recent_rmse_n[name]) for name, label in LABELS.items()]
    return [
        _headline(run),
        Table("", ("one-step RMSE, N", "whole run", "last second"), rows),
        Table.of("The damper now", by_heading(Quantity, run.quantities)),
        f"Force std {run.force_std_n:.4g} N. Worst step {run.worst_step_us} us, "
        f"{run.health.overruns} overruns, {run.clipped_samples} clipped, "
        f"{run.health.saturations} saturations.",
        *([] if run.excited else [_excitation(run)]),
    ]


def log_line(run: RunSummary) -> str:
    errors = ", ".join(f"{LABELS[name]} {value:.3g}" for name, value in run.recent_rmse_n.items())
    leading = [each for each in run.quantities[:1] if each.determined]
    learnt = "".join(f"; {each.label} {each.value:.3g} {each.unit}" for each in leading)
    return f"{_headline(run)}; one-step RMSE in N: {errors}{learnt}"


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
