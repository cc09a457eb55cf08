"""What a search for a law gives."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from mrdamper.arrays import Floats
from mrdamper.display import Displayed
from mrdamper.structures.system.structure import Structure
from mrdamper.structures.tuning.tuned_file import save_system
from mrdamper.tables import Column, by_key
from mrdamper.warning import is_trusted


@dataclass(frozen=True, eq=False, kw_only=True)
class Contender:
    """One kind of law, on motions that it was not tuned on, against the best steady drive.

    Chance alone could give a gain of `scatter_percent`. The other two gains are with the damper a
    fifth weaker and stronger. `front` has the mean scores of some of its laws, in rows.
    """

    name: Annotated[str, Column("law")]
    gain_percent: Annotated[float, Column("gain (%)")]
    scatter_percent: Annotated[float, Column("scatter (%)")]
    weaker_gain_percent: Annotated[float, Column("weaker (%)")]
    stronger_gain_percent: Annotated[float, Column("stronger (%)")]
    meets_limit: Annotated[bool, Column("within limit", lambda it: "" if it.meets_limit else "no")]
    front: Floats = field(repr=False)

    @property
    def wins(self) -> bool:
        gains = self.weaker_gain_percent, self.stronger_gain_percent
        return self.meets_limit and self.gain_percent > self.scatter_percent and min(gains) > 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Tuning(Displayed):
    """`law` is the `[law]` table that is `recommended`, and `structure` the system with it.

    The gain and its scatter are those of `best_law`, whether or not it is recommended. A point is
    the mean of the two scores under the given motions. With no limit both are ratios to no damper.
    With one, the first is in its unit, and a car's comfort is in m/s².
    """

    _figure, _index = "suites.tuning_figure", ("name",)

    recommended: Literal["law", "steady"]
    gain_percent: float
    scatter_percent: float
    best_law: str
    contenders: tuple[Contender, ...]
    law: dict[str, Any]
    description: str
    point: Floats
    steady_drive: str
    steady_point: Floats
    steady_meets_limit: bool
    limit: float | None
    score_names: tuple[str, str]
    motions: tuple[str, ...]
    made_motions: int
    structure: Structure = field(repr=False)
    steady_curve: Floats = field(repr=False)
    warnings: tuple[str, ...]

    @property
    def trusted(self) -> bool:
        return is_trusted(self.warnings)

    @property
    def score_units(self) -> tuple[str, str]:
        ratio = "ratio to none"
        if self.limit is None:
            return ratio, ratio
        first = "m" if self.score_names[0] == "drift" else "share of weight"
        return first, "m/s2" if self.structure.is_quarter_car else ratio

    def summary(self) -> str:
        gain = f"{self.gain_percent:.1f}% ± {self.scatter_percent:.1f}%"
        if self.recommended == "steady":
            return (
                f"No law is surely better than a steady {self.steady_drive}. The best, "
                f"{self.best_law}, gains {gain} on motions that it was not tuned on."
            )
        if not self.steady_meets_limit:
            return f"Control is needed: {self.best_law} meets the limit, and no steady drive does."
        return (
            f"Control pays: {self.best_law} gains {gain} over the best steady drive, on motions "
            "that it was not tuned on."
        )

    def columns(self) -> dict[str, Any]:
        return by_key(Contender, self.contenders)

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the system's file again, with this law and its dampers' models in it.

        Args:
            path: The TOML file to write.
            overwrite: Replace whatever file is there, even one that mrdamper did not write.

        Example:
            >>> mrdamper.tune_system("examples/three-storey.toml").save("tuned.toml")
        """
        save_system(self.structure, self.summary(), Path(path), overwrite)

    def _computed(self) -> dict[str, Any]:
        return {"trusted": self.trusted, "score_units": self.score_units}
