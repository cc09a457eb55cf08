from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.analysis import Files
from mrdamper.cli.options.constraints import ConstraintFlags
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.cli.options.sampling import (
    PosteriorFiles,
    SamplingFlags,
    posterior_summary,
    sampling_flag,
)
from mrdamper.tables import Table
from mrdamper.warning import coded

if TYPE_CHECKING:
    from mrdamper.analysis.bayes.damper_posterior import DamperPosterior
    from mrdamper.analysis.bayes.ranking import RankedModel


def command(
    files: Files,
    reading: ReadFlags,
    constraints: ConstraintFlags,
    sampling: SamplingFlags,
    saving: PosteriorFiles,
    model: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="As in fit. Several (dahl,series), or all, are ranked by their evidence.",
        ),
    ] = "auto",
    holdout: flags.Holdout = 0.0,
    centre: flags.CommonZeros = False,
    from_prior: Annotated[
        bool, sampling_flag("", "Search the whole prior, not around the best fit.", "--from-prior")
    ] = False,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Sample a damper model's posterior: intervals, evidence and a predictive band."""
    from mrdamper.analysis.bayes.damper_posterior import sample_damper
    from mrdamper.analysis.bayes.ranking import rank_models

    names = _model_names(model)
    campaign = reading.campaign(files)
    sample = partial(
        sample_damper,
        fixed=constraints.fixed(),
        bounds=constraints.bounds(),
        centre=centre,
        days=campaign.days,
        from_prior=from_prior,
        sampler=sampling.sampler(),
        seed=seed,
        execution=sampling.execution(saving.out),
    )
    records = campaign.to_fit
    with output.progress() as progress:
        ranked = rank_models(
            [sample(records, name, holdout=holdout, progress=progress) for name in names]
        )
        saved = found = ranked[0].found
        if saving.out and holdout:
            saved = sample(records, found.model.name, progress=progress)
    result, warnings = found.as_dict(), [*campaign.warnings, *found.warnings]
    result["ranking"] = [_ranking_row(each) for each in ranked]
    warnings += [
        coded(warning).about(each.found.model.name)
        for each in ranked[1:]
        for warning in each.found.model.warnings
        if warning not in found.warnings
    ]
    if saving.out:
        saving.save_samples(
            saved.posterior, ": a second posterior, of all the data" * bool(holdout)
        )
        warnings += [
            coded(warning).about("The saved posterior")
            for warning in saved.model.warnings
            if warning not in warnings
        ]
        result["saved"] = {"path": saving.out, "second_fit": bool(holdout), **saved.as_dict()}
    saving.save_figures(found.posterior, found.plot)
    summary = list(_summary(found, result["ranking"]))
    if checked := campaign.validate(saved.model):
        from mrdamper.views.report.validation_tables import validation_table

        result |= checked.as_dict()
        summary.append(validation_table(checked))
        warnings += checked.warnings
    output.finish(result, *summary, warnings=warnings, as_json=as_json)


def _model_names(given: str) -> list[str]:
    from mrdamper.analysis.fitting.fit import models_to_fit

    names = None if given == "all" else [name.strip() for name in given.split(",")]
    return [given] if given == "auto" else [model.name for model in models_to_fit(names)]


def _ranking_row(ranked: "RankedModel") -> dict[str, Any]:
    found = ranked.found
    return {
        "model": found.model.name,
        "log_evidence": found.posterior.log_evidence,
        "probability": ranked.probability,
        "error_percent": found.error_percent,
        "holdout_error_percent": found.holdout_error_percent,
        "trusted": found.posterior.trusted,
    }


def _summary(found: "DamperPosterior", ranking: list[dict[str, Any]]) -> Iterator[output.Part]:
    if len(ranking) > 1:
        columns = ["model", "log evidence", "probability", "error (%)", "held out (%)", "trusted"]
        yield Table(
            "",
            columns,
            [
                [name, f"{evidence:.1f}", round(odds, 3), *errors, "yes" if trusted else "no"]
                for name, evidence, odds, *errors, trusted in map(dict.values, ranking)
            ],
        )
        yield ""
    yield f"{found.model.name}: {found.model.equations.summary}"
    yield from posterior_summary(found.posterior)
    floor_n, share = (found.posterior.noise[key].mean() for key in ("floor_n", "share"))
    yield f"Noise: {floor_n:.3g} N and {share:.1%} of the force, added in squares."
    yield found.intervals_cover
    yield found.summary()
