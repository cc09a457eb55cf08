"""Every method on the same records: all learn on one part, and are scored on the rest."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from mrdamper.analysis.campaign.campaign import Campaign, read_campaign
from mrdamper.analysis.comparison import rows
from mrdamper.analysis.comparison.result import REGRESSORS, Comparison, Kind, MethodScore
from mrdamper.analysis.fitting.fit import fit, fit_each, models_to_fit
from mrdamper.analysis.fitting.result import Fit
from mrdamper.analysis.identification.identify import Identification
from mrdamper.analysis.prediction import predict
from mrdamper.arrays import Floats
from mrdamper.cores import mapped, one_blas_thread
from mrdamper.errors import InputError, concerning
from mrdamper.estimators.settings import Arithmetic, EstimatorSettings
from mrdamper.io.read import RecordsLike, read_records
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.progress import Progress, no_progress
from mrdamper.records.drive_levels import common_drive_unit
from mrdamper.records.holdout import split_warnings, training_parts
from mrdamper.records.record import Record
from mrdamper.records.zeros import day_zeros, shifted
from mrdamper.scores import ties_with
from mrdamper.warning import CodedWarning, coded, is_trusted

if TYPE_CHECKING:
    from mrdamper.analysis.bayes.adaptive import AdaptiveSampler
    from mrdamper.analysis.bayes.damper_posterior import DamperPosterior


class NothingLearntError(InputError):
    """The choices are sound, but no method can learn from these records."""


@one_blas_thread()
def compare(
    records: "Campaign | RecordsLike",
    *,
    models: Sequence[str] | None = None,
    saved: Mapping[str, DamperModel] | None = None,
    holdout: float = 0.5,
    centre: bool = False,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Interval] | None = None,
    settings: EstimatorSettings | None = None,
    arithmetic: Arithmetic = "float",
    bayes: "bool | AdaptiveSampler" = False,
    refit: bool = False,
    save_memory: bool = False,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Score the recursive estimators and the fitted models on the same held-out data.

    Each estimator runs on both regressors, and learns a θ for each block. Each model is fitted
    once, to all the records. A method that cannot use the records is left out, with a warning.

    Args:
        records: A `Campaign` or its file, or any number of records, files or DataFrames.
        models: The names of the models to fit. By default, all.
        saved: Models of your own to score too, each under a name.
        holdout: The last share of each block, from 0 to 1, that is kept back to score on.
        centre: Give each record its own sensor zeros, and bring all to the first one's.
        fixed: Parameters to hold, by name, in the units that `DamperModel.units` gives.
        bounds: The lowest and highest value of parameters, by name, in the same units.
        settings: The estimators' gains.
        arithmetic: "float" for float64, or "fixed" for the board's 32-bit integers.
        bayes: Add the posterior of the model that fits best. An `AdaptiveSampler` says how.
        refit: Then fit the chosen model to all the data. A campaign with validation runs always has
            that done, and the result is scored on them.
        save_memory: Of a long campaign, keep only the predictions of the strongest records.
        seed: The same seed gives the same result.
        executor: Runs the work in place of this machine's cores. The result is the same.
        progress: Called with the stage in words, and the share that is done or None.

    Returns:
        A `Comparison`, with a score for each of its `methods`, and the `recommended` model's name.

    Example:
        >>> mrdamper.compare("logs/chirp.csv", models=["bingham", "dahl"]).recommended
        'dahl'
    """
    campaign, settings = read_campaign(records), settings or EstimatorSettings()
    constraints = {"fixed": fixed or {}, "bounds": bounds or {}}
    named = [models] if isinstance(models, str) else models
    names = [model.name for model in models_to_fit(named, [*(fixed or ()), *(bounds or ())])]
    runner = _Runner(campaign, holdout, centre, save_memory, executor, progress or no_progress)
    for name, model in (saved or {}).items():
        runner.add_saved(name, model)
    runner.add_fits(names, constraints)
    for regressor in REGRESSORS:
        runner.add_regressor(replace(settings, regressor=regressor), arithmetic)
    if bayes:
        runner.add_posterior(None if bayes is True else bayes, seed)
    found = runner.result()
    if refit or campaign.to_validate:
        return runner.with_final_fit(found, constraints)
    return found


