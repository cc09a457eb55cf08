"""Tables of a comparison, for the page and for the terminal."""

from mrdamper.bayes.posterior import Posterior
from mrdamper.comparison.compare import Comparison, MethodScore
from mrdamper.fitting.fit import Fit
from mrdamper.records.labels import record_names
from mrdamper.report.table import Table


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


def headline_methods(found: Comparison) -> list[MethodScore]:
    """The best of each regressor, the fit to take, and whatever else the user asked for."""
    fits = [m for m in found.methods if m.kind == "fit" and m.name == found.recommended]
    best = found.best("paper"), found.best("physical"), fits[0] if fits else found.best("fit")
    asked = [method for method in found.methods if method.kind in ("saved", "posterior")]
    return [*filter(None, best), *asked]


def records_table(found: Comparison) -> Table:
    """Empty for one record. Over several, the largest forces rule the error over all."""
    methods = headline_methods(found)
    rows = [
        (name, *(_error_cell(method.record_errors_percent[at]) for method in methods))
        for at, name in enumerate(record_names(found.records))
    ]
    columns = ["record", *(f"{method.title} (%)" for method in methods)]
    return Table("Held-out free run, record by record", columns, rows if rows[1:] else [], 3)


def parameters_table(found: Fit) -> Table:
    rows = [
        (each.name, each.value, each.standard_error, each.unit, each.status)
        for each in found.parameters
    ]
    title = f"Parameters of {found.model.name}, from the training part"
    return Table(title, ["parameter", "value", "standard error", "unit", "status"], rows)


def posterior_table(posterior: Posterior) -> Table:
    rows = [
        (each.name, *map(each.rounded, (each.mean, each.q05, each.q95)), each.unit, each.verdict)
        for each in posterior.parameters
    ]
    columns = ["parameter", "mean", "5%", "95%", "unit", "determined"]
    return Table("Each parameter's posterior", columns, rows)


def _error_cell(error_percent: float | None) -> float | str:
    return "diverged" if error_percent is None else error_percent


def _remark(method: MethodScore, found: Comparison) -> str:
    if not method.trusted:
        return "not trusted"
    return "recommended" if (method.kind, method.name) == ("fit", found.recommended) else ""
