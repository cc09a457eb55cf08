"""Which model the records support: posteriors side by side, by their evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from scipy.special import softmax

from mrdamper.analysis.bayes.damper_posterior import DamperPosterior
from mrdamper.errors import InputError
from mrdamper.tables import Column


@dataclass(frozen=True, eq=False)
class RankedModel:
    """`probability` is among the trusted models, all alike beforehand. It is NaN for the others."""

    found: DamperPosterior = field(repr=False)
    model: Annotated[str, Column("model")]
    log_evidence: Annotated[float, Column("log evidence", lambda it: f"{it.log_evidence:.1f}")]
    probability: Annotated[float, Column("probability", lambda it: round(it.probability, 3))]
    error_percent: Annotated[float, Column("error (%)")]
    holdout_error_percent: Annotated[float | None, Column("held out (%)")]
    trusted: Annotated[bool, Column("trusted")]


def rank_models(posteriors: Sequence[DamperPosterior]) -> list[RankedModel]:
    """Say which of several models the records support best, by their evidence.

    Args:
        posteriors: From `sample_damper`, all with the same records and holdout.

    Returns:
        A row for each, with its `model`, `log_evidence` and `probability`. The best comes first,
        and those that are not trusted come last.

    Example:
        >>> found = [mrdamper.sample_damper("logs/chirp.csv", it) for it in ("bingham", "dahl")]
        >>> mrdamper.rank_models(found)[0].model
        'dahl'
    """
    for found in posteriors[1:]:
        if not _learnt_alike(posteriors[0], found):
            raise InputError(
                "Evidences compare only on the same samples. "
                "Sample every model with the same records and holdout."
            )
    ranked = sorted(posteriors, key=_merit, reverse=True)
    evidences = [found.posterior.log_evidence for found in ranked if found.posterior.trusted]
    odds = softmax(evidences).tolist() if evidences else []
    odds += [math.nan] * (len(ranked) - len(odds))
    return list(map(_ranked, ranked, odds))


def _ranked(found: DamperPosterior, probability: float) -> RankedModel:
    evidence, trusted = found.posterior.log_evidence, found.posterior.trusted
    errors = found.error_percent, found.holdout_error_percent
    return RankedModel(found, found.model.name, evidence, probability, *errors, trusted)


def _merit(found: DamperPosterior) -> tuple[bool, float]:
    evidence = found.posterior.log_evidence
    return found.posterior.trusted, -math.inf if math.isnan(evidence) else evidence


def _learnt_alike(first: DamperPosterior, second: DamperPosterior) -> bool:
    one, other = (np.concatenate([r.force_n for r in found.records]) for found in (first, second))
    return first.holdout == second.holdout and np.array_equal(one, other)