class _Runner:
    """Runs one method after another, and gathers their scores."""

    def __init__(
        self,
        campaign: Campaign,
        holdout: float,
        centre: bool,
        save_memory: bool,
        executor: Executor | None,
        show: Progress,
    ) -> None:
        if not 0 < holdout < 1:
            raise InputError(
                "Methods are compared on data that they have not seen, so the holdout must lie "
                f"between 0 and 1, not at {holdout:g}. Try 0.5."
            )
        self._records = tuple(read_records(campaign.to_fit))
        common_drive_unit(self._records)
        try:
            if centre:
                zeros = day_zeros(self._records, holdout, range(len(self._records)))
                self._records = tuple(shifted(r, *zeros[at]) for at, r in enumerate(self._records))
        except InputError as error:
            raise NothingLearntError(error) from error
        self._campaign, self._holdout, self._centre = campaign, holdout, centre
        self._executor, self._show = executor, show
        self._shared: dict[str, Any] = {"executor": executor, "progress": show}
        self._shared["days"] = None if centre else campaign.days
        self._trials = rows.trials_of(self._records, holdout, save_memory)
        self._methods: list[MethodScore] = []
        self._identifications: dict[str, tuple[Identification, ...]] = {}
        self._fits: dict[str, Fit] = {}
        self._posterior: DamperPosterior | None = None
        self._refusals: dict[str, list[str]] = {}

    def add_regressor(self, settings: EstimatorSettings, arithmetic: Arithmetic) -> None:
        what = f"the {settings.regressor} regressor"
        show = partial(self._show, f"Learning {what}")
        show(0.0)
        with self._trying(what):
            found = rows.regressor_rows(self._trials, settings, arithmetic, self._executor, show)
            self._methods += found[0]
            self._identifications[settings.regressor] = found[1]

    def add_fits(self, names: Sequence[str], constraints: dict[str, Any]) -> None:
        outcomes: dict[str, Fit | InputError] = {}
        with self._trying(*names):
            if names:
                options = self._shared | constraints
                outcomes = fit_each(self._records, names, holdout=self._holdout, **options)
        for name, found in outcomes.items():
            if isinstance(found, InputError):
                self._refusals.setdefault(str(found), []).append(name)
                continue
            self._show("Scoring the models", len(self._fits) / len(outcomes))
            self._fits[name] = found
            row = self._row_of_fit("fit", found, found.predicted_n, found.warnings)
            # The fit's own score leaves out faulty samples, if that is not all.
            overall = found.holdout_error_percent or row.holdout_error_percent
            self._methods.append(replace(row, holdout_error_percent=overall, trusted=found.trusted))
        if any(constraints.values()) and not self._fits:
            raise InputError(next(iter(self._refusals)))

    def add_saved(self, name: str, model: DamperModel) -> None:
        """The user named this model, so records that it cannot run on are an error."""
        self._show(f"Running {name}", None)
        with concerning(name):
            if self._centre:
                training = max(training_parts(self._records[0], self._holdout), key=len)
                model, records = predict(model, training, centre=True).model, list(self._records)
            else:
                records = self._campaign.aligned(self._holdout, "fit")
            trials = (replace(t, record=r) for t, r in zip(self._trials, records, strict=True))
            runs = list(mapped(partial(rows.saved_run, model), trials, self._executor))
        runs = list(map(self._on_own_zero, range(len(runs)), records, runs))
        self._methods.append(rows.row_of("saved", name, runs, trusted=is_trusted(model.warnings)))

    def add_posterior(self, sampler: "AdaptiveSampler | None", seed: int) -> None:
        from mrdamper.analysis.bayes.damper_posterior import sample_around
        from mrdamper.analysis.bayes.evaluation import Execution

        with self._trying("the posterior"):
            if not self._fits:
                raise InputError("It starts from a fitted model, and there is none.")
            start = min(self._fits.values(), key=lambda found: found.error_percent)
            found = self._posterior = sample_around(
                start,
                holdout=self._holdout,
                seed=seed,
                sampler=sampler,
                execution=Execution(executor=self._executor),
                progress=self._show,
            )
            runs = [prediction.predicted_n for prediction in found.predictions]
            row = self._row_of_fit("posterior", start, runs, found.warnings)
            seconds = start.fit_seconds + found.seconds
            self._methods.append(replace(row, seconds=seconds, trusted=found.posterior.trusted))

    def result(self) -> Comparison:
        if not self._methods:
            raise NothingLearntError(list(self._refusals)[-1])
        first = next(iter(self._identifications.values()), ())
        persistence = [each.persistence_rmse_n for each in first]
        order = [*REGRESSORS, "fit", "saved", "posterior"]
        found = Comparison(
            methods=tuple(sorted(self._methods, key=lambda method: order.index(method.kind))),
            persistence_rmse_n=rows.pooled(persistence, first) if first else None,
            holdout=self._holdout,
            recommended=self._recommended(),
            warnings=(),
            records=self._records,
            identifications=self._identifications,
            fits=self._fits,
            posterior=self._posterior,
            detailed=tuple(at for at, trial in enumerate(self._trials) if trial.is_detailed),
        )
        return replace(found, warnings=tuple(dict.fromkeys(self._warnings(found))))

    def with_final_fit(self, found: Comparison, constraints: dict[str, Any]) -> Comparison:
        """Its warnings take the place of the first fit's, whose numbers would differ a little."""
        if not (chosen := found.chosen):
            return found
        start = self._fits[chosen.name].model
        options = self._shared | constraints
        options["progress"] = lambda _, done: self._show(f"Fitting {start.name} to all", done)
        final = fit(self._records, start.name, start=start, **options)
        validation = self._campaign.validate(final.model, self._executor)
        own = self._own(final.warnings)
        lasting = (w for w in chosen.warnings if coded(w).withdraws_trust and final.trusted)
        warnings = self._warnings(found, [*own, *lasting])
        return replace(
            found,
            final=final,
            validation=validation,
            warnings=tuple(dict.fromkeys([*warnings, *validation.warnings])),
        )

    @contextmanager
    def _trying(self, *methods: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._refusals.setdefault(error.message, []).extend(methods)

    def _row_of_fit(
        self, kind: Kind, found: Fit, predicted_n: Sequence[Floats], warnings: Iterable[str]
    ) -> MethodScore:
        def run(at: int) -> rows.FreeRun:
            record = found.records[at]
            trial = replace(self._trials[at], record=record).with_faults(found.record_faults[at])
            return self._on_own_zero(at, record, trial.scored(predicted_n[at]))

        runs = list(mapped(run, range(len(self._trials))))
        others = {"seconds": found.fit_seconds, "warnings": self._own(warnings)}
        return rows.row_of(kind, found.model.name, runs, **others)

    def _on_own_zero(self, at: int, shifted: Record, run: rows.FreeRun) -> rows.FreeRun:
        """A force predicted on another day's zero, brought back to stand beside the measured."""
        zero_n = self._records[at].force_n[0] - shifted.force_n[0]
        return replace(run, force_n=run.force_n + zero_n) if zero_n else run

    def _own(self, warnings: Iterable[str]) -> tuple[str, ...]:
        of_records = {warning for record in self._records for warning in record.warnings}
        return tuple(text for text in dict.fromkeys(warnings) if text not in of_records)

    def _recommended(self) -> str | None:
        trusted = [method for method in self._methods if method.kind == "fit" and method.trusted]
        lowest = min((method.rank for method in trusted), default=0.0)
        tied = [method.name for method in trusted if ties_with(method.rank, lowest)]
        return min(tied, key=lambda name: len(self._fits[name].best), default=None)

    def _warnings(self, found: Comparison, of_chosen: Sequence[str] | None = None) -> Iterator[str]:
        """Of the fits, only the one that a reader would take has its warnings repeated here."""
        yield from self._campaign.warnings
        for record in self._records:
            yield from record.warnings
            yield from split_warnings(record, self._holdout)
        for reason, methods in self._refusals.items():
            yield CodedWarning("method-left-out", f"Left out: {', '.join(methods)}. ", reason)
        for method in found.methods:
            if method.kind != "fit" or method is found.chosen:
                texts = method.warnings if of_chosen is None or method.kind != "fit" else of_chosen
                yield from (coded(warning).about(method.title) for warning in texts)
