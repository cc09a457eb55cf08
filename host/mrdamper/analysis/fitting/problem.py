"""A model set against records: its free parameters, and residuals for any values of them."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from mrdamper.analysis.fitting.coordinates import Coordinates, FreeParameter
from mrdamper.analysis.fitting.excitation import Excitation
from mrdamper.analysis.fitting.samples import Samples
from mrdamper.arrays import Floats, Indices
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.models.batch import Inputs, simulate_batch
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.model import Model, Needs, Parameter
from mrdamper.models.rig import KG_MM_S2_IN_N, pure_delay, with_rig
from mrdamper.records.scales import Scales

FORCE_OFFSET = Parameter(
    "force_offset",
    "N",
    "the force at rest at the reference position: gas pressure and the load cell's zero",
    search=(-10.0, 10.0),
    linear=True,
    of_rig=True,
)
#: The one effect that has no parameters: each record has a force zero of its own.
OWN_ZEROS = "zeros"
#: A rig's lag of so many radians of the motion costs half of the most.
_TELLING_LAG, _MOST_RIG_TERM = 0.12, 0.75


@dataclass(frozen=True)
class Constraints:
    """What the user knows beforehand, by parameter name."""

    fixed: Mapping[str, float]
    bounds: Mapping[str, Interval]


UNCONSTRAINED = Constraints({}, {})


@dataclass(frozen=True, eq=False)
class Problem:
    """Of the optional effects, only `effects` and those that are bounded are fitted.

    The records' displacement is delayed by `shift_s` before the model runs.
    """

    model: Model
    samples: Samples
    excitation: Excitation
    constraints: Constraints
    effects: frozenset[str]
    shift_s: float = 0.0

    @classmethod
    def of(
        cls,
        model: Model,
        samples: Samples,
        constraints: Constraints = UNCONSTRAINED,
        effects: Collection[str] = (),
    ) -> "Problem":
        problem = cls(with_rig(model), samples, samples.excitation, constraints, frozenset(effects))
        _check_constraints(model.name, problem._parameters, constraints.fixed, constraints.bounds)
        if not problem.free:
            raise InputError("Every parameter is fixed, so there is nothing to fit. Free one.")
        gains = (value for name, value in problem.held.items() if name.endswith("_gain"))
        if samples.runs[0].drive is None and any(gains):
            raise InputError(
                f"A gain cannot act without a drive. State one with {option('drive_level')}."
            )
        return problem

    @cached_property
    def free(self) -> tuple[FreeParameter, ...]:
        """The force offset, if it is free, comes last."""
        excitation, bounds = self.excitation, self.constraints.bounds
        return tuple(
            _freed(
                p,
                excitation.scales,
                excitation.mean_force_n * (p is FORCE_OFFSET),
                bounds.get(name),
            )
            for name, p in self._fittable.items()
            if not p.effect or p.effect in self.effects or name in bounds
        )

    @cached_property
    def held(self) -> dict[str, float]:
        """Every other parameter."""
        free, fixed = {p.name for p in self.free}, self.constraints.fixed
        stated = {**self.excitation.stated, "record_shift": self.shift_s}
        held = {}
        for name, p in self._parameters.items():
            if name not in free:
                low, high = self.constraints.bounds.get(name, p.limits)
                usual = min(max(stated.get(name, p.default or 0.0), low), high)
                held[name] = float(fixed.get(name, usual))
        return held

    @cached_property
    def optional(self) -> list[str]:
        """The effects that these records could show, and that the constraints leave open."""
        bounds, samples = self.constraints.bounds, self.samples
        effects = [
            p.effect for name, p in self._fittable.items() if p.effect and name not in bounds
        ]
        has_more_zeros = len(set(samples.sources)) > len(set(samples.days))
        return list(dict.fromkeys([OWN_ZEROS] * has_more_zeros + effects))

    @property
    def zero_groups(self) -> tuple[int, ...]:
        """Runs with the same number share a force zero."""
        return self.samples.sources if OWN_ZEROS in self.effects else self.samples.days

    @cached_property
    def coordinates(self) -> Coordinates:
        return Coordinates(self.free)

    @cached_property
    def inputs(self) -> Inputs:
        return self.samples.inputs.delayed(self.shift_s)

    def on(self, samples: Samples) -> "Problem":
        if samples is self.samples:
            return self
        other = replace(self, samples=samples)
        vars(other).update(free=self.free, held=self.held, coordinates=self.coordinates)
        return other

    def shortened(self, samples: int) -> "Problem":
        """The same parameters, set against excerpts of about `samples` in all."""
        return self.on(self.samples.shortened(samples))

    def with_effects(self, effects: Collection[str]) -> "Problem":
        return replace(self, effects=frozenset(effects))

    def aligned(self, values: Mapping[str, float]) -> "Problem":
        """With the whole samples of the delay made by a shift, if the step has more than one."""
        if "record_shift" not in self.held:
            return self
        named: Any = SimpleNamespace(**{**values, **self.held})
        rate_hz = min(run.rate_hz for run in self.samples.runs)
        if abs((delay_s := pure_delay(named)) - self.shift_s) * rate_hz <= 1:
            return self
        return replace(self, shift_s=round(delay_s * rate_hz) / rate_hz)

    def point_at(self, values: Mapping[str, float]) -> Floats:
        within = [min(max(values[p.name], p.low), p.high) for p in self.free]
        return self.coordinates.to_point(np.array(within))

    def values_at(self, point: Floats) -> dict[str, float]:
        """Of every parameter, held or free."""
        values = self.coordinates.to_values(point).tolist()
        return self.held | dict(zip((p.name for p in self.free), values, strict=True))

    def residuals_at(self, points: Floats) -> Floats:
        return self.residuals(self.coordinates.to_values(points))

    def damper_at(self, point: Floats) -> DamperModel:
        return self.damper(self.coordinates.to_values(point))

    def residuals(self, values: Floats) -> Floats:
        """Predicted less measured force, weighted, as (sets, samples), from (sets, free)."""
        errors_n = self.errors_n(values)
        errors_n *= self.rig_penalty(values)
        return errors_n

    def errors_n(self, values: Floats) -> Floats:
        """The residuals, before the rig's penalty."""
        samples, expanded = self.samples, self._expanded(values)
        errors_n = simulate_batch(self.model, expanded[:, :-1], self.inputs)
        errors_n = errors_n.take(samples.scored, 1)
        errors_n += expanded[:, -1:]
        errors_n -= samples.measured_n
        samples.remove_zeros(errors_n, self.zero_groups)
        errors_n *= samples.scored_weights
        return errors_n

    def rig_penalty(self, values: Floats) -> Floats:
        """A lag of the rig and a lag within the damper can stand in for each other, above all at
        one frequency. This factor on the errors leaves the rig no lag that it does not earn.
        """
        return np.asarray(np.sqrt(1 + np.sum(self.rig_terms(values) ** 2, 1, keepdims=True)))

    def rig_terms(self, values: Floats) -> Floats:
        """What the penalty charges for the delay, the filter and the mass, as (sets, 3)."""
        expanded = self._expanded(values)
        if "record_shift" not in self.held:
            return np.zeros((len(expanded), 3))
        p: Any = SimpleNamespace(**dict(zip(self._parameters, expanded.T, strict=True)))
        scales, pure_s = self.excitation.scales, pure_delay(p)
        inertia_s = KG_MM_S2_IN_N * p.mass * scales.velocity_mm_s / scales.force_n
        sizes = np.array([pure_s, p.delay - pure_s, inertia_s]) / scales.radian_s
        lag = np.hypot(*sizes[:2])
        return np.transpose(_MOST_RIG_TERM * sizes / np.hypot(_TELLING_LAG, [lag, lag, sizes[2]]))

    def damper(self, values: Floats) -> DamperModel:
        *physics, offset_n = self._expanded(values)[0].tolist()
        runs = self.samples.runs
        return DamperModel(
            name=self.model.name,
            parameters=dict(zip(self.model.parameter_names, physics, strict=True)),
            reference_position_mm=self.samples.reference_position_mm,
            force_offset_n=offset_n,
            smoothing=self.samples.smoothing,
            drive_unit=None if runs[0].drive is None else runs[0].drive_unit,
            origin=", ".join(dict.fromkeys(run.origin for run in runs)),
        )

    @cached_property
    def _parameters(self) -> dict[str, Parameter]:
        return {p.name: p for p in (*self.model.parameters, FORCE_OFFSET)}

    @cached_property
    def _fittable(self) -> dict[str, Parameter]:
        met, fixed = self.excitation.needs_met, self.constraints.fixed
        return {n: p for n, p in self._parameters.items() if p.needs in met and n not in fixed}

    @cached_property
    def _columns(self) -> tuple[Floats, Indices]:
        """Every parameter's held value, and the places of the free ones."""
        names = self._parameters
        values = np.array([[self.held.get(name, 0.0) for name in names]])
        return values, np.flatnonzero([name not in self.held for name in names])

    def _expanded(self, values: Floats) -> Floats:
        rows, (held, free) = np.atleast_2d(values), self._columns
        expanded = held.repeat(len(rows), 0)
        expanded[:, free] = rows
        return expanded


