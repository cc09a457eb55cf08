"""Chooses a regressor term by term, by mean square error and the Fisher statistic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Annotated, Any

import numpy as np

from mrdamper.analysis.identification.identify import Identification, identify
from mrdamper.analysis.identification.least_squares import solve, triangular_factor
from mrdamper.analysis.identification.terms import Factor, Term, regressor_chunks
from mrdamper.arrays import Floats
from mrdamper.display import Displayed
from mrdamper.errors import InputError
from mrdamper.io.read import RecordLike, read_record
from mrdamper.messages import option
from mrdamper.progress import Progress
from mrdamper.records.drive_levels import drive_varies
from mrdamper.records.holdout import training_spans
from mrdamper.records.record import Record
from mrdamper.records.training import check_identifiable
from mrdamper.tables import Column
from mrdamper.warning import CodedWarning

#: Kaul takes a smaller Fisher statistic as too little support for one more term.
FISHER_THRESHOLD = 10.0
MOST_LAGS = 8

# Lengths below this share of where they began are rounding: an exact fit, or a repeated term.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class SelectionStep:
    """`term` went in, or came out again, and left a mean square error of `mse_n2`."""

    term: Annotated[str, Column("term", lambda it: f"{'+' if it.added else '-'} {it.term}")]
    added: bool
    mse_n2: Annotated[float, Column("MSE (N^2)")]
    fisher: Annotated[float, Column("Fisher")]


@dataclass(frozen=True, eq=False)
class Selection(Displayed):
    """The chosen `terms`, which `identify` takes, and the steps that led to them."""

    terms: tuple[str, ...]
    theta: Floats
    standard_errors: Floats
    steps: tuple[SelectionStep, ...]
    candidates: int
    stop_reason: str
    warnings: tuple[str, ...]
    record: Record = field(repr=False)
    fisher_threshold: float = field(repr=False)
    holdout: float = field(repr=False)
    _figure, _index = "identification.selection_figure", ("term",)

    @cached_property
    def runs(self) -> dict[str, Identification]:
        """`identify` by the "selected" terms and by the "paper"'s, run when first asked for."""
        return {
            name: identify(self.record, holdout=self.holdout, terms=terms)
            for name, terms in (("selected", self.terms), ("paper", None))
        }

    def summary(self) -> str:
        return f"{len(self.terms)} of {self.candidates} terms: {', '.join(self.terms)}"

    def columns(self) -> dict[str, Any]:
        return {"term": self.terms, "theta": self.theta, "standard_error": self.standard_errors}

    def _computed(self) -> dict[str, Any]:
        scores = {
            name: {
                "one_step_rmse_n": found.methods["bls"].one_step_rmse_n,
                "holdout_error_percent": found.methods["bls"].holdout_error_percent,
                "durbin_watson": found.residuals["bls"].durbin_watson,
            }
            for name, found in self.runs.items()
        }
        return {**scores, "persistence_rmse_n": self.runs["paper"].persistence_rmse_n}


def select(
    record: RecordLike,
    *,
    lags: int = 3,
    max_terms: int = 16,
    fisher_threshold: float = FISHER_THRESHOLD,
    holdout: float = 0.0,
    progress: Progress | None = None,
) -> Selection:
    """Choose a regressor for a record, term by term.

    It adds the term that most lowers the one-step error, until the gain is no longer significant. A
    term that later ones make needless is taken out again.

    Args:
        record: A `Record`, a file or a DataFrame.
        lags: How many samples a term may look back, from 1 to 8.
        max_terms: The most terms to keep.
        fisher_threshold: A term needs at least this Fisher statistic.
        holdout: The last share of each block, from 0 to 1, that is kept back to score on.
        progress: Called with the stage in words, and the share that is done or None.

    Returns:
        A `Selection`, with the `terms`, their `theta`, and the `steps` that led to them.

    Example:
        >>> chosen = mrdamper.select("run.csv", max_terms=4)
        >>> len(mrdamper.identify("run.csv", terms=chosen.terms).terms)
        4
    """
    _check_limits(lags, max_terms, fisher_threshold)
    record = read_record(record)
    candidates = candidate_terms(record, lags)
    check_identifiable(record, len(candidates))
    spans = training_spans(record, holdout)

    def chunks(terms: Sequence[Term]) -> Iterator[tuple[Floats, Floats]]:
        for rows, matrix in regressor_chunks(record, terms, spans):
            if progress:
                progress("Weighing the terms", rows.start / len(record))
            yield matrix, record.force_n[rows]

    factor, rows = triangular_factor(chunks(candidates))
    if rows <= len(candidates):
        raise InputError(
            f"Too few samples are left to choose on. Give a smaller {option('holdout')}."
        )
    search = _Search(factor, rows, [str(term) for term in candidates])
    stop_reason, finished = search.run(max_terms, fisher_threshold)
    if not search.chosen:
        raise InputError(f"No term explains the force of {record.origin}. Check its columns.")
    terms = [candidates[column] for column in search.chosen]
    fit = solve(chunks(terms))
    cut_short = CodedWarning(
        "too-many-terms",
        f"More than {max_terms} terms are significant. Raise {option('max_terms')} to see them.",
    )
    return Selection(
        terms=tuple(map(str, terms)),
        theta=fit.theta,
        standard_errors=fit.standard_errors,
        steps=tuple(search.steps),
        candidates=len(candidates),
        stop_reason=stop_reason,
        record=record,
        fisher_threshold=fisher_threshold,
        holdout=holdout,
        warnings=record.warnings if finished else (*record.warnings, cut_short),
    )


