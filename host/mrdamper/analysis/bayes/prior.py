"""What is believed about the parameters before the data are seen."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from mrdamper.arrays import Floats
from mrdamper.errors import InputError


@dataclass(frozen=True)
class Prior:
    """Any joint prior. Its points are rows, with a column for each parameter.

    Args:
        names: The parameters' names.
        draw: Takes a numpy generator and a count, and returns that many points.
        log_density: Takes points, and returns the logarithm of each one's density, or -inf where it
            is impossible. The density must be normalised, or the evidence is wrong.
        positive: The names of those that are always above zero. The sampler may then move in their
            logarithm or reciprocal.

    Example:
        >>> normal = mrdamper.Prior(
        ...     names=("a",),
        ...     draw=lambda generator, count: generator.standard_normal((count, 1)),
        ...     log_density=lambda a: -(a[:, 0] ** 2 + np.log(2 * np.pi)) / 2,
        ... )
        >>> posterior = mrdamper.sample_posterior(normal, lambda a: (a[:, 0] - 2) ** 2 / 2)
        >>> print(f"{posterior.samples.mean():.0f}")
        1
    """

    names: tuple[str, ...]
    draw: Callable[[np.random.Generator, int], Floats]
    log_density: Callable[[Floats], Floats]
    positive: tuple[str, ...] = ()


def independent_prior(marginals: Mapping[str, Any]) -> Prior:
    """Each parameter is `(low, high)`, or a frozen continuous distribution of scipy.stats."""
    if not marginals:
        raise InputError("The prior has no parameters. Give at least one.")
    laws = {name: _distribution(name, marginal) for name, marginal in marginals.items()}

    def draw(generator: np.random.Generator, count: int) -> Floats:
        return np.column_stack([law.rvs(count, random_state=generator) for law in laws.values()])

    def log_density(points: Floats) -> Floats:
        terms = [law.logpdf(column) for law, column in zip(laws.values(), points.T, strict=True)]
        return np.asarray(np.sum(terms, axis=0))

    positive = tuple(name for name, law in laws.items() if law.support()[0] >= 0)
    return Prior(tuple(laws), draw, log_density, positive)


def checked_draws(prior: Prior, generator: np.random.Generator, count: int) -> Floats:
    points = np.asarray(prior.draw(generator, count), dtype=np.float64)
    if points.shape != (count, len(prior.names)):
        raise InputError(
            f"The prior drew shape {points.shape}. "
            f"It must draw {count} rows of {len(prior.names)} parameters."
        )
    return points


def _distribution(name: str, marginal: Any) -> Any:
    if isinstance(marginal, tuple | list) and len(marginal) == 2:
        low, high = marginal
        if not -np.inf < low < high < np.inf:
            raise InputError(f"The prior of {name} is {low} to {high}. Give finite low < high.")
        return stats.uniform(low, high - low)
    if not all(hasattr(marginal, method) for method in ("rvs", "logpdf", "support")):
        raise InputError(
            f"The prior of {name} is {marginal!r}. "
            "Give (low, high), or a distribution such as scipy.stats.norm(0, 1)."
        )
    if np.isnan(marginal.support()).any():
        raise InputError(f"The prior of {name} has impossible arguments. Check its scale.")
    return marginal
