"""The table of a validation, for the page and for the terminal."""

from mrdamper.analysis.campaign.validation import Validation
from mrdamper.records.labels import record_names
from mrdamper.tables import Table


def validation_table(found: Validation) -> Table:
    names = record_names(found.records)
    rows = [
        (name, run.error_percent, f"{run.strength:.3f}", run.shape_error_percent)
        for name, run in zip(names, found.runs, strict=True)
    ]
    columns = ["run", "error (%)", "strength", "shape error (%)"]
    return Table("Validation runs, never learnt from", columns, rows, digits=3)
