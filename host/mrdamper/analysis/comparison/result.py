"""What a comparison returns."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal

from mrdamper.analysis.campaign.validation import Validation
from mrdamper.analysis.fitting.result import Fit
from mrdamper.analysis.identification.identify import Identification
from mrdamper.arrays import Floats
from mrdamper.display import Displayed
from mrdamper.estimators.settings import RegressorName
from mrdamper.records.labels import METHOD_TITLES, counted
from mrdamper.records.record import Record
from mrdamper.tables import Column, by_key, values_of

if TYPE_CHECKING:
    from mrdamper.analysis.bayes.damper_posterior import DamperPosterior

Kind = Literal["paper", "physical", "fit", "saved", "posterior"]
REGRESSORS: tuple[RegressorName, ...] = ("paper", "physical")


def error_cell(error_percent: float | None) -> float | str:
    return "diverged" if error_percent is None else error_percent


@dataclass(frozen=True, eq=False, kw_only=True)
class MethodScore:
    """`name` is an estimator's if `kind` is a regressor, and otherwise a model's.

    Only regressors have a `one_step_rmse_n`. `holdout_error_percent` scores the free run over all
    records, and `record_errors_percent` over each; None means that it diverged. `seconds` is the
    time taken to learn.
    """

    kind: Kind
    name: Annotated[str, Column("method", lambda it: it.title)]
    one_step_rmse_n: Annotated[float | None, Column("one-step RMSE (N)")] = None
    holdout_error_percent: Annotated[
        float | None,
        Column("held-out free run (%)", lambda it: error_cell(it.holdout_error_percent)),
    ]
    record_errors_percent: tuple[float | None, ...]
    seconds: Annotated[float | None, Column("learning (s)")] = None
    trusted: bool = True
    warnings: tuple[str, ...] = ()
    free_run_n: tuple[Floats, ...] = field(repr=False)

    @property
    def title(self) -> str:
        if self.kind in REGRESSORS:
            return f"{self.kind} {METHOD_TITLES[self.name]}"
        return f"{self.name} posterior" if self.kind == "posterior" else self.name

    @property
    def rank(self) -> float:
        """The held-out error, by which a method that has none comes last."""
        error = self.holdout_error_percent
        return math.inf if error is None or math.isnan(error) else error


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison(Displayed):
    """`methods` is the table; the rest is what each row came from.

    `recommended` names the simplest trusted fit that ties with the best, if any is trusted.
    `identifications` has, for each regressor, one for each of `records`. With `save_memory`, only
    the records in `detailed` keep their predictions and θ histories: the others' are empty.
    `final` is the chosen model fitted again, to all of the records, and `validation` scores that.
    """

    _figure, _index = "comparison.comparison_figure", ("method",)

    methods: tuple[MethodScore, ...]
    persistence_rmse_n: float | None
    holdout: float
    recommended: str | None
    warnings: tuple[str, ...]
    records: tuple[Record, ...] = field(repr=False)
    identifications: dict[str, tuple[Identification, ...]] = field(repr=False)
    fits: dict[str, Fit] = field(repr=False)
    posterior: "DamperPosterior | None" = field(repr=False)
    detailed: tuple[int, ...] = field(default=(0,), repr=False)
    final: Fit | None = field(default=None, repr=False)
    validation: Validation | None = field(default=None, repr=False)

    @property
    def blocks(self) -> int:
        return sum(len(record.block_spans()) for record in self.records)

    @property
    def chosen(self) -> MethodScore | None:
        """The recommended fit, or the best where none is trusted."""
        named = (m for m in self.methods if m.kind == "fit" and m.name == self.recommended)
        return next(named, self.best("fit"))

    @property
    def trusted_fit(self) -> Fit | None:
        """The final fit, if both it and its held-out test can be trusted."""
        return self.final if self.recommended and self.final and self.final.trusted else None

    def best(self, *kinds: Kind) -> MethodScore | None:
        """Find the method with the lowest held-out error.

        Args:
            kinds: Which to look among: "paper", "physical", "fit", "saved" or "posterior".

        Returns:
            Its row of `methods`, or None if no such method ran.

        Example:
            >>> mrdamper.compare("logs/chirp.csv", models=["dahl"]).best("fit", "saved").name
            'dahl'
        """
        ran = [m for m in self.methods if m.kind in kinds and m.holdout_error_percent is not None]
        return min(ran, key=lambda method: method.rank, default=None)

    def headline_methods(self) -> list[MethodScore]:
        """The best of each regressor, the fit to take, and whatever else the user asked for."""
        asked = [method for method in self.methods if method.kind in ("saved", "posterior")]
        return [*filter(None, [*map(self.best, REGRESSORS), self.chosen]), *asked]

    def _computed(self) -> dict[str, Any]:
        result = values_of(self.validation) if self.validation else {}
        if self.final:
            result["final_fit"] = self.final
        if found := self.posterior:
            coverage = {"model": found.model.name, "holdout_coverage_90": found.holdout_coverage_90}
            result["posterior"] = coverage | values_of(found.posterior)
        return result

    def columns(self) -> dict[str, Any]:
        columns = by_key(MethodScore, self.methods)
        del columns["record_errors_percent"], columns["warnings"]
        return columns | {"method": [method.title for method in self.methods]}

    def summary(self) -> str:
        text = f"{counted(len(self.methods), 'method')} on {counted(len(self.records), 'record')}"
        if not (self.recommended and self.chosen):
            return f"{text}; no fitted model is recommended."
        return f"{text}; {self.recommended} is recommended, held-out error {self.chosen.rank:.3g}%."
