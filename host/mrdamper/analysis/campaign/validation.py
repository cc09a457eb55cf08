"""A model on runs that it never learnt from, with its strength and its shape scored apart."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any

from mrdamper.analysis.prediction import centred
from mrdamper.cores import mapped
from mrdamper.display import Displayed
from mrdamper.models.damper import DamperModel
from mrdamper.models.validity import limits_met
from mrdamper.records.labels import counted, range_text, record_names
from mrdamper.records.record import Record
from mrdamper.scores import POOR_ERROR_PERCENT, Score
from mrdamper.tables import Column, Table, by_heading, by_key
from mrdamper.warning import CodedWarning, about


@dataclass(frozen=True)
class _Row:
    file: Annotated[str, Column("run")]
    error_percent: Annotated[float, Column("error (%)")]
    strength: Annotated[float, Column("strength")]
    shape_error_percent: Annotated[float, Column("shape error (%)")]


@dataclass(frozen=True, eq=False)
class Validation(Displayed):
    """`runs` has a score for each of `records`, with only the sensors' zeros taken from it.

    It is false if there was no run to validate on.
    """

    _figure, _index = "validation.validation_figure", ("file",)

    model: DamperModel = field(repr=False)
    files: tuple[str, ...] = field(repr=False)
    records: tuple[Record, ...] = field(repr=False)
    runs: tuple[Score, ...] = field(repr=False)
    warnings: tuple[str, ...]

    def __bool__(self) -> bool:
        return bool(self.runs)

    @property
    def scored(self) -> list[Score]:
        """Without the runs whose force never changes."""
        return [run for run in self.runs if math.isfinite(run.error_percent)]

    def _rows(self, names: Sequence[str]) -> list[_Row]:
        return [
            _Row(name, run.error_percent, run.strength, run.shape_error_percent)
            for name, run in zip(names, self.runs, strict=True)
        ]

    def _computed(self) -> dict[str, Any]:
        return {"validation": self._rows(self.files)} if self else {}

    def columns(self) -> dict[str, Any]:
        return by_key(_Row, self._rows(self.files))

    def table(self) -> Table:
        rows = self._rows(record_names(self.records))
        return Table.of("Validation runs, never learnt from", by_heading(_Row, rows), digits=3)

    def summary(self) -> str:
        if not (runs := self.scored):
            return "No validation run could be scored." if self else "No run is kept to validate."
        error, strength, shape = zip(
            *((r.error_percent, r.strength, r.shape_error_percent) for r in runs), strict=True
        )
        return (
            f"On {counted(len(runs), 'run')} that it never saw, {self.model.name} misses by "
            f"{range_text(error)}%. The damper's strength there is {range_text(strength)} of the "
            f"model's; with that allowed for, {range_text(shape)}% is left."
        )


def validate(
    model: DamperModel,
    records: Sequence[Record],
    names: Sequence[str],
    executor: Executor | None = None,
) -> Validation:
    scored = list(mapped(partial(_scored, replace(model, warnings=())), records, executor))
    warnings = tuple(warning for _, of_run in scored for warning in of_run)
    scores = tuple(score for score, _ in scored)
    return Validation(model, tuple(names), tuple(records), scores, warnings)


def _scored(model: DamperModel, record: Record) -> tuple[Score, tuple[str, ...]]:
    """Without the forces, which 500 runs have no room for."""
    prediction = centred(model, record)
    found, warnings = prediction.score, limits_met(prediction.model, record)
    if math.isnan(found.error_percent):
        text = "its force never changes, so it has no score. Check the load cell, and `force`."
        warnings.append(CodedWarning("force-constant", text))
    elif not found.strength > 0 or found.shape_error_percent > POOR_ERROR_PERCENT:
        text = (
            f"the model misses this validation run by {found.error_percent:.0f}%, and not by its "
            "strength alone. Check the run's channels, sign and drive, or fit runs more like it."
        )
        warnings.append(CodedWarning("poor-validation", text))
    return found, (*record.warnings, *about(record.origin, warnings))
