"""A level's proposal: a mixture of mapped Student-t densities, fitted to the level before.

It stands where the MCMC paper has a kernel density (equation 17). Every move leaves the mixture
invariant, so one ratio, bridge over proposal, decides every acceptance, whatever the step's size.
"""

from dataclasses import dataclass

import numpy as np

from mrdamper.analysis.bayes.box_cox import BoxCox, choose_box_cox
from mrdamper.analysis.bayes.transport_map import (
    MappedStudent,
    far_distance,
    fit_student,
    principal_axes,
)
from mrdamper.arrays import Floats, Mask

_MOST_SPLITS = 4
_MOST_SATELLITES = 8
_SPLIT_ROUNDS = 6
_LEAST_SHARE = 0.1

_Components = list[tuple[float, MappedStudent]]


@dataclass(frozen=True)
class Proposal:
    box_cox: BoxCox
    components: _Components

    def log_density(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):
            scaled = np.logaddexp.reduce(
                _log_components(self.components, self.box_cox.forward(points))
            )
        return np.asarray(scaled + self.box_cox.log_slopes(points).sum(axis=1))

    def step(self, points: Floats, sizes: Floats, generator: np.random.Generator) -> Floats:
        """A step of size 1 is a fresh draw; a shorter one stays near a likely component."""
        scaled = self.box_cox.forward(points)
        shares = np.log([share for share, _ in self.components])[:, None]
        odds = np.where(sizes == 1, shares, _log_components(self.components, scaled))
        owners = np.argmax(odds + generator.gumbel(size=odds.shape), axis=0)
        with np.errstate(all="ignore"):
            for place, (_, component) in enumerate(self.components):
                owned = owners == place
                scaled[owned] = component.step(scaled[owned], sizes[owned], generator)
        return self.box_cox.backward(scaled)


def fit_proposal(
    points: Floats, weights: Floats, log_bridge: Floats, positive: Mask, ess: float
) -> Proposal:
    """`weights` sum to 1, and `ess` is the points' effective sample size."""
    box_cox = choose_box_cox(points, weights, positive)
    scaled = box_cox.forward(points)
    components = _fit_components(scaled, weights, ess, _MOST_SPLITS)
    components = [(share, component.predictive()) for share, component in components]
    components = _with_satellites(
        components, scaled, weights, log_bridge - box_cox.log_slopes(points).sum(1)
    )
    # A small peak's shape rests on few points, so chains enter its tails too seldom and it would
    # lose mass. It gets more than its due, which the acceptance ratio then takes back.
    shares = np.maximum(
        [share**0.5 for share, _ in components], min(_LEAST_SHARE, 0.5 / len(components))
    )
    return Proposal(
        box_cox, [(s / shares.sum(), p) for s, (_, p) in zip(shares, components, strict=True)]
    )


def _log_components(components: _Components, points: Floats) -> Floats:
    return np.array(
        [np.log(share) + component.log_density(points) for share, component in components]
    )


def _fit_components(points: Floats, weights: Floats, ess: float, splits: int) -> _Components:
    """Split first and judge afterwards: halving a row of peaks may gain nothing until the next."""
    whole = [(1.0, fit_student(points, weights, ess, thorough=splits == _MOST_SPLITS))]
    least_ess = 3 * points.shape[1] + 2
    if splits == 0 or ess < 2 * least_ess:
        return whole
    halves: _Components = []
    for belonging in _halve(points, weights):
        share = float(weights @ belonging)
        kept = belonging > 0.01
        own = (weights * belonging)[kept] / (weights @ (belonging * kept) or 1)
        own_ess = min(ess * float(weights @ weights) / float(own @ own or np.inf), ess)
        if not own_ess >= least_ess:
            return whole
        found = _fit_components(points[kept], own, own_ess, splits - 1)
        halves += [(share * inner, component) for inner, component in found]

    def score(components: _Components) -> float:
        fit = weights @ np.logaddexp.reduce(_log_components(components, points))
        return float(
            ess * fit - 1.5 * sum(component.parameter_count + 1 for _, component in components)
        )

    return max(whole, halves, key=score)


def _halve(points: Floats, weights: Floats) -> Floats:
    """How much each point belongs to each of two normals, by expectation and maximisation."""
    upper = _clearest_cut(points, weights)
    belonging = np.array([upper, ~upper], dtype=np.float64)
    for _ in range(_SPLIT_ROUNDS):
        odds = []
        for own in belonging * weights:
            if not own.any():
                return belonging
            centre, to_axes = principal_axes(points, own / own.sum())
            distances = np.square((points - centre) @ to_axes).sum(axis=1)
            odds.append(np.log(own.sum()) + np.linalg.slogdet(to_axes)[1] - distances / 2)
        belonging = np.exp(odds - np.logaddexp(*odds))
    return belonging


def _clearest_cut(points: Floats, weights: Floats) -> Mask:
    """The threshold, on any parameter or principal axis, that explains most variance (Otsu)."""
    centre, to_axes = principal_axes(points, weights)
    views = np.hstack([points - centre, (points - centre) @ to_axes])
    views /= np.sqrt(weights @ views**2) + 1e-150
    order = np.argsort(views, axis=0)
    ranked = np.take_along_axis(views, order, axis=0)
    below = np.cumsum(weights[order], axis=0)
    explained = np.cumsum(weights[order] * ranked, axis=0) ** 2 / (below * (1 - below) + 1e-9)
    row, view = np.unravel_index(np.argmax(explained), explained.shape)
    return np.asarray(views[:, view] > ranked[row, view])


def _with_satellites(
    components: _Components, points: Floats, weights: Floats, log_bridge: Floats
) -> _Components:
    """Lend a shape to peaks that hold too few points to fit one, so that their chains can move."""
    far = far_distance(points.shape[1])
    ratios = log_bridge - np.logaddexp.reduce(_log_components(components, points))
    usual, high = np.quantile(ratios, [0.5, 0.84], weights=weights, method="inverted_cdf")
    lost = ratios > usual + 1.5 + 3 * (high - usual)
    tightest = min(
        (component for _, component in components), key=lambda component: component.log_volume
    )
    satellites: _Components = []
    while lost.any() and len(satellites) < _MOST_SATELLITES:
        highest = int(np.argmax(np.where(lost, log_bridge, -np.inf)))
        satellite = tightest.moved_to(points[highest])
        found = lost & (satellite.distances(points) <= far)
        satellites.append((float(weights[found].sum()), satellite))
        lost &= ~found
    return components + satellites
