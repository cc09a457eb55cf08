"""The public form of the functions that lie below `io`, so that they too take a path."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from mrdamper.estimators import tuning
from mrdamper.io.read import as_record, as_records
from mrdamper.models import inverse, prediction
from mrdamper.models.damper import DamperModel
from mrdamper.records import checks, corrections

Result = TypeVar("Result")


def _reading(
    function: Callable[..., Result], name: str, read: Callable[[Any], object]
) -> Callable[..., Result]:
    """`function`, with its argument `name` passed through `read`."""

    @functools.wraps(function, assigned=("__name__", "__qualname__", "__doc__"))
    def call(*arguments: Any, **keywords: Any) -> Result:
        bound = inspect.signature(function).bind(*arguments, **keywords)
        bound.arguments[name] = read(bound.arguments[name])
        return function(*bound.args, **bound.kwargs)

    return call


def _model_or_records(source: Any) -> object:
    return source if isinstance(source, DamperModel) else as_records(source)


_motion = functools.partial(as_record, need_force=False)

check_record = _reading(checks.check_record, "record", _motion)
correct = _reading(corrections.correct, "record", _motion)
drive_for_force = _reading(inverse.drive_for_force, "record", _motion)
predict = _reading(prediction.predict, "record", _motion)
tune_physical = _reading(tuning.tune_physical, "source", _model_or_records)
