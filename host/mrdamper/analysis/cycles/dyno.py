"""What a shock dyno gives: force against peak velocity for each drive, and the gas force."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np

from mrdamper.analysis.cycles.levels import Level
from mrdamper.analysis.cycles.motions import group_by_motion
from mrdamper.tables import Column, Result

# Forces that differ by this factor show how their middle moves with their size.
_WIDE_RANGE = 2
# A damper is symmetric if that middle moves by less than this share of the span.
_SYMMETRIC_SHARE = 0.015


@dataclass(frozen=True)
class GasForce:
    """The force at mid-stroke with no motion, which includes the load cell's own zero.

    It is measured for each `group` and `day`. `removed_n` is what their curves and loops have had
    taken off. Levels of about one force cannot tell it from friction that is stronger one way,
    and then it `assumes_symmetry`.
    """

    group: str
    day: str | None
    force_n: Annotated[float, Column("measured (N)", lambda it: round(it.force_n, 2) + 0.0)]
    removed_n: Annotated[float, Column("removed (N)")]
    assumes_symmetry: bool = field(default=False, repr=False)

    def applied_to(self, level: Level) -> Level:
        loop = replace(level.loop, force_n=level.loop.force_n - self.removed_n)
        return replace(
            level, loop=loop, group=self.group, gas_force_n=self.force_n, removed_n=self.removed_n
        )


@dataclass(frozen=True)
class Curve(Result):
    """The levels of one `group` at one drive, the slowest first."""

    group: str
    drive: float
    levels: tuple[Level, ...] = field(repr=False)

    def points(self, way: str) -> dict[str, list[float]]:
        """For "rebound" or "compression": the peak velocities, the forces there, their scatter."""
        velocity, sd = f"{way}_velocity_mm_s", f"{way}_sd_n"
        return {
            velocity: [getattr(level, velocity) for level in self.levels],
            f"{way}_force_n": [level.net_force_n(way) for level in self.levels],
            sd: [getattr(level, sd) for level in self.levels],
        }

    def _computed(self) -> dict[str, Any]:
        removed_n = [level.removed_n for level in self.levels]
        return {"removed_n": removed_n, **self.points("rebound"), **self.points("compression")}


def group_by_drive(levels: Sequence[Level], same_drive: float) -> list[list[Level]]:
    """In order of drive. Levels with no drive are one group, the last."""
    groups: list[list[Level]] = []
    for level in sorted((x for x in levels if not math.isnan(x.drive)), key=lambda x: x.drive):
        if not groups or level.drive - groups[-1][0].drive > same_drive:
            groups.append([])
        groups[-1].append(level)
    return list(filter(None, [*groups, [level for level in levels if math.isnan(level.drive)]]))


def find_curves(levels: Sequence[Level], same_drive: float) -> Iterator[Curve]:
    for alike in group_by_drive(levels, same_drive):
        ordered = sorted(alike, key=lambda level: level.rebound_velocity_mm_s)
        yield Curve(alike[0].group, float(np.median([x.drive for x in alike])), tuple(ordered))


def gas_force_n(levels: Sequence[Level], same_drive: float) -> tuple[float, bool]:
    """The middle of two opposite forces, followed down to where the damper would give none.

    The two at peak speed are the steadiest, and serve if the damper is symmetric. If not, it takes
    those at the dead centres of the slowest motion, where the spring cancels and no oil flows.
    With it comes whether it assumes symmetry.
    """
    levels = [level for level in levels if not level.clipped] or levels
    line = _middle_against_span([(x.rebound_force_n, x.compression_force_n) for x in levels])
    if line and abs(line[0]) < _SYMMETRIC_SHARE:
        return line[1], False
    motions = group_by_motion(levels, same_drive)
    slowest = min(motions, key=lambda alike: (len(alike) < 2, alike[0].peak_velocity_mm_s))
    ends = [(level.extended_force_n, level.compressed_force_n) for level in slowest]
    if line := _middle_against_span(ends):
        return line[1], False
    return float(np.mean(ends[int(np.argmin([level.peak_force_n for level in slowest]))])), True


def _middle_against_span(pairs_n: Sequence[tuple[float, float]]) -> tuple[float, float] | None:
    """The slope and the intercept, if the spans differ enough to show them."""
    first, second = np.transpose(pairs_n)
    span = first - second
    if not 0 < _WIDE_RANGE * span.min() < span.max():
        return None
    slope, intercept = np.polyfit(span, (first + second) / 2, 1, w=span**-0.5)
    return float(slope), float(intercept)
