"""Every method on the same records: all learn on one part, and are scored on the rest."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from mrdamper.arrays import Floats, Mask
from mrdamper.cycles.characteristics import fields_of
from mrdamper.errors import InputError
from mrdamper.estimators.settings import Arithmetic, EstimatorSettings, RegressorName
from mrdamper.fitting.fit import Fit, fit
from mrdamper.identification.frozen import free_run_error_percent
from mrdamper.identification.identify import Identification, identify
from mrdamper.models.damper import DamperModel
from mrdamper.models.prediction import predict
from mrdamper.models.registry import fittable_models
from mrdamper.progress import Progress, no_progress
from mrdamper.records.holdout import scored_samples, split_warnings, training_parts
from mrdamper.records.labels import METHOD_TITLES, listed
from mrdamper.records.record import Record
from mrdamper.records.suitability import as_records, common_drive_unit
from mrdamper.records.zeros import with_common_zeros
from mrdamper.scores import ties_with
from mrdamper.warning import CodedWarning, coded

if TYPE_CHECKING:
    from mrdamper.bayes.adaptive import AdaptiveSampler
    from mrdamper.bayes.dampers import DamperPosterior

Kind = Literal["paper", "physical", "fit", "saved", "posterior"]
REGRESSORS: tuple[RegressorName, ...] = ("paper", "physical")


class NothingLearntError(InputError):
    """The choices are sound, but no method can learn from these records."""


@dataclass(frozen=True, eq=False, kw_only=True)
class MethodScore:
    """`name` is an estimator's if `kind` is a regressor, and otherwise a model's.

    Only regressors have a `one_step_rmse_n`. `holdout_error_percent` scores the free run over all
    records, and `record_errors_percent` over each; None means that it diverged. `seconds` is the
    time taken to learn.
    """

    kind: Kind
    name: str
    one_step_rmse_n: float | None = None
    holdout_error_percent: float | None
    record_errors_percent: tuple[float | None, ...]
    seconds: float | None = None
    trusted: bool = True
    warnings: tuple[str, ...] = ()
    free_run_n: tuple[Floats, ...] = field(repr=False)

    @property
    def title(self) -> str:
        if self.kind in REGRESSORS:
            return f"{self.kind} {METHOD_TITLES[self.name]}"
        return f"{self.name} posterior" if self.kind == "posterior" else self.name


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    """`methods` is the table; the rest is what each row came from.

    `recommended` names the simplest trusted fit that ties with the best, if any is trusted.
    `identifications` has, for each regressor, one for each of `records`.
    """

    methods: tuple[MethodScore, ...]
    persistence_rmse_n: float | None
    holdout: float
    recommended: str | None
    warnings: tuple[str, ...]
    records: tuple[Record, ...] = field(repr=False)
    identifications: dict[str, tuple[Identification, ...]] = field(repr=False)
    fits: dict[str, Fit] = field(repr=False)
    posterior: "DamperPosterior | None" = field(repr=False)

    @property
    def blocks(self) -> int:
        return sum(len(record.block_spans()) for record in self.records)

    def best(self, *kinds: Kind) -> MethodScore | None:
        """The method of these kinds with the lowest held-out error."""
        ran = [m for m in self.methods if m.kind in kinds and m.holdout_error_percent is not None]
        return min(ran, key=_error, default=None)

    def as_dict(self) -> dict[str, Any]:
        result = {
            "holdout": self.holdout,
            "persistence_rmse_n": self.persistence_rmse_n,
            "recommended": self.recommended,
            "methods": [fields_of(method, "free_run_n") for method in self.methods],
        }
        if found := self.posterior:
            coverage = {"model": found.model.name, "holdout_coverage_90": found.holdout_coverage_90}
            return result | {"posterior": coverage | found.posterior.as_dict()}
        return result


def compare(
    records: Record | Sequence[Record],
    *,
    models: Sequence[str] | None = None,
    saved: Mapping[str, DamperModel] | None = None,
    holdout: float = 0.5,
    centre: bool = False,
    settings: EstimatorSettings | None = None,
    arithmetic: Arithmetic = "float",
    bayes: "bool | AdaptiveSampler" = False,
    seed: int = 0,
    progress: Progress | None = None,
) -> Comparison:
    """Both regressors under each estimator, a fit of each of `models` (or all), and `saved` models.

    A regressor learns a θ for each block, and a fit one model for all the records. `centre` brings
    all to the first record's zeros. `bayes` adds the posterior of the model that fits the training
    part best. A method that cannot use the records is left out, with a warning.
    """
    records, settings = as_records(records), settings or EstimatorSettings()
    names = _models_to_fit(records, models, holdout)
    try:
        if centre:
            records = tuple(with_common_zeros(records, holdout))
        runner = _Runner(records, holdout, progress or no_progress)
    except InputError as error:
        raise NothingLearntError(str(error)) from error
    for regressor in REGRESSORS:
        runner.add_regressor(replace(settings, regressor=regressor), arithmetic)
    for name in names:
        runner.add_fit(name)
    for name, model in (saved or {}).items():
        runner.add_saved(name, model, centre)
    if bayes:
        runner.add_posterior(None if bayes is True else bayes, seed)
    return runner.result()


def _models_to_fit(
    records: Sequence[Record], models: Sequence[str] | None, holdout: float
) -> list[str]:
    if not 0 < holdout < 1:
        raise InputError(
            "Methods are compared on data that they have not seen, so the holdout must lie "
            f"between 0 and 1, not at {holdout:g}. Try 0.5."
        )
    common_drive_unit(records)
    known = list(fittable_models())
    names = known if models is None else [models] if isinstance(models, str) else models
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"There is no model {unknown[0]!r} to fit. Choose among {listed(known)}.")
    return list(dict.fromkeys(names))


def _error(method: MethodScore) -> float:
    error = method.holdout_error_percent
    return math.inf if error is None or math.isnan(error) else error


class _Runner:
    """Runs one method after another, and gathers their scores."""

    def __init__(self, records: tuple[Record, ...], holdout: float, show: Progress) -> None:
        self._records, self._holdout, self._show = records, holdout, show
        self._scored: list[Mask] = [scored_samples(record, holdout) for record in records]
        self._methods: list[MethodScore] = []
        self._identifications: dict[str, tuple[Identification, ...]] = {}
        self._fits: dict[str, Fit] = {}
        self._posterior: DamperPosterior | None = None
        self._refusals: dict[str, list[str]] = {}

    def add_regressor(self, settings: EstimatorSettings, arithmetic: Arithmetic) -> None:
        kind = settings.regressor
        with self._trying(f"the {kind} regressor"):
            found = self._identifications[kind] = tuple(
                identify(record, settings, arithmetic=arithmetic, holdout=self._holdout)
                for record in self._records
            )
            for name in METHOD_TITLES:
                results = [each.methods[name] for each in found]
                runs = [result.free_run_n for result in results if result.free_run_n is not None]
                self._methods.append(
                    replace(
                        self._score(kind, name, runs),
                        one_step_rmse_n=_pooled([r.one_step_rmse_n for r in results], found),
                        seconds=sum(result.learning_seconds or 0 for result in results),
                    )
                )

    def add_fit(self, name: str) -> None:
        with self._trying(name):
            found = self._fits[name] = fit(self._records, name, holdout=self._holdout)
            score = self._score("fit", name, found.predicted_n, found.warnings)
            self._methods.append(replace(score, seconds=found.fit_seconds, trusted=found.trusted))

    def add_saved(self, name: str, model: DamperModel, centre: bool) -> None:
        """The user named this model, so records that it cannot run on are an error."""
        try:
            if centre:
                training = max(training_parts(self._records[0], self._holdout), key=len)
                model = predict(model, training, centre=True).model
            runs = [predict(model, record) for record in self._records]
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        warnings = [warning for run in runs for warning in run.warnings]
        score = self._score("saved", name, [run.predicted_n for run in runs], warnings)
        self._methods.append(replace(score, trusted=not model.warnings))

    def add_posterior(self, sampler: "AdaptiveSampler | None", seed: int) -> None:
        from mrdamper.bayes.dampers import sample_around

        with self._trying("the posterior"):
            if not self._fits:
                raise InputError("It starts from a fitted model, and there is none.")
            start = min(self._fits.values(), key=lambda found: found.error_percent)
            found = self._posterior = sample_around(
                start, holdout=self._holdout, seed=seed, sampler=sampler, progress=self._show
            )
            runs = [prediction.predicted_n for prediction in found.predictions]
            score = self._score("posterior", start.model.name, runs, found.warnings)
            seconds = start.fit_seconds + found.seconds
            self._methods.append(replace(score, seconds=seconds, trusted=found.posterior.trusted))

    def result(self) -> Comparison:
        if not self._methods:
            raise NothingLearntError(next(iter(self._refusals)))
        first = next(iter(self._identifications.values()), ())
        persistence = [each.persistence_rmse_n for each in first]
        recommended = self._recommended()
        return Comparison(
            methods=tuple(self._methods),
            persistence_rmse_n=_pooled(persistence, first) if first else None,
            holdout=self._holdout,
            recommended=recommended,
            warnings=tuple(dict.fromkeys(self._warnings(recommended))),
            records=self._records,
            identifications=self._identifications,
            fits=self._fits,
            posterior=self._posterior,
        )

    @contextmanager
    def _trying(self, what: str) -> Iterator[None]:
        self._show(f"Learning {what}", None)
        try:
            yield
        except InputError as error:
            self._refusals.setdefault(str(error), []).append(what)

    def _score(
        self, kind: Kind, name: str, runs: Sequence[Floats], warnings: Sequence[str] = ()
    ) -> MethodScore:
        predicted = [run[at] for run, at in zip(runs, self._scored, strict=True)]
        measured = [r.force_n[at] for r, at in zip(self._records, self._scored, strict=True)]
        of_records = {warning for record in self._records for warning in record.warnings}
        return MethodScore(
            kind=kind,
            name=name,
            holdout_error_percent=free_run_error_percent(np.hstack(predicted), np.hstack(measured)),
            record_errors_percent=tuple(map(free_run_error_percent, predicted, measured)),
            warnings=tuple(text for text in dict.fromkeys(warnings) if text not in of_records),
            free_run_n=tuple(runs),
        )

    def _recommended(self) -> str | None:
        trusted = [method for method in self._methods if method.kind == "fit" and method.trusted]
        lowest = min(map(_error, trusted), default=math.inf)
        tied = [m.name for m in trusted if ties_with(_error(m), lowest)]
        return min(tied, key=lambda name: len(self._fits[name].best), default=None)

    def _warnings(self, recommended: str | None) -> Iterator[str]:
        """Of the fits, only the one that a reader would take has its warnings repeated here."""
        for record in self._records:
            yield from record.warnings
            yield from split_warnings(record, self._holdout)
        for reason, methods in self._refusals.items():
            yield CodedWarning("method-left-out", f"Left out: {', '.join(methods)}. {reason}")
        fits = [method for method in self._methods if method.kind == "fit"]
        taken = recommended or (min(fits, key=_error).name if fits else None)
        for method in self._methods:
            if method.kind != "fit" or method.name == taken:
                yield from (coded(warning).about(method.title) for warning in method.warnings)


def _pooled(rmse_n: Sequence[float], found: Sequence[Identification]) -> float:
    samples = [each.residuals["bls"].samples for each in found]
    return math.sqrt(np.average(np.square(rmse_n), weights=samples))
