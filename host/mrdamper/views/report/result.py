"""What a report says, apart from how the page shows it."""

from dataclasses import dataclass, field
from typing import Any

from mrdamper.analysis.comparison.result import Comparison
from mrdamper.analysis.cycles.characteristics import Characteristics
from mrdamper.analysis.cycles.coverage import NextTest
from mrdamper.analysis.endurance.result import Endurance
from mrdamper.display import Displayed
from mrdamper.models.damper import DamperModel
from mrdamper.tables import by_key, values_of
from mrdamper.views.report.findings import Finding


@dataclass(frozen=True, eq=False, kw_only=True)
class Report(Displayed):
    """`comparison` is None if no method could learn from the records.

    The first page's curves are those `shown`: the measured ones, or else the model's.
    """

    _figure, _index = "shown", ("topic",)

    conclusions: tuple[Finding, ...]
    warnings: tuple[str, ...]
    characteristics: Characteristics = field(repr=False)
    shown: Characteristics = field(repr=False)
    comparison: Comparison | None = field(repr=False)
    next_test: NextTest | None = None
    endurance: tuple[Endurance, ...] = ()

    @property
    def model(self) -> DamperModel | None:
        """The one that the page describes: the chosen model, fitted to all the runs to fit."""
        final = self.comparison.final if self.comparison else None
        return final.model if final else None

    @property
    def is_trusted(self) -> bool:
        return bool(self.comparison and self.comparison.trusted_fit)

    @property
    def timed(self) -> Characteristics:
        """A measured response is taken before the model's."""
        return self.characteristics if self.characteristics.responses else self.shown

    def _computed(self) -> dict[str, Any]:
        compared = values_of(self.comparison) if self.comparison else {}
        source = "model" if self.shown.model else "measured"
        curves = {"curves": self.shown.curves, "curves_source": source}
        return {**curves, "fades": self.characteristics.fades, **compared}

    def columns(self) -> dict[str, Any]:
        return by_key(Finding, self.conclusions)

    def summary(self) -> str:
        return (self.comparison or self.characteristics).summary()
