"""What a fit returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from mrdamper.analysis.fitting.blocks import JudgedBlock
from mrdamper.analysis.fitting.problem import Problem
from mrdamper.analysis.fitting.uncertainty import Estimate
from mrdamper.arrays import Floats
from mrdamper.display import Displayed
from mrdamper.errors import InputError
from mrdamper.models.damper import DamperModel
from mrdamper.records.faults import Fault
from mrdamper.records.labels import drive_text
from mrdamper.records.record import Record
from mrdamper.tables import Table, by_heading, by_key

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit(Displayed):
    """A model learnt from the training part, and how well it does.

    `error_percent` scores the training part, and `holdout_error_percent` the rest, both without
    the samples that `faults` cover. `trusted` says whether its predictions can be believed
    within the fitted range; each parameter has a `status` of its own, and each block a `verdict`.
    `predicted_n` is a free run through each of `records`, which are the records given unless they
    were brought to common zeros. `validation_error_percent` lists the models that "auto" tried.
    `notes` say what the fit chose. `best` and `covariance` follow the order of `problem.free`.
    """

    model: DamperModel
    parameters: tuple[Estimate, ...]
    error_percent: float
    holdout_error_percent: float | None
    trusted: bool
    fit_seconds: float = 0.0
    validation_error_percent: Mapping[str, float] = field(default_factory=dict)
    blocks: tuple[JudgedBlock, ...]
    record_faults: tuple[tuple[Fault, ...], ...] = field(repr=False)
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    records: tuple[Record, ...] = field(repr=False)
    predicted_n: Sequence[Floats] = field(repr=False)
    problem: Problem = field(repr=False)
    best: Floats = field(repr=False)
    covariance: Floats = field(repr=False)

    _figure, _index = "fits.fit_figure", ("name",)

    @property
    def faults(self) -> tuple[Fault, ...]:
        return tuple(fault for faults in self.record_faults for fault in faults)

    def summary(self) -> str:
        held_out = self.holdout_error_percent
        poor = sum(block.verdict == "poor" for block in self.blocks)
        parts = [
            f"{self.model.name}, error {self.error_percent:.3g}%",
            "" if held_out is None else f"held out {held_out:.3g}%",
            f"{poor} of {len(self.blocks)} blocks poor" if poor and len(self.blocks) > 1 else "",
            *dict.fromkeys(f"{fault.name} left out" for fault in self.faults),
            "trusted" if self.trusted else "not trusted",
        ]
        return ", ".join(filter(None, parts))

    def columns(self) -> dict[str, Any]:
        return by_key(Estimate, self.parameters)

    def to_pandas(self, table: str = "parameters") -> "pd.DataFrame":
        """Put one of the fit's tables in a DataFrame.

        Args:
            table: "parameters", "blocks" or "faults".

        Returns:
            The DataFrame, with a row for each of those.

        Example:
            >>> len(mrdamper.fit("logs/chirp.csv", "dahl").to_pandas("blocks"))
            1
        """
        import pandas as pd

        if table not in ("parameters", "blocks", "faults"):
            raise InputError(
                f'A fit has no table {table!r}. Give "parameters", "blocks" or "faults".'
            )
        return super().to_pandas() if table == "parameters" else pd.DataFrame(self.as_dict()[table])

    def blocks_table(self, title: str, blocks: Sequence[JudgedBlock]) -> Table:
        unit = self.model.drive_unit
        drives = [None if it.drive is None else drive_text(it.drive, unit) for it in blocks]
        return Table.of(title, by_heading(JudgedBlock, blocks) | {"drive": drives}, digits=3)

    def _computed(self) -> dict[str, Any]:
        model = self.model
        return {
            "model": model.name,
            "reference_position_mm": model.reference_position_mm,
            "drive_unit": model.drive_unit,
            "fitted_range": model.fitted_range,
            "faults": self.faults,
            "scatter": model.scatter,
            "displacement_noise_mm": model.smoothing and model.smoothing.noise_mm,
        }