def _freed(
    parameter: Parameter, scales: Scales, middle: float, bounds: Interval | None
) -> FreeParameter:
    scale = scales.of_unit(parameter.unit)
    # A travel over which something builds up may be short beside the smallest stroke too.
    ratio = scales.stroke_ratio if parameter.unit == "1/mm" else 1
    ends = middle + scale * parameter.search[0], middle + scale * ratio * parameter.search[1]
    low, high = _within(ends, *parameter.limits)
    if bounds is not None:
        lowest, highest = _within(bounds, *parameter.limits)
        # An open end stays where the search had it, unless the other end has passed it.
        width = high - low
        if math.isfinite(bounds[0]):
            low = lowest
            high = high if high > low else min(low + width + abs(low), highest)
        if math.isfinite(bounds[1]):
            high = highest
            low = low if low < high else max(high - width - abs(high), lowest)
    first, last = parameter.start[0], parameter.start[1] * (ratio if parameter.effect else 1)
    start = _within([middle + scale * first, middle + scale * last], low, high)
    logarithmic = parameter.search[0] > 0 and low > 0
    return FreeParameter(
        parameter.name,
        parameter.unit,
        low,
        high,
        logarithmic,
        start,
        scale,
        parameter.linear,
        parameter.of_rig,
    )


def _within(ends: Sequence[float], low: float, high: float) -> Interval:
    return float(min(max(ends[0], low), high)), float(min(max(ends[1], low), high))


def _check_constraints(
    model: str,
    parameters: Mapping[str, Parameter],
    fixed: Mapping[str, float],
    bounds: Mapping[str, Interval],
) -> None:
    for name in [*fixed, *bounds]:
        if name not in parameters:
            raise InputError(
                f"The {model} model has no parameter {name!r}. It has: {', '.join(parameters)}."
            )
    for name, value in fixed.items():
        parameters[name].check(value)
        if name in bounds:
            raise InputError(f"{name} is both fixed and bounded. Choose one.")
    for name, (low, high) in bounds.items():
        least, most = parameters[name].limits
        if parameters[name].needs is Needs.NEVER_FITTED:
            raise InputError(f"{name} is never fitted, so it takes no bounds. Fix it instead.")
        if not (low < high and low < most and high > least):
            raise InputError(
                f"{name} cannot be bounded from {low:g} to {high:g}. Give the lower bound first, "
                f"and leave room between {least:g} and {most:g}."
            )
