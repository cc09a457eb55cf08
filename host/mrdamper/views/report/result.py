"""What a report says, apart from how the page shows it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mrdamper.analysis.comparison.result import Comparison
from mrdamper.analysis.cycles.characteristics import Characteristics, fields_of
from mrdamper.analysis.cycles.coverage import NextTest
from mrdamper.display import Displayed
from mrdamper.models.damper import DamperModel
from mrdamper.views.report.findings import Finding

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, kw_only=True)
class Report(Displayed):
    """`comparison` is None if no method could learn from the records."""

    conclusions: tuple[Finding, ...]
    warnings: tuple[str, ...]
    characteristics: Characteristics
    comparison: Comparison | None
    next_test: NextTest | None = None

    @property
    def model(self) -> DamperModel | None:
        """The one that the page describes: the chosen model, fitted to all the runs to fit."""
        final = self.comparison.final if self.comparison else None
        return final.model if final else None

    def as_dict(self) -> dict[str, Any]:
        return {
            "conclusions": [finding._asdict() for finding in self.conclusions],
            "next_test": self.next_test and fields_of(self.next_test, "nearest"),
            "curves": [curve.as_dict() for curve in self.characteristics.curves],
            **(self.comparison.as_dict() if self.comparison else {}),
        }

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.conclusions).set_index("topic")

    def plot(self, **options: Any) -> "Figure":
        return self.characteristics.plot(**options)

    def summary(self) -> str:
        return (self.comparison or self.characteristics).summary()
