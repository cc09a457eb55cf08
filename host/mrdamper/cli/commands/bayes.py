from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.analysis import Files
from mrdamper.cli.options.constraints import ConstraintFlags
from mrdamper.cli.options.flags import flag
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.cli.options.sampling import (
    PosteriorFiles,
    SamplingFlags,
    posterior_summary,
    sampling_flag,
)
from mrdamper.tables import Table, by_heading, values_of
from mrdamper.warning import about

if TYPE_CHECKING:
    from mrdamper.analysis.bayes.ranking import RankedModel


def command(
    files: Files,
    reading: ReadFlags,
    constraints: ConstraintFlags,
    sampling: SamplingFlags,
    saving: PosteriorFiles,
    model: Annotated[
        str,
        flag(
            "The model, as fit takes it. Give several (dahl,series), or all, to rank them.", "NAME"
        ),
    ] = "auto",
    holdout: flags.Holdout = 0.0,
    centre: flags.CommonZeros = False,
    from_prior: Annotated[
        bool, sampling_flag("Search the whole prior, and not only around the best fit. Slower.")
    ] = False,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Find how sure a fit is: each parameter's interval, and a band on the predicted force."""
    names = _model_names(model)
    campaign = reading.campaign(files)
    sample = partial(
        mrdamper.sample_damper,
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
        ranked = mrdamper.rank_models(
            [sample(records, name, holdout=holdout, progress=progress) for name in names]
        )
        saved = found = ranked[0].found
        if saving.out and holdout:
            saved = sample(records, found.model.name, progress=progress)
    result = values_of(found) | {"ranking": ranked}
    warnings = [*campaign.warnings, *found.warnings]
    for other in (each.found.model for each in ranked[1:]):
        warnings += about(other.name, [w for w in other.warnings if w not in found.warnings])
    if saving.out:
        second = ": a second posterior, of all the data" if holdout else ""
        saving.save_samples(saved.posterior, second)
        own = [warning for warning in saved.model.warnings if warning not in warnings]
        warnings += about("The saved posterior", own)
        result["saved"] = {"path": saving.out, "second_fit": bool(holdout), **values_of(saved)}
    saving.save_figures(found.posterior, found.plot)
    checked = campaign.validate(saved.model)
    output.finish(
        result | values_of(checked),
        *_summary(found, ranked),
        checked.table(),
        warnings=[*warnings, *checked.warnings],
        as_json=as_json,
    )


def _model_names(given: str) -> list[str]:
    from mrdamper.analysis.fitting.fit import models_to_fit

    names = None if given == "all" else [name.strip() for name in given.split(",")]
    return [given] if given == "auto" else [model.name for model in models_to_fit(names)]


def _summary(
    found: "mrdamper.DamperPosterior", ranked: "list[RankedModel]"
) -> Iterator[output.Part]:
    if len(ranked) > 1:
        yield Table.of("", by_heading(type(ranked[0]), ranked))
        yield ""
    yield f"{found.model.name}: {found.model.equations.summary}"
    yield from posterior_summary(found.posterior)
    floor_n, share = (found.posterior.noise[key].mean() for key in ("floor_n", "share"))
    yield f"Noise: {floor_n:.3g} N and {share:.1%} of the force, added in squares."
    yield found.intervals_cover
    yield found.summary()
