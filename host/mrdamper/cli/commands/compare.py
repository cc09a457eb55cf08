from dataclasses import dataclass, field

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.comparison import ComparisonFlags, FilesAndModels, data_files
from mrdamper.cli.options.constraints import ConstraintFlags
from mrdamper.cli.options.estimators import EstimatorFlags
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.estimators.settings import RegressorName


@dataclass(frozen=True)
class GainFlags(EstimatorFlags):
    """Without --regressor, since both are run."""

    regressor: RegressorName = field(default="physical", init=False)


def command(
    files: FilesAndModels,
    reading: ReadFlags,
    choices: ComparisonFlags,
    constraints: ConstraintFlags,
    gains: GainFlags,
    plot: flags.Plot = None,
    as_json: flags.Json = False,
) -> None:
    """Score the board's estimators and the fitted models on the same held-out data."""
    from mrdamper.views.report import comparison_tables as tables
    from mrdamper.views.report.findings import about_methods

    settings, arguments = gains.settings(), choices.arguments(files, constraints)
    campaign = reading.campaign(data_files(files))
    with output.progress() as progress:
        found = mrdamper.compare(campaign, settings=settings, progress=progress, **arguments)
    output.save_plot(found.plot, plot)
    shown = [tables.methods_table(found), tables.records_table(found)]
    if found.validation:
        shown.append(found.validation.table())
    if found.posterior:
        shown.append(found.posterior.posterior.table("Each parameter's posterior"))
    output.finish(
        found,
        f"Each method learnt on the first {1 - found.holdout:.0%} of each record.",
        *shown,
        *(f"\n{finding.text}" for finding in about_methods(found)),
        as_json=as_json,
    )
