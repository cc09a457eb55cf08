"""One run of a system, and the measures that are read off it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.structures.dynamics.damper_limits import Demand
from mrdamper.structures.dynamics.history import HISTORIES, History
from mrdamper.structures.simulation.ride import ride_scores
from mrdamper.structures.simulation.scores import scores_of
from mrdamper.structures.system.excitation import integral
from mrdamper.structures.system.structure import Structure
from mrdamper.tables import Result
from mrdamper.warning import CodedWarning, is_trusted

_OF_POINTS = ("displacement_m", "acceleration_m_s2")
RATIOS = ("drift_ratio", "acceleration_ratio")


@dataclass(frozen=True, eq=False, kw_only=True)
class Case(Result):
    """Histories have a row for each sample, and a column for each point or each damper.

    Displacements are relative to the ground, and accelerations absolute. `measures` are taken from
    every step: a list over the points, or one number for the damper in which it is largest.
    `bands` holds the 5% and 95% values of each measure and history, where there is a posterior.
    `tripped_s` is when each damper's tracker turned its coil off for good, if it did.
    """

    displacement_m: Floats = field(repr=False)
    acceleration_m_s2: Floats = field(repr=False)
    stroke_mm: Floats = field(repr=False)
    velocity_mm_s: Floats = field(repr=False)
    force_n: Floats = field(repr=False)
    drive: Floats = field(repr=False)
    wanted_n: Floats | None = field(repr=False)
    measures: dict[str, Any] = field(repr=False)
    scores: Floats = field(repr=False)
    demands: tuple[Demand, ...] = field(repr=False)
    tripped_s: dict[int, float] = field(default_factory=dict, repr=False)
    bands: dict[str, Floats] = field(default_factory=dict, repr=False)
    steady_drive: float | None = field(default=None, repr=False)
    warnings: tuple[CodedWarning, ...] = ()

    @property
    def trusted(self) -> bool:
        return is_trusted(self.warnings)

    @classmethod
    def of(
        cls,
        structure: Structure,
        history: History,
        substeps: int,
        drive: Floats,
        wanted_n: Floats | None = None,
        tripped_s: dict[int, float] | None = None,
    ) -> Self:
        measures: dict[str, Any] = {}
        for measure, of in (("peak", history.peaks), ("rms", history.rms)):
            for name in HISTORIES:
                value = of(name) if name in _OF_POINTS else float(of(name).max(initial=0))
                measures[f"{measure}_{name}"] = value
        measures["peak_drift_m"] = history.peaks("drift_m")
        measures["peak_base_shear_n"] = float([*history.peaks("base_shear_n"), np.nan][0])
        measures["damper_energy_j"], measures["energy_error_percent"] = _energy(history)
        if structure.is_quarter_car:
            measures |= ride_scores(structure, history)
        sampled = {name: getattr(history, name)[::substeps].copy() for name in HISTORIES}
        drive = np.broadcast_to(drive, sampled["force_n"].shape)
        demands = tuple(
            Demand.of(history, place, damper.count, (drive[:, place].min(), drive[:, place].max()))
            for place, damper in enumerate(structure.dampers)
        )
        return cls(
            **sampled,
            drive=drive,
            wanted_n=wanted_n,
            measures=measures,
            scores=scores_of(structure, history),
            demands=demands,
            tripped_s=tripped_s or {},
        )

    def beside(self, bare: "Case") -> Self:
        """With its ratios to the case with no damper."""
        with np.errstate(all="ignore"):
            ratios = (self.scores / bare.scores).tolist()
        return replace(self, measures=self.measures | dict(zip(RATIOS, ratios, strict=True)))

    def with_bands(self, members: "list[Case]") -> Self:
        values = {key: [each.measures[key] for each in members] for key in self.measures}
        values |= {name: [getattr(each, name) for each in members] for name in HISTORIES}
        bands = {key: np.quantile(each, [0.05, 0.95], axis=0) for key, each in values.items()}
        return replace(self, bands=bands)

    def _computed(self) -> dict[str, Any]:
        verdict = {"trusted": self.trusted, "warning_codes": [it.code for it in self.warnings]}
        held = {"drive": self.steady_drive} if self.steady_drive is not None else {}
        return (held | self.measures | verdict) | {
            end: {key: self.bands[key][place] for key in self.measures}
            for place, end in enumerate(("q05", "q95") if self.bands else ())
        }


def _energy(history: History) -> tuple[float, float]:
    """What the dampers took, and what is unaccounted for, in percent of the most that went in."""
    space = history.space
    z, w = history.rows[:, : space.states], history.rows[:, space.states :]
    powers = (space.b.T @ z.T) * w.T
    given = integral(powers[: space.inputs].sum(axis=0), history.step_s)
    taken = -np.trapezoid(powers[space.inputs :].sum(axis=0), dx=history.step_s)
    # The trapezoidal rule again, on the power that the structure's own damping takes.
    rates = slice(space.states // 2, space.states)
    velocities = history.rows[:, rates]
    products = velocities.T @ velocities - np.outer(velocities[-1], velocities[-1]) / 2
    damped = -np.sum(space.a[rates, rates] * products) * history.step_s
    missing = given[-1] - taken - damped - z[-1] @ z[-1] / 2
    return float(taken) + 0.0, float(100 * abs(missing) / (np.abs(given).max() or 1))
