"""A level's proposal: a mixture of bent densities, fitted to the samples of the level before.

It stands where the paper has a kernel density (equation 17). Every move leaves the mixture
invariant, so one ratio, bridge over proposal, decides every acceptance, whatever the step's size.
"""

from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats, Mask
from mrdamper.bayes.scales import Scales, choose_scales
from mrdamper.bayes.transport_map import Bent, far_distance, fit_bent, principal_axes

_MOST_SPLITS = 4
_MOST_SATELLITES = 8
_SPLIT_ROUNDS = 6
_LEAST_SHARE = 0.1

_Parts = list[tuple[float, Bent]]


@dataclass(frozen=True)
class Proposal:
    scales: Scales
    parts: _Parts

    def log_density(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):
            scaled = np.logaddexp.reduce(_log_parts(self.parts, self.scales.forward(points)))
        return np.asarray(scaled + self.scales.log_slopes(points).sum(axis=1))

    def step(self, points: Floats, sizes: Floats, generator: np.random.Generator) -> Floats:
        """A step of size 1 is a fresh draw; a shorter one stays with a part that explains it."""
        scaled = self.scales.forward(points)
        shares = np.log([share for share, _ in self.parts])[:, None]
        odds = np.where(sizes == 1, shares, _log_parts(self.parts, scaled))
        owners = np.argmax(odds + generator.gumbel(size=odds.shape), axis=0)
        with np.errstate(all="ignore"):
            for place, (_, part) in enumerate(self.parts):
                owned = owners == place
                scaled[owned] = part.step(scaled[owned], sizes[owned], generator)
        return self.scales.backward(scaled)


def fit_proposal(
    points: Floats, weights: Floats, log_bridge: Floats, positive: Mask, worth: float
) -> Proposal:
    """`weights` sum to 1, and the points are worth `worth` independent ones."""
    scales = choose_scales(points, weights, positive)
    scaled = scales.forward(points)
    parts = _fit_parts(scaled, weights, worth, _MOST_SPLITS)
    parts = _with_satellites(parts, scaled, weights, log_bridge - scales.log_slopes(points).sum(1))
    # A peak that is small at this level may be large at the last, so it gets more than its due.
    shares = np.maximum([share for share, _ in parts], min(_LEAST_SHARE, 0.5 / len(parts)))
    return Proposal(
        scales, [(s / shares.sum(), p) for s, (_, p) in zip(shares, parts, strict=True)]
    )


def _log_parts(parts: _Parts, points: Floats) -> Floats:
    return np.array([np.log(share) + part.log_density(points) for share, part in parts])


def _fit_parts(points: Floats, weights: Floats, worth: float, splits: int) -> _Parts:
    """Split first and judge afterwards: halving a row of peaks may gain nothing until the next."""
    whole = [(1.0, fit_bent(points, weights, worth, thorough=splits == _MOST_SPLITS))]
    least_worth = 3 * points.shape[1] + 2
    if splits == 0 or worth < 2 * least_worth:
        return whole
    halves: _Parts = []
    for belonging in _halve(points, weights):
        share = float(weights @ belonging)
        kept = belonging > 0.01
        own = (weights * belonging)[kept] / (weights @ (belonging * kept) or 1)
        own_worth = min(worth * float(weights @ weights) / float(own @ own or np.inf), worth)
        if not own_worth >= least_worth:
            return whole
        found = _fit_parts(points[kept], own, own_worth, splits - 1)
        halves += [(share * inner, part) for inner, part in found]

    def score(parts: _Parts) -> float:
        fit = weights @ np.logaddexp.reduce(_log_parts(parts, points))
        return float(worth * fit - 1.5 * sum(part.free_numbers + 1 for _, part in parts))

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


def _with_satellites(parts: _Parts, points: Floats, weights: Floats, log_bridge: Floats) -> _Parts:
    """Lend a shape to peaks that hold too few points to fit one, so that their chains can move."""
    far = far_distance(points.shape[1])
    ratios = log_bridge - np.logaddexp.reduce(_log_parts(parts, points))
    usual, high = np.quantile(ratios, [0.5, 0.84], weights=weights, method="inverted_cdf")
    lost = ratios > usual + 1.5 + 3 * (high - usual)
    tightest = min((part for _, part in parts), key=lambda part: part.log_volume)
    satellites: _Parts = []
    while lost.any() and len(satellites) < _MOST_SATELLITES:
        highest = int(np.argmax(np.where(lost, log_bridge, -np.inf)))
        satellite = tightest.moved_to(points[highest])
        found = lost & (satellite.distances(points) <= far)
        satellites.append((float(weights[found].sum()), satellite))
        lost &= ~found
    return parts + satellites
