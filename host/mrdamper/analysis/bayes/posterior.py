"""Samples from a posterior, with all that is needed to judge them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from mrdamper.analysis.bayes.marginals import Marginal, summarise
from mrdamper.analysis.bayes.outcome import Level
from mrdamper.arrays import Floats, Indices
from mrdamper.display import Displayed
from mrdamper.tables import Table, by_heading, by_key
from mrdamper.warning import is_trusted


@dataclass(frozen=True, eq=False, kw_only=True)
class Posterior(Displayed):
    """`samples` has one equally weighted point in each row, and one column for each of `names`.

    `noise` holds the error model's quantities, with a row for each sample. `subject` says, in
    JSON's types, what was sampled. If not `trusted`, the `warnings` say why. A parameter in `vague`
    is never called identifiable, however much of a very wide prior the data have ruled out.
    """

    names: tuple[str, ...] = field(repr=False)
    units: tuple[str, ...] = field(repr=False)
    samples: Floats = field(repr=False)
    log_likelihood: Floats = field(repr=False)
    log_prior: Floats = field(repr=False)
    prior_samples: Floats = field(repr=False)
    log_evidence: float
    log_evidence_error: float
    effective_samples: float
    levels: tuple[Level, ...]
    sampler: str
    seed: int
    trusted: bool
    warnings: tuple[str, ...] = ()
    vague: tuple[str, ...] = field(default=(), repr=False)
    noise: Mapping[str, Floats] = field(default_factory=dict, repr=False)
    subject: Mapping[str, Any] = field(default_factory=dict, repr=False)

    _figure, _index = "posterior.marginals_figure", ("name",)

    @property
    def evaluations(self) -> int:
        return sum(level.evaluations for level in self.levels)

    @cached_property
    def parameters(self) -> tuple[Marginal, ...]:
        columns = zip(self.names, self.units, self.samples.T, self.prior_samples.T, strict=True)
        marginals = (summarise(*column) for column in columns)
        return tuple(
            replace(each, identifiable=False) if each.name in self.vague else each
            for each in marginals
        )

    @property
    def best(self) -> Floats:
        """The sample that fits the data best."""
        return np.asarray(self.samples[np.argmax(self.log_likelihood)])

    @property
    def paper_weights(self) -> Floats:
        """The weights of equations 17 and 18.

        The samples follow the posterior already, so these count the data twice: they leave a
        mean where it is, but would narrow an interval by √2. No interval here uses them.
        """
        with np.errstate(under="ignore"):
            return np.asarray(softmax(self.log_likelihood + self.log_prior))

    def thinned_rows(self, most: int) -> Indices:
        count = len(self.samples)
        return np.linspace(0, count - 1, min(most, count)).astype(np.int64)

    def with_warnings(self, warnings: Sequence[str]) -> Self:
        trusted = self.trusted and is_trusted(warnings)
        return replace(self, trusted=trusted, warnings=(*self.warnings, *warnings))

    def summary(self) -> str:
        return (
            f"{len(self.names)} parameter(s), {self.effective_samples:,.0f} effective samples, "
            f"log evidence {self.log_evidence:.2f}, {'trusted' if self.trusted else 'NOT trusted'}"
        )

    def columns(self) -> dict[str, Any]:
        return by_key(Marginal, self.parameters)

    def table(self, title: str = "") -> Table:
        return Table.of(title, by_heading(Marginal, self.parameters))

    def _computed(self) -> dict[str, Any]:
        levels = {"levels": len(self.levels), "level_records": self.levels}
        return {"parameters": self.parameters, "evaluations": self.evaluations} | levels
