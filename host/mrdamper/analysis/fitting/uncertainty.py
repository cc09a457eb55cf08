"""Standard errors that allow for correlated residuals, and what they say of each parameter."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from mrdamper.analysis.fitting.coordinates import FreeParameter
from mrdamper.analysis.fitting.levenberg_marquardt import LevenbergMarquardt
from mrdamper.analysis.fitting.problem import Problem
from mrdamper.arrays import Floats
from mrdamper.models.smoothing import Smoothing
from mrdamper.records.autoregression import Autoregression, lagged_products
from mrdamper.tables import Column

Status = Literal["determined", "not determined", "at bound", "fixed"]

#: Curvature below this share of the largest is lost in the error of the finite differences.
_FLAT = 1e-11


@dataclass(frozen=True)
class Estimate:
    """One parameter of a fit. `standard_error` is NaN where it is fixed or has no effect."""

    name: Annotated[str, Column("parameter")]
    value: Annotated[float, Column("value")]
    unit: Annotated[str, Column("unit")]
    standard_error: Annotated[float, Column("standard error")]
    part: Annotated[Literal["damper", "rig"], Column("of the")]
    status: Annotated[Status, Column("", lambda it: it.status * (it.status != "determined"))]


@dataclass(frozen=True, eq=False)
class Solution:
    """The best values, and their covariances from noise and from a unit scatter of strength."""

    values: Floats
    smoothing: Smoothing | None
    converged: bool
    from_noise: Floats
    from_scatter: Floats

    def covariance(self, strength_scatter: float) -> Floats:
        return self.from_noise + strength_scatter**2 * self.from_scatter


def solution_at(problem: Problem, best: LevenbergMarquardt) -> Solution:
    """The sandwich (JᵀJ)⁻¹ JᵀΣJ (JᵀJ)⁻¹ in physical units, with Σ from each run's residuals.

    A direction that changes nothing gets the variance of a draw from the whole search range.
    """
    residual, slopes = best.last_linearised()
    curvatures, directions = np.linalg.eigh(slopes @ slopes.T)
    flat = curvatures <= _FLAT * curvatures[-1]
    influence = (directions[:, ~flat] / curvatures[~flat]) @ directions[:, ~flat].T @ slopes
    covariance = np.sum(
        [_scatter(influence[:, it], residual[it]) for it in problem.samples.spans], axis=0
    )
    covariance *= len(residual) / max(len(residual) - len(slopes), 1)
    covariance += directions[:, flat] @ directions[:, flat].T * np.max(best.high - best.low) ** 2
    coordinates = problem.coordinates
    values = coordinates.to_values(best.point)
    stretch = np.outer(*[coordinates.slopes(values)] * 2)
    shifts = _shifts_by_strength(problem, influence, problem.damper(values).force_offset_n)
    covariances = covariance * stretch, shifts.T @ shifts * stretch
    return Solution(values, None, best.converged, *covariances)


def _shifts_by_strength(problem: Problem, influence: Floats, offset_n: float) -> Floats:
    """How far the best point moves for a unit change in each run's strength, as (runs, free)."""
    samples = problem.samples
    groups = samples.sources if any(samples.sources) else range(len(samples.runs))
    force_n = (samples.measured_n - offset_n) * samples.scored_weights
    shifts = np.zeros((max(groups) + 1, len(influence)))
    for group, span in zip(groups, samples.spans, strict=True):
        shifts[group] += np.einsum("ij,j->i", influence[:, span], force_n[span])
    return shifts


def estimate_of(parameter: FreeParameter, value: float, variance: float) -> Estimate:
    error = math.sqrt(max(variance, 0.0))
    near = 1e-6 * (value if parameter.logarithmic else parameter.scale)
    # A value near zero is well known if its error is small beside the forces in the record.
    size = value if parameter.logarithmic else max(abs(value), 0.2 * parameter.scale)
    status: Status = "determined" if error <= 0.5 * size else "not determined"
    if min(value - parameter.low, parameter.high - value) <= near:
        status = "at bound"
    if error > parameter.high - parameter.low and status != "determined":
        error = math.nan
    return Estimate(
        parameter.name,
        value,
        parameter.unit,
        error,
        "rig" if parameter.of_rig else "damper",
        status,
    )


def _scatter(influence: Floats, residual: Floats) -> Floats:
    """influence · Σ · influenceᵀ, with Σ from the residual's autoregression."""
    if not residual.any():
        return np.zeros((len(influence), len(influence)))
    noise = Autoregression.fit(lagged_products(residual, residual), len(residual))
    return noise.covariance_of(influence)
