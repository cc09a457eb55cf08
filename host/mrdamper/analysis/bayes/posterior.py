"""Samples from a posterior, with all that is needed to judge them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import softmax

from mrdamper.analysis.bayes.outcome import Level
from mrdamper.analysis.bayes.summary import Marginal, summarise
from mrdamper.arrays import Floats, Indices
from mrdamper.display import Displayed
from mrdamper.warning import is_trusted

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, kw_only=True)
class Posterior(Displayed):
    """`samples` has one equally weighted point in each row, and one column for each of `names`.

    `noise` holds the error model's quantities, with a row for each sample. `subject` says, in
    JSON's types, what was sampled. If not `trusted`, the `warnings` say why. A parameter in `vague`
    is never called identifiable, however much of a very wide prior the data have ruled out.
    """

    names: tuple[str, ...]
    units: tuple[str, ...]
    samples: Floats
    log_likelihood: Floats
    log_prior: Floats
    prior_samples: Floats
    log_evidence: float
    log_evidence_error: float
    effective_samples: float
    levels: tuple[Level, ...]
    sampler: str
    seed: int
    trusted: bool
    warnings: tuple[str, ...] = ()
    vague: tuple[str, ...] = ()
    noise: Mapping[str, Floats] = field(default_factory=dict)
    subject: Mapping[str, Any] = field(default_factory=dict)

    _figure = "posterior.marginals_figure"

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

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each parameter's marginal."""
        import pandas

        return pandas.DataFrame(map(asdict, self.parameters)).set_index("name")

    def as_dict(self) -> dict[str, Any]:
        """The summary that the commands print as JSON."""
        return {
            "parameters": [asdict(marginal) for marginal in self.parameters],
            "trusted": self.trusted,
            "log_evidence": self.log_evidence,
            "log_evidence_error": self.log_evidence_error,
            "effective_samples": self.effective_samples,
            "evaluations": self.evaluations,
            "levels": len(self.levels),
            "level_records": [asdict(level) for level in self.levels],
            "sampler": self.sampler,
            "seed": self.seed,
        }