def _check_limits(lags: int, max_terms: int, fisher_threshold: float) -> None:
    if not 1 <= lags <= MOST_LAGS:
        raise InputError(f"Give from 1 to {MOST_LAGS} lags, not {lags}.")
    if max_terms < 1:
        raise InputError(f"A regressor needs at least 1 term, not {max_terms}.")
    if not fisher_threshold > 0:
        raise InputError(f"The Fisher threshold must be above 0, not {fisher_threshold:g}. Try 10.")


def candidate_terms(record: Record, lags: int) -> list[Term]:
    """The constant, each channel up to `lags` samples back, and the products of two of them."""
    driven = record.drive is not None and drive_varies(record.drive)
    factors = [Factor("v", 1, shape) for shape in ("abs", "sign", "")]
    factors += [
        Factor(signal, lag) for signal in ("xuf" if driven else "xf") for lag in range(1, lags + 1)
    ]
    factors.append(Factor("f", 1, "abs"))
    singles = [Term((factor,)) for factor in factors]
    # Alone, an older velocity only repeats two displacements; in a product it is new.
    factors[3:3] = [Factor("v", lag, shape) for lag in range(2, lags) for shape in ("abs", "")]
    products = [Term(pair) for pair in combinations_with_replacement(factors, 2) if _is_new(*pair)]
    return [Term(), *singles, *products]


def _is_new(first: Factor, second: Factor) -> bool:
    """False for |a|·|a| and sign(a) times a form of a, which other candidates already give."""
    if (first.signal, first.lag) != (second.signal, second.lag):
        return True
    return {first.shape, second.shape} in ({""}, {"", "abs"})


class _Search:
    """Stepwise regression on the triangular factor, so that no step reads the record again."""

    def __init__(self, factor: Floats, rows: int, names: list[str]) -> None:
        lengths = np.linalg.norm(factor[:, :-1], axis=0)
        self._columns = factor[:, :-1] / np.where(lengths > 0, lengths, 1)
        self._target = factor[:, -1]
        self._exact = float(_ROUNDING**2 * self._target @ self._target)
        self._rows, self._names = rows, names
        self.chosen: list[int] = []
        self.steps: list[SelectionStep] = []

    def run(self, max_terms: int, threshold: float) -> tuple[str, bool]:
        """Why the search stopped, and whether it had run out of significant terms."""
        while self._squares(self.chosen) > self._exact:
            best = self._best_addition()
            if best is None:
                return "every other term repeats those chosen", True
            fisher = self._fisher([*self.chosen, best], best)
            if fisher < threshold:
                name = self._names[best]
                return f"the best term left, {name}, has a Fisher statistic of {fisher:.2g}", True
            if len(self.chosen) == max_terms:
                return f"{max_terms} terms is the limit", False
            self.chosen.append(best)
            self._note(best, True, fisher)
            self._prune(threshold)
        return "the fit is exact", True

    def _best_addition(self) -> int | None:
        columns, target = self._beyond(self.chosen, self._columns), self._residual(self.chosen)
        lengths = np.linalg.norm(columns, axis=0)
        gains = np.where(lengths > _ROUNDING, np.abs(target @ columns), 0)
        gains /= np.maximum(lengths, _ROUNDING)
        # Of terms that tie, the first is the simplest.
        return int(np.argmax(gains >= gains.max() * (1 - 1e-9))) if gains.any() else None

    def _prune(self, threshold: float) -> None:
        while len(self.chosen) > 1:
            fisher, weakest = min((self._fisher(self.chosen, at), at) for at in self.chosen[:-1])
            if fisher >= threshold:
                return
            self.chosen.remove(weakest)
            self._note(weakest, False, fisher)

    def _fisher(self, columns: list[int], tested: int) -> float:
        full = max(self._squares(columns), self._exact / self._rows)
        reduced = self._squares([column for column in columns if column != tested])
        return max(reduced - full, 0) / full * (self._rows - len(columns))

    def _note(self, column: int, added: bool, fisher: float) -> None:
        mse_n2 = self._squares(self.chosen) / self._rows
        self.steps.append(SelectionStep(self._names[column], added, mse_n2, fisher))

    def _squares(self, columns: list[int]) -> float:
        return float(np.sum(self._residual(columns) ** 2))

    def _residual(self, columns: list[int]) -> Floats:
        return self._beyond(columns, self._target)

    def _beyond(self, columns: list[int], values: Floats) -> Floats:
        """The part of `values` that `columns` cannot reach."""
        basis = np.linalg.qr(self._columns[:, columns]).Q
        return np.asarray(values - basis @ (basis.T @ values))
