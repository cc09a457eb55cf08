"""Tables of an identification, for the page and for the terminal."""

from collections.abc import Mapping, Sequence

from mrdamper.analysis.identification.identify import Identification, MethodResult
from mrdamper.analysis.identification.selection import Selection, SelectionStep
from mrdamper.estimators.quantities import Quantity
from mrdamper.records.labels import METHOD_TITLES
from mrdamper.tables import Table, by_heading


def scores_table(found: Identification) -> Table:
    columns = ["method", "one-step RMSE (N)", "held-out free run (%)"]
    rows: list[tuple[object, ...]] = [
        (METHOD_TITLES[name], method.one_step_rmse_n, free_run_cell(method))
        for name, method in found.methods.items()
    ]
    rows.append(("persistence", found.persistence_rmse_n, None))
    return Table("Scores", columns, rows)


def free_run_cell(method: MethodResult) -> float | str | None:
    diverged = method.free_run_n is not None and method.holdout_error_percent is None
    return "diverged" if diverged else method.holdout_error_percent


def theta_table(found: Identification) -> Table:
    errors = found.methods["bls"].standard_errors
    thetas = [method.theta for method in found.methods.values()]
    rows = list(zip(found.terms, *thetas, [] if errors is None else errors, strict=True))
    columns = ["term", *(METHOD_TITLES[name] for name in found.methods), "its std. error"]
    return Table("Theta at the end, in mm, s and N", columns, rows)


def quantities_table(found: Identification, of: str = "") -> Table:
    title = f"What the batch theta says of the damper{of and ' in ' + of}, at its highest drive"
    return Table.of(title, by_heading(Quantity, found.quantities))


def residuals_verdict(found: Identification) -> str:
    check = found.residuals["bls"]
    if check.correlated:
        verdict = "are correlated, so the standard errors are only a rough guide"
    else:
        verdict = "show no correlation that matters"
    shape = "far from" if check.far_from_normal else "close to"
    return (
        f"The batch residuals {verdict} (Durbin-Watson {check.durbin_watson:.2f}, where 2 means "
        f"none from one sample to the next). They are {shape} normal."
    )


def residuals_table(names: Sequence[str], runs: Sequence[Identification]) -> Table:
    columns: dict[str, Sequence[object]] = {
        "run": names,
        "directions excited": [f"{run.excited_directions} of {len(run.terms)}" for run in runs],
        "RMSE (N)": [run.methods["bls"].one_step_rmse_n for run in runs],
        "persistence (N)": [run.persistence_rmse_n for run in runs],
        "Durbin-Watson": [run.residuals["bls"].durbin_watson for run in runs],
        "correlated": [run.residuals["bls"].correlated for run in runs],
        "near normal": [not run.residuals["bls"].far_from_normal for run in runs],
    }
    return Table.of("One-step residuals of batch least squares", columns, digits=3)


def steps_table(chosen: Selection) -> Table:
    title = "Terms added (+) and dropped again (-)"
    return Table.of(title, by_heading(SelectionStep, chosen.steps))


def regressors_table(runs: Mapping[str, Identification]) -> Table:
    rows: list[tuple[object, ...]] = [
        (
            name,
            len(found.terms),
            found.methods["bls"].one_step_rmse_n,
            found.residuals["bls"].durbin_watson,
            free_run_cell(found.methods["bls"]),
        )
        for name, found in runs.items()
    ]
    rows.append(("persistence", None, next(iter(runs.values())).persistence_rmse_n, None, None))
    columns = ["regressor", "terms", "one-step RMSE (N)", "Durbin-Watson", "held-out free run (%)"]
    return Table("By batch least squares", columns, rows)
