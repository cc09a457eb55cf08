"""Where a structure takes a damper beyond what its model was fitted on."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from mrdamper.models.damper import Interval, worded
from mrdamper.models.validity import carried_warnings, is_outside, outside_range
from mrdamper.records.drive_levels import are_distinct
from mrdamper.structures.dynamics.plant import History
from mrdamper.structures.system.dampers import MountedDamper
from mrdamper.warning import CodedWarning

if TYPE_CHECKING:
    from mrdamper.structures.simulation.case import Case


def limit_warnings(
    damper: MountedDamper, place: int, runs: "Mapping[str, History | Case]", drive: Interval
) -> Iterator[CodedWarning]:
    """The damper is at `place` in each of the named `runs`, and its drive within `drive`."""
    model = damper.model
    yield from carried_warnings(model)
    if not (fitted := model.fitted_range):
        return
    for name, history, unit, limits, remedy in (
        ("position", "stroke_mm", "mm", fitted.position_mm, "a longer stroke"),
        ("velocity", "velocity_mm_s", "mm/s", fitted.velocity_mm_s, "a faster run"),
    ):
        columns = {key: getattr(run, history)[:, place] for key, run in runs.items()}
        seen = {key: (column.min(), column.max()) for key, column in columns.items()}
        if beyond := {key: ends for key, ends in seen.items() if is_outside(ends, limits)}:
            lows, highs = zip(*beyond.values(), strict=True)
            here = f"{worded((min(lows), max(highs)), unit)} ({', '.join(beyond)})"
            yield outside_range(name, here, worded(limits, unit), f"Fit {remedy} too")
    if fitted.drive and model.needs_drive:
        low, high = fitted.drive
        if any(are_distinct(end, min(max(end, low), high), high) for end in drive):
            here, there = (worded(each, model.drive_unit) for each in (drive, fitted.drive))
            yield outside_range("drive", here, there, "Fit those drives too")
