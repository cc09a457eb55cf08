"""A model on runs that it never learnt from, with its strength and its shape scored apart."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from mrdamper.analysis.prediction import centred
from mrdamper.cores import mapped
from mrdamper.display import Displayed
from mrdamper.models.damper import DamperModel
from mrdamper.models.validity import limits_met
from mrdamper.records.labels import counted, range_text
from mrdamper.records.record import Record
from mrdamper.scores import POOR_ERROR_PERCENT, Score
from mrdamper.warning import CodedWarning, about

if TYPE_CHECKING:
    import pandas

_KEYS = ("error_percent", "strength", "shape_error_percent")


@dataclass(frozen=True, eq=False)
class Validation(Displayed):
    """`runs` has a score for each of `records`, with only the sensors' zeros taken from it.

    It is false if there was no run to validate on.
    """

    _figure = "validation.validation_figure"

    model: DamperModel
    files: tuple[str, ...]
    records: tuple[Record, ...] = field(repr=False)
    runs: tuple[Score, ...]
    warnings: tuple[str, ...]

    def __bool__(self) -> bool:
        return bool(self.runs)

    @property
    def scored(self) -> list[Score]:
        """Without the runs whose force never changes."""
        return [run for run in self.runs if math.isfinite(run.error_percent)]

    def as_dict(self) -> dict[str, Any]:
        rows = [
            {"file": file} | {key: getattr(run, key) for key in _KEYS}
            for file, run in zip(self.files, self.runs, strict=True)
        ]
        return {"validation": rows}

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.as_dict()["validation"], columns=["file", *_KEYS]).set_index(
            "file"
        )

    def summary(self) -> str:
        if not (runs := self.scored):
            return "No validation run could be scored." if self else "No run is kept to validate."
        error, strength, shape = ([getattr(run, key) for run in runs] for key in _KEYS)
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
