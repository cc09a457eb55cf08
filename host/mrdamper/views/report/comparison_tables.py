"""Tables of a comparison, for the page and for the terminal."""

from mrdamper.analysis.comparison.result import Comparison, MethodScore, error_cell
from mrdamper.records.labels import record_names
from mrdamper.tables import Table, by_heading


def methods_table(found: Comparison) -> Table:
    remarks = {"": [_remark(method, found) for method in found.methods]}
    table = Table.of(
        "Every method on the same data", by_heading(MethodScore, found.methods) | remarks, 3
    )
    persistence = [("persistence", found.persistence_rmse_n, None, None, "")]
    return table._replace(rows=[*persistence * bool(found.identifications), *table.rows])


def records_table(found: Comparison) -> Table:
    """Empty for one record. Over several, the largest forces rule the error over all."""
    methods = found.headline_methods()
    rows = [
        (name, *(error_cell(method.record_errors_percent[at]) for method in methods))
        for at, name in enumerate(record_names(found.records))
    ]
    columns = ["run", *(f"{method.title} (%)" for method in methods)]
    return Table("Held-out error of each run", columns, rows if rows[1:] else [], 3)


def _remark(method: MethodScore, found: Comparison) -> str:
    if not method.trusted:
        return "not trusted"
    return "recommended" if (method.kind, method.name) == ("fit", found.recommended) else ""
