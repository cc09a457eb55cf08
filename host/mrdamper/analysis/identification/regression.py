"""Kaul's, a selected and the physical regressor, as one thing that can learn and run free."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mrdamper.analysis.identification.excitation import excited_directions
from mrdamper.analysis.identification.free_run import free_run
from mrdamper.analysis.identification.least_squares import LeastSquares, solve
from mrdamper.analysis.identification.term_estimators import track_terms
from mrdamper.analysis.identification.terms import (
    PAPER_TERMS,
    Term,
    parse_terms,
    regressor_chunks,
)
from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import FrontEnd
from mrdamper.estimators.learnt_model import model_from_theta
from mrdamper.estimators.offline import EstimatorRun, run_estimators
from mrdamper.estimators.physical import PhysicalRegressor
from mrdamper.estimators.physical_terms import term_chunks
from mrdamper.estimators.quantities import Quantity, quantities_of
from mrdamper.estimators.settings import Arithmetic, EstimatorSettings
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel
from mrdamper.records.drive_levels import drive_varies
from mrdamper.records.record import Record


@dataclass(frozen=True)
class Regression(ABC):
    """Terms and θ are in mm, s and N, and explain the force less the settings' offset."""

    settings: EstimatorSettings
    arithmetic: Arithmetic
    tuning_seconds: float = field(default=0.0, kw_only=True)

    @abstractmethod
    def theta_units(self, record: Record) -> dict[str, str]:
        """Each term's name, with the unit of its coefficient."""

    @abstractmethod
    def chunks(self, record: Record) -> Iterator[tuple[slice, Floats]]:
        """Each run of samples that has a regressor, with that regressor."""

    @abstractmethod
    def free_run(self, record: Record, theta: Floats, limit_n: float) -> Floats:
        """NaN from where the force passes `limit_n`."""

    def track(self, record: Record, history_points: int) -> EstimatorRun:
        return run_estimators(record, self.settings, self.arithmetic, history_points=history_points)

    def for_free_run(self, training: Record) -> "Regression":
        return self

    def excited_directions(self, record: Record, fit: LeastSquares) -> int:
        return fit.rank

    def model(self, record: Record, fit: LeastSquares) -> DamperModel | None:
        return None

    def quantities(self, record: Record, fit: LeastSquares) -> tuple[Quantity, ...]:
        return ()

    def solve(self, record: Record) -> LeastSquares:
        offset_n = self.settings.force_offset_n
        return solve((phi, record.force_n[rows] - offset_n) for rows, phi in self.chunks(record))

    def one_step(self, record: Record, theta: Floats) -> Floats:
        predicted_n = np.full(len(record), np.nan)
        for rows, phi in self.chunks(record):
            predicted_n[rows] = phi @ theta + self.settings.force_offset_n
        return predicted_n


@dataclass(frozen=True)
class _Lagged(Regression):
    terms: tuple[Term, ...]

    def theta_units(self, record: Record) -> dict[str, str]:
        return {str(term): term.theta_unit(record.drive_unit) for term in self.terms}

    def chunks(self, record: Record) -> Iterator[tuple[slice, Floats]]:
        return regressor_chunks(self._less_offsets(record), self.terms)

    def free_run(self, record: Record, theta: Floats, limit_n: float) -> Floats:
        force_n = free_run(self._less_offsets(record), self.terms, theta, limit_n)
        return force_n + self.settings.force_offset_n

    def excited_directions(self, record: Record, fit: LeastSquares) -> int:
        return excited_directions(self._less_offsets(record), self.terms, fit)

    def _less_offsets(self, record: Record) -> Record:
        offset_mm, offset_n = self.settings.displacement_offset_mm, self.settings.force_offset_n
        if not (offset_mm or offset_n):
            return record
        x, force = record.displacement_mm - offset_mm, record.force_n - offset_n
        return replace(record, displacement_mm=x, force_n=force)


class _Paper(_Lagged):
    def for_free_run(self, training: Record) -> Regression:
        """With no constant term, a gas force or an off-centre stroke would make it diverge."""
        means = replace(
            self.settings,
            displacement_offset_mm=float(training.displacement_mm.mean()),
            force_offset_n=float(training.force_n.mean()),
        )
        return replace(self, settings=means)


class _Selected(_Lagged):
    """Never centred: products chosen for the channels as they are would change their meaning."""

    def track(self, record: Record, history_points: int) -> EstimatorRun:
        record = self._less_offsets(record)
        run = track_terms(record, self.terms, self.settings, self.arithmetic, history_points)
        for predicted_n in run.predicted_n.values():
            predicted_n += self.settings.force_offset_n
        return run


class _Physical(Regression):
    def theta_units(self, record: Record) -> dict[str, str]:
        regressor = self._regressor(record)
        return dict(zip(regressor.names, regressor.theta_units, strict=True))

    def chunks(self, record: Record) -> Iterator[tuple[slice, Floats]]:
        regressor = self._regressor(record)
        return term_chunks(record, regressor.constants, regressor.offsets[0])

    def free_run(self, record: Record, theta: Floats, limit_n: float) -> Floats:
        """No term holds a force, so this is the one-step prediction, and it cannot diverge."""
        return self.one_step(record, theta)

    def model(self, record: Record, fit: LeastSquares) -> DamperModel:
        regressor = self._regressor(record)
        constants = regressor.constants
        if constants.uses_drive and record.drive is not None and not drive_varies(record.drive):
            # Its gains were fitted to the drive's noise.
            settings = replace(self.settings, physical=replace(constants, uses_drive=False))
            undriven = replace(self, settings=settings)
            return undriven.model(record, undriven.solve(record))
        return model_from_theta(fit.theta, regressor, record)

    def quantities(self, record: Record, fit: LeastSquares) -> tuple[Quantity, ...]:
        return quantities_of(fit.theta, self._regressor(record), record)

    def _regressor(self, record: Record) -> PhysicalRegressor:
        return PhysicalRegressor(self.settings, FrontEnd.fitted_to(record))


def regression_for(
    settings: EstimatorSettings,
    arithmetic: Arithmetic,
    training: Sequence[Record],
    terms: str | Sequence[str] | None = None,
) -> Regression:
    """The physical regressor is tuned on `training`, unless the settings hold its constants."""
    if not settings.kind.learns_model:
        chosen = PAPER_TERMS if terms is None else parse_terms(terms)
        return (_Paper if chosen == PAPER_TERMS else _Selected)(settings, arithmetic, chosen)
    if terms is not None:
        raise InputError(
            f"{option('terms')} is a regressor of its own. Leave out {option('regressor')} "
            "physical."
        )
    if settings.physical is not None:
        return _Physical(settings, arithmetic)
    from mrdamper.analysis.identification.tuning import tune_physical  # brings in scipy.optimize

    # One chunk first, so that compiling is no part of the time.
    next(_Physical(settings, arithmetic).chunks(training[0]))
    began = time.perf_counter()
    tuned = tune_physical(training, settings)
    return _Physical(tuned, arithmetic, tuning_seconds=time.perf_counter() - began)
