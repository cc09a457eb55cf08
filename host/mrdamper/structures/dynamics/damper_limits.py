"""Where a run takes a damper beyond what its model holds for. Each warning names its runs."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from mrdamper.models.damper import Interval, worded
from mrdamper.models.validity import carried_warnings, is_far_outside, is_outside, outside_range
from mrdamper.records.drive_levels import are_distinct
from mrdamper.structures.dynamics.history import History
from mrdamper.structures.system.dampers import MM_IN_M, MountedDamper
from mrdamper.warning import CodedWarning

#: Of the most energy that the structure holds. The error of the time step is far less.
_MOST_ENERGY_GIVEN = 0.01
#: Where friction holds the structure still, it has no energy to compare with.
_LEAST_TRAVEL_MM = 1e-4


class Finding(NamedTuple):
    """A warning, and the names of the runs that it is about."""

    warning: CodedWarning
    runs: tuple[str, ...]


class Demand(NamedTuple):
    """What one run asked of one damper. `given_j` is 0 unless it gave out more than it took."""

    position: Interval
    velocity: Interval
    drive: Interval
    given_j: float

    @classmethod
    def of(cls, history: History, place: int, count: int, drive: Interval) -> "Demand":
        stroke_mm, force_n = history.stroke_mm[:, place], history.force_n[:, place]
        velocity_mm_s = history.velocity_mm_s[:, place]
        work_j = np.cumsum(np.diff(stroke_mm) * (force_n[1:] + force_n[:-1])) / (2 * MM_IN_M)
        noise_j = _LEAST_TRAVEL_MM * np.abs(force_n).max() / MM_IN_M
        allowed_j = _MOST_ENERGY_GIVEN * history.energy_j.max() / count + noise_j
        return cls(
            (stroke_mm.min(), stroke_mm.max()),
            (velocity_mm_s.min(), velocity_mm_s.max()),
            drive,
            -work_j.min() if -work_j.min() > allowed_j else 0.0,
        )


def limit_findings(damper: MountedDamper, runs: Mapping[str, Demand]) -> Iterator[Finding]:
    for warning, names in _findings(damper, runs):
        yield Finding(warning.about(f"The damper {damper.name!r}"), names)


def _findings(damper: MountedDamper, runs: Mapping[str, Demand]) -> Iterator[Finding]:
    model = damper.model
    yield from (Finding(warning, tuple(runs)) for warning in carried_warnings(model))
    if givers := tuple(name for name, run in runs.items() if run.given_j):
        message = (
            f"it gives out {max(run.given_j for run in runs.values()):.3g} J more than it took "
            f"({', '.join(givers)}), which no damper can. Check the signs in its model, or fit "
            "it again."
        )
        yield Finding(CodedWarning("energy-unbalanced", message, withdraws_trust=True), givers)
    if fitted := model.fitted_range:
        yield from _outside(runs, "position", "mm", fitted.position_mm, "a longer stroke")
        yield from _outside(runs, "velocity", "mm/s", fitted.velocity_mm_s, "a faster run")
    if damper.known_drives and model.needs_drive:
        yield from _outside(runs, "drive", model.drive_unit, damper.known_drives, "those drives")


def _outside(
    runs: Mapping[str, Demand], quantity: str, unit: str | None, known: Interval, remedy: str
) -> Iterator[Finding]:
    """One warning for the runs that go far outside, and one for those that go a little."""
    beyond: dict[bool, dict[str, Interval]] = {True: {}, False: {}}
    for name, run in runs.items():
        seen = getattr(run, quantity)
        if _is_beyond(seen, known) if quantity == "drive" else is_outside(seen, known):
            beyond[bool(is_far_outside(seen, known))][name] = seen
    for is_far, ends in beyond.items():
        if ends:
            lows, highs = zip(*ends.values(), strict=True)
            here = f"{worded((min(lows), max(highs)), unit)} ({', '.join(ends)})"
            warning = outside_range(
                quantity, here, worded(known, unit), f"Fit {remedy} too", is_far
            )
            yield Finding(warning, tuple(ends))


def _is_beyond(drives: Interval, known: Interval) -> bool:
    low, high = known
    return any(are_distinct(end, min(max(end, low), high), high) for end in drives)
