"""What a shock dyno gives: force against peak velocity for each drive, and the gas force."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mrdamper.analysis.cycles.levels import Level, group_by_motion

_WAYS = ("rebound", "compression")
# Forces that differ by this factor show how their middle moves with their size.
_WIDE_RANGE = 2
# A damper is symmetric if that middle moves by less than this share of the span.
_SYMMETRIC_SHARE = 0.015


@dataclass(frozen=True, kw_only=True)
class GasForce:
    """The force at mid-stroke with no motion, which includes the load cell's own zero.

    It is measured for each `group` and `day`, on `records`. `removed_n` is what their curves and
    loops have had taken off.
    """

    group: str
    day: str | None
    force_n: float
    removed_n: float
    records: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Curve:
    """The levels of one `group` at one drive, the slowest first, less `removed_n` from each."""

    group: str
    drive: float
    levels: tuple[Level, ...] = field(repr=False)
    removed_n: tuple[float, ...]

    def points(self, way: str) -> dict[str, list[float]]:
        """For "rebound" or "compression": the peak velocities, the forces there, their scatter."""
        velocity, force, sd = (
            [getattr(level, f"{way}_{name}") for level in self.levels]
            for name in ("velocity_mm_s", "force_n", "sd_n")
        )
        net_n = np.subtract(force, self.removed_n).tolist()
        return {f"{way}_velocity_mm_s": velocity, f"{way}_force_n": net_n, f"{way}_sd_n": sd}

    def as_dict(self) -> dict[str, Any]:
        named = {"group": self.group, "drive": self.drive, "removed_n": self.removed_n}
        return named | {name: values for way in _WAYS for name, values in self.points(way).items()}


def group_by_drive(levels: Sequence[Level], same_drive: float) -> list[list[Level]]:
    """In order of drive. Levels with no drive are one group, the last."""
    groups: list[list[Level]] = []
    for level in sorted((x for x in levels if not math.isnan(x.drive)), key=lambda x: x.drive):
        if not groups or level.drive - groups[-1][0].drive > same_drive:
            groups.append([])
        groups[-1].append(level)
    return list(filter(None, [*groups, [level for level in levels if math.isnan(level.drive)]]))


def find_curves(
    group: str, levels: Sequence[Level], same_drive: float, gas: Sequence[GasForce]
) -> Iterator[Curve]:
    removed_n = {record: each.removed_n for each in gas for record in each.records}
    for alike in group_by_drive(levels, same_drive):
        ordered = sorted(alike, key=lambda level: level.rebound_velocity_mm_s)
        yield Curve(
            group=group,
            drive=float(np.median([level.drive for level in alike])),
            levels=tuple(ordered),
            removed_n=tuple(removed_n[level.record] for level in ordered),
        )


def gas_force_n(levels: Sequence[Level]) -> float:
    """The middle of two opposite forces, followed down to where the damper would give none.

    The two at peak speed are the steadiest, and serve if the damper is symmetric. If not, it takes
    those at the dead centres of the slowest motion, where the spring cancels and no oil flows.
    """
    line = _middle_against_span([(x.rebound_force_n, x.compression_force_n) for x in levels])
    if line and abs(line[0]) < _SYMMETRIC_SHARE:
        return line[1]
    motions = group_by_motion(levels)
    slowest = min(motions, key=lambda alike: (len(alike) < 2, alike[0].peak_velocity_mm_s))
    ends = [(level.extended_force_n, level.compressed_force_n) for level in slowest]
    if line := _middle_against_span(ends):
        return line[1]
    return float(np.mean(ends[int(np.argmin([level.peak_force_n for level in slowest]))]))


def _middle_against_span(pairs_n: Sequence[tuple[float, float]]) -> tuple[float, float] | None:
    """The slope and the intercept, if the spans differ enough to show them."""
    first, second = np.transpose(pairs_n)
    span = first - second
    if not 0 < _WIDE_RANGE * span.min() < span.max():
        return None
    slope, intercept = np.polyfit(span, (first + second) / 2, 1, w=span**-0.5)
    return float(slope), float(intercept)
