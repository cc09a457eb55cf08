"""What a report says, apart from how the page shows it."""

from dataclasses import dataclass, field
from typing import Any

from mrdamper.analysis.comparison.result import Comparison
from mrdamper.analysis.cycles.characteristics import Characteristics
from mrdamper.analysis.cycles.coverage import NextTest
from mrdamper.display import Displayed
from mrdamper.models.damper import DamperModel
from mrdamper.tables import by_key, values_of
from mrdamper.views.report.findings import Finding


@dataclass(frozen=True, eq=False, kw_only=True)
class Report(Displayed):
    """`comparison` is None if no method could learn from the records."""

    _figure, _index = "characteristics", ("topic",)

    conclusions: tuple[Finding, ...]
    warnings: tuple[str, ...]
    characteristics: Characteristics = field(repr=False)
    comparison: Comparison | None = field(repr=False)
    next_test: NextTest | None = None

    @property
    def model(self) -> DamperModel | None:
        """The one that the page describes: the chosen model, fitted to all the runs to fit."""
        final = self.comparison.final if self.comparison else None
        return final.model if final else None

    def _computed(self) -> dict[str, Any]:
        compared = values_of(self.comparison) if self.comparison else {}
        return {"curves": self.characteristics.curves, **compared}

    def columns(self) -> dict[str, Any]:
        return by_key(Finding, self.conclusions)

    def summary(self) -> str:
        return (self.comparison or self.characteristics).summary()
