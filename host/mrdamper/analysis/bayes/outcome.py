"""What either sampler hands back."""

from dataclasses import dataclass

import numpy as np

from mrdamper.analysis.bayes.target import Population


@dataclass(frozen=True)
class Level:
    """One bridge density. Its variance is `variance_ratio` times the noise's, so 1 at the last."""

    variance_ratio: float
    evaluations: int
    acceptance: float
    distinct_samples: int
    best_log_likelihood: float


@dataclass(frozen=True)
class Outcome:
    samples: Population
    effective_samples: float
    log_evidence: float
    log_evidence_error: float
    levels: tuple[Level, ...]
    warnings: tuple[str, ...]


def describe_level(ratio: float, evaluations: int, acceptance: float, samples: Population) -> Level:
    distinct = len(np.unique(samples.points, axis=0))
    return Level(ratio, evaluations, acceptance, distinct, float(samples.log_likelihood.max()))
