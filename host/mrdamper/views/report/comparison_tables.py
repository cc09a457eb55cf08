"""Tables of a comparison, for the page and for the terminal."""

from mrdamper.analysis.comparison.result import Comparison, MethodScore
from mrdamper.records.labels import record_names
from mrdamper.tables import Table


def methods_table(found: Comparison) -> Table:
    rows: list[tuple[object, ...]] = [
        (
            method.title,
            method.one_step_rmse_n,
            _error_cell(method.holdout_error_percent),
            method.seconds,
            _remark(method, found),
        )
        for method in found.methods
    ]
    if found.persistence_rmse_n is not None:
        rows.insert(0, ("persistence", found.persistence_rmse_n, None, None, ""))
    columns = ["method", "one-step RMSE (N)", "held-out free run (%)", "learning (s)", ""]
    return Table("Every method on the same records", columns, rows, digits=3)


def records_table(found: Comparison) -> Table:
    """Empty for one record. Over several, the largest forces rule the error over all."""
    methods = found.headline_methods()
    rows = [
        (name, *(_error_cell(method.record_errors_percent[at]) for method in methods))
        for at, name in enumerate(record_names(found.records))
    ]
    columns = ["record", *(f"{method.title} (%)" for method in methods)]
    return Table("Held-out free run, record by record", columns, rows if rows[1:] else [], 3)


def _error_cell(error_percent: float | None) -> float | str:
    return "diverged" if error_percent is None else error_percent


def _remark(method: MethodScore, found: Comparison) -> str:
    if not method.trusted:
        return "not trusted"
    return "recommended" if (method.kind, method.name) == ("fit", found.recommended) else ""
