"""A model on runs that it never learnt from, with its strength and its shape scored apart."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from mrdamper.cores import mapped
from mrdamper.display import Displayed
from mrdamper.models.adaptation import validate_run
from mrdamper.models.damper import DamperModel
from mrdamper.records.labels import counted, range_text
from mrdamper.records.record import Record
from mrdamper.scores import POOR_ERROR_PERCENT
from mrdamper.warning import CodedWarning, coded

if TYPE_CHECKING:
    import pandas

_KEYS = ("file", "error_percent", "strength", "shape_error_percent")


@dataclass(frozen=True, eq=False, kw_only=True)
class ValidatedRun:
    """`error_percent` takes the sensors' zeros alone from the run.

    `strength` is the factor on the model's force that fits the run best, and `shape_error_percent`
    the error that is left with it.
    """

    file: str
    error_percent: float
    strength: float
    shape_error_percent: float
    warnings: tuple[str, ...]
    record: Record = field(repr=False)


@dataclass(frozen=True, eq=False)
class Validation(Displayed):
    """It is false if there was no run to validate on."""

    _figure = "validation.validation_figure"

    model: DamperModel
    runs: tuple[ValidatedRun, ...]

    def __bool__(self) -> bool:
        return bool(self.runs)

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(warning for run in self.runs for warning in run.warnings)

    @property
    def scored(self) -> list[ValidatedRun]:
        """Without the runs whose force never changes."""
        return [run for run in self.runs if math.isfinite(run.error_percent)]

    def as_dict(self) -> dict[str, Any]:
        return {"validation": [{key: getattr(run, key) for key in _KEYS} for run in self.runs]}

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.as_dict()["validation"], columns=_KEYS).set_index("file")

    def summary(self) -> str:
        if not (runs := self.scored):
            return "No validation run could be scored." if self else "No run is kept to validate."
        error, strength, shape = ([getattr(run, key) for run in runs] for key in _KEYS[1:])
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
    named = zip(names, records, strict=True)
    scores = mapped(partial(_scores, model), records, executor)
    runs = (
        ValidatedRun(file=name, record=record, **found)
        for (name, record), found in zip(named, scores, strict=True)
    )
    return Validation(model, tuple(runs))


def _scores(model: DamperModel, record: Record) -> dict[str, Any]:
    """Without the forces, which 500 runs have no room for."""
    found = validate_run(model, record)
    warnings = list(map(coded, found.warnings))
    if math.isnan(found.error_percent):
        text = "its force never changes, so it has no score. Check the load cell, and `force`."
        warnings.append(CodedWarning("force-constant", text))
    elif not found.strength > 0 or found.shape_error_percent > POOR_ERROR_PERCENT:
        text = (
            f"the model misses this validation run by {found.error_percent:.0f}%, and not by its "
            "strength alone. Check the run's channels, sign and drive, or fit runs more like it."
        )
        warnings.append(CodedWarning("poor-validation", text))
    return {key: getattr(found, key) for key in _KEYS[1:]} | {
        "warnings": (*record.warnings, *(warning.about(record.origin) for warning in warnings))
    }
