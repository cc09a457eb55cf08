"""The kinds of law that are searched, each as a map from the unit cube to a `[law]` table.

The ranges come from the structure's own stiffness and frequency, so no start values are needed. A
range that begins at 0 is spread as a square, since small values matter most.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.structures.laws.design import Designer
from mrdamper.structures.system.dampers import MM_IN_M
from mrdamper.structures.system.structure import Structure

Table = dict[str, Any]

#: This share of its axis has no least drive, as the best laws often have none.
_NO_LEAST_DRIVE = 0.3


class Axis(NamedTuple):
    """One searched key of the `[law]` table: `name`, or `table.name`."""

    key: str
    value_at: Callable[[float], float]


class Family(NamedTuple):
    """Each has a least drive beside its `axes`, so that it comes close to any steady drive."""

    name: str
    axes: Sequence[Axis]
    fixed: Sequence[tuple[str, Any]] = ()

    @property
    def size(self) -> int:
        return len(self.axes) + 1

    def table(self, point: Floats, structure: Structure) -> Table:
        """Its numbers are rounded as the file will have them."""
        least, *others = np.clip(point, 0, 1).tolist()
        share = max(least - _NO_LEAST_DRIVE, 0) / (1 - _NO_LEAST_DRIVE)
        table = steady_table(structure, share**2) if share else {}
        values = [
            (it.key, float(f"{it.value_at(at):.3g}"))
            for it, at in zip(self.axes, others, strict=True)
        ]
        for key, value in [*values, *self.fixed]:
            owner, _, name = key.rpartition(".")
            if owner:
                table.setdefault(owner, {})[name] = value
            elif value:
                table[name] = value
        return table


def steady_table(structure: Structure, share: float) -> Table:
    """In the dampers' own unit, if they all have one range."""
    ranges = {(it.max_drive, it.model.drive_unit) for it in structure.dampers if it.max_drive}
    most, unit = ranges.pop() if len(ranges) == 1 else (100, "%")
    return {
        "least_drive": f"{min(float(f'{share * most:.3g}'), most)}".removesuffix(".0") + str(unit)
    }


def families_of(designer: Designer, peak_force_n: float) -> list[Family]:
    """`peak_force_n` is the most that a damper gives with its coil on."""
    structure, space = designer.structure, designer.space
    first_rad_s = space.a[0, space.states // 2]
    # The negative spring, on every damper, that would leave the structure no stiffness.
    strokes_m = space.stroke_mm[:, : space.states] / MM_IN_M
    flexibility = strokes_m @ np.linalg.solve(space.a, space.b[:, space.inputs :])
    stiffness_n_m = 1 / np.abs(np.linalg.eigvals(flexibility)).max()
    damping_n_s_m = stiffness_n_m / first_rad_s

    dashpot = Axis("damping_n_s_m", _from_zero(2 * damping_n_s_m))
    spring = Axis("stiffness_n_m", _linear(-0.95 * stiffness_n_m, 0.3 * stiffness_n_m))
    friction = Axis("friction_n", _from_zero(peak_force_n))
    weights = [
        Axis("clipped_optimal.drift", _logarithmic(1e-3, 1e2)),
        Axis("clipped_optimal.force", _logarithmic(1e-2, 1e2)),
    ]
    if structure.is_quarter_car:
        weights.append(Axis("clipped_optimal.tyre", _logarithmic(1e-2, 10)))
    else:
        corner = _logarithmic(first_rad_s / 100, first_rad_s * 10)
        weights.append(Axis("clipped_optimal.shaking_corner_hz", corner))
        weights.append(Axis("clipped_optimal.shaking_rms", _logarithmic(1e-3, 10)))
    judged_by = "comfort" if structure.is_quarter_car else "acceleration"
    fixed = [(f"clipped_optimal.{judged_by}", 1), ("clipped_optimal.refine", False)]
    families = [Family("dashpot and spring", [dashpot, spring, friction])]
    if all(designer.suspensions):
        lever = max(it.count * np.abs(it.stroke).max() for it in structure.dampers)
        hook = _from_zero(4 * damping_n_s_m * lever * np.abs(structure.dampers[0].stroke).max())
        hooks = [Axis("skyhook.damping_n_s_m", hook), Axis("groundhook.damping_n_s_m", hook)]
        mix = [
            Axis("sh_add.crossover_hz", _from_zero(first_rad_s)),
            Axis("sh_add.share", _linear(0.05, 0.95)),
        ]
        families += [Family("skyhook and groundhook", hooks), Family("SH-ADD", [*mix, dashpot])]
    return [*families, Family("clipped-optimal", [*weights, dashpot], fixed)]


def _from_zero(high: float) -> Callable[[float], float]:
    return lambda at: high * at**2


def _linear(low: float, high: float) -> Callable[[float], float]:
    return lambda at: low + at * (high - low)


def _logarithmic(low: float, high: float) -> Callable[[float], float]:
    return lambda at: low * (high / low) ** at
