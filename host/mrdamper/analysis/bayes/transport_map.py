"""A Student-t density under a quadratic triangular map (Parno and Marzouk 2018).

Along the samples' principal axes, widest first, each coordinate is regressed on the squares and
products of those before it. What is left over is nearly spherical, even for a thin curved ridge.
"""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from mrdamper.arrays import Floats, Indices

_TAIL_CHOICES = (3.0, 6.0, 12.0, 30.0)
_ROBUST_ROUNDS = 6
_SMALLEST_VARIANCE = 1e-13


@dataclass(frozen=True)
class MappedStudent:
    centre: Floats
    to_axes: Floats
    coefficients: Floats  # one row for each term of `_terms`, one column for each axis
    widths: Floats
    freedom: float  # the Student-t's degrees of freedom
    ess: float = math.inf  # of the points that it was fitted to

    @property
    def parameter_count(self) -> int:
        """How many numbers were fitted, which is what a richer mixture must pay for."""
        size = len(self.centre)
        first, _ = _term_factors(size)
        return size * (size + 3) // 2 + int(np.count_nonzero(self.coefficients[first > 0]))

    @property
    def log_volume(self) -> float:
        return float(np.log(self.widths).sum() - np.linalg.slogdet(self.to_axes)[1])

    def to_reference(self, points: Floats) -> Floats:
        along = (points - self.centre) @ self.to_axes
        used = np.asarray(self.coefficients.any(axis=1))
        return np.asarray((along - _terms(along, used) @ self.coefficients[used]) / self.widths)

    def from_reference(self, reference: Floats) -> Floats:
        along = reference * self.widths
        for axis in np.flatnonzero(self.coefficients.any(axis=0)):
            used = self.coefficients[:, axis] != 0
            along[:, axis] += _terms(along, used) @ self.coefficients[used, axis]
        return np.asarray(self.centre + np.linalg.solve(self.to_axes.T, along.T).T)

    def distances(self, points: Floats) -> Floats:
        """Squared distances from the centre, in widths."""
        return np.asarray(np.square(self.to_reference(points)).sum(axis=1))

    def log_density(self, points: Floats) -> Floats:
        log_t = _log_student(self.distances(points), len(self.centre), self.freedom)
        return np.asarray(log_t - self.log_volume)

    def step(self, points: Floats, sizes: Floats, generator: np.random.Generator) -> Floats:
        """Crank-Nicolson moves that leave this density as it is. Size 1 forgets the start.

        A Student-t is a normal of random variance: draw that variance given the point, then move.
        """
        reference = self.to_reference(points)
        whole = sizes == 1
        reference[whole] = 0
        freedom = self.freedom + np.where(whole, 0, len(self.centre))
        variance = (self.freedom + np.square(reference).sum(axis=1)) / generator.chisquare(freedom)
        kicks = generator.standard_normal(reference.shape) * (sizes * np.sqrt(variance))[:, None]
        return self.from_reference(np.sqrt(1 - sizes**2)[:, None] * reference + kicks)

    def predictive(self) -> "MappedStudent":
        """Widened for unseen points: a shape fitted to few is too narrow along some axis."""
        widening = math.sqrt(1 + 2 * len(self.centre) / self.ess)
        return replace(self, widths=self.widths * widening)

    def moved_to(self, centre: Floats) -> "MappedStudent":
        """The same widths about another centre, with no map and the heaviest tails."""
        return replace(
            self, centre=centre, coefficients=0 * self.coefficients, freedom=_TAIL_CHOICES[0]
        )


def fit_student(points: Floats, weights: Floats, ess: float, *, thorough: bool) -> MappedStudent:
    """`weights` sum to 1, and `ess` is the points' effective sample size.

    A symmetric curve leaves no correlation to point the principal axes. So a `thorough` fit also
    tries the parameters' own axes.
    """
    size = points.shape[1]
    weights = _without_outliers(points, weights)
    centre, to_axes = principal_axes(points, weights)
    frames = [to_axes, *(_parameter_axes(to_axes) if thorough and size > 1 else ())]
    shapes = (_fit_along(points, weights, ess, centre, frame) for frame in frames)
    shape = min(shapes, key=lambda each: ess * each.log_volume + 2 * each.parameter_count)
    distances = shape.distances(points)

    def score(freedom: float) -> float:
        shrink = _shrink(freedom)
        log_t = _log_student(distances / shrink**2, size, freedom)
        return float(weights @ log_t - size * math.log(shrink))

    freedom = max(_TAIL_CHOICES, key=score)
    return replace(shape, widths=shape.widths * _shrink(freedom), freedom=freedom, ess=ess)


def principal_axes(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean, and the matrix that takes offsets from it to unit spread along each axis."""
    centre = weights @ points
    offsets = points - centre
    spread = np.maximum(np.sqrt(weights @ offsets**2), 1e-15 * np.abs(centre) + 1e-150)
    offsets /= spread
    variances, axes = np.linalg.eigh((offsets.T * weights) @ offsets)
    widths = np.sqrt(np.maximum(variances, _SMALLEST_VARIANCE))
    return centre, (axes / widths / spread[:, None])[:, ::-1]


def far_distance(size: int) -> float:
    """A squared distance beyond which a point belongs to another peak."""
    return 30 + 6 * size


def _parameter_axes(to_axes: Floats) -> list[Floats]:
    """The same sphere, turned to follow the parameters from the first, and from the last."""
    forward = np.linalg.qr(np.linalg.inv(to_axes))[0]
    backward = np.linalg.qr(np.linalg.inv(to_axes)[:, ::-1])[0]
    return [to_axes @ forward, to_axes @ backward]


def _fit_along(
    points: Floats, weights: Floats, ess: float, centre: Floats, to_axes: Floats
) -> MappedStudent:
    size = len(centre)
    terms = _terms((points - centre) @ to_axes, slice(None))
    gram = (terms.T * weights) @ terms
    coefficients, widths = np.zeros((len(gram), size)), np.ones(size)
    for axis in range(1, size):
        coefficients[:, axis], widths[axis] = _regress(gram, axis, size, ess)
    return MappedStudent(centre, to_axes, coefficients, widths, _TAIL_CHOICES[0])


def _without_outliers(points: Floats, weights: Floats) -> Floats:
    """A few chains left on a distant peak must not stretch the fit to all the others."""
    far = far_distance(points.shape[1])
    trimmed = weights
    for _ in range(_ROBUST_ROUNDS):
        centre, to_axes = principal_axes(points, trimmed)
        distances = np.square((points - centre) @ to_axes).sum(axis=1)
        if distances.max() < far:
            break
        trimmed = weights * (far / np.maximum(distances, far)) ** 2
        trimmed /= trimmed.sum()
    return trimmed


def _regress(gram: Floats, axis: int, size: int, ess: float) -> tuple[Floats, float]:
    """Add the term that explains most of `axis`, for as long as one earns its place."""
    own = (axis + 1) * (axis + 2) // 2  # the terms before this one hold only earlier axes
    linear = list(np.flatnonzero(_term_factors(size)[0][:own] == 0))
    left = gram[: own + 1, : own + 1]
    left = left - left[:, linear] @ left[linear]  # the linear terms are orthonormal
    chosen: list[int] = []
    while len(chosen) < ess / 10 and left[own, own] > _SMALLEST_VARIANCE:
        room = np.diag(left)[:own]
        shares = np.where(room > 1e-9, left[own, :own] ** 2, 0) / np.maximum(room, 1e-9)
        best = int(np.argmax(shares))
        if shares[best] / left[own, own] < (2 + 2 * math.log(own)) / ess:
            break
        chosen.append(best)
        left = left - np.outer(left[best], left[best]) / left[best, best]
    coefficients = np.zeros(len(gram))
    if not chosen:
        return coefficients, 1.0
    used = np.array(linear + chosen)
    coefficients[used] = np.linalg.lstsq(gram[np.ix_(used, used)], gram[used, own])[0]
    # A fit flatters the points that it was made from; widen it by what it would miss of others.
    overfit = (ess + len(chosen)) / (ess - len(chosen))
    return coefficients, math.sqrt(max(left[own, own], _SMALLEST_VARIANCE) * overfit)


@cache
def _term_factors(size: int) -> tuple[Indices, Indices]:
    """Pairs from (1, axis 0, axis 1, ...), so that terms of earlier axes come first."""
    second, first = np.tril_indices(size + 1)
    return first, second


def _terms(along: Floats, used: "np.ndarray | slice") -> Floats:
    first, second = _term_factors(along.shape[1])
    padded = np.column_stack([np.ones(len(along)), along])
    return np.asarray(padded[:, first[used]] * padded[:, second[used]])


def _shrink(freedom: float) -> float:
    """Heavy tails hold some of the variance, so the core is narrower than the spread."""
    return math.sqrt((freedom - 1) / freedom)


def _log_student(distances: Floats, size: int, freedom: float) -> Floats:
    constant = math.lgamma((freedom + size) / 2) - math.lgamma(freedom / 2)
    constant -= size / 2 * math.log(freedom * math.pi)
    return np.asarray(constant - (freedom + size) / 2 * np.log1p(distances / freedom))
