"""A model set against records: its free parameters, and residuals for any values of them."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mrdamper.analysis.fitting.coordinates import Coordinates, FreeParameter
from mrdamper.analysis.fitting.samples import Samples
from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.models.batch import simulate_batch
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.model import Model, Needs, Parameter
from mrdamper.records.scales import Scales

FORCE_OFFSET = Parameter(
    "force_offset",
    "N",
    "the force at rest at the reference position: gas pressure and the load cell's zero",
    search=(-10.0, 10.0),
    linear=True,
)
#: Any record can be fitted with these. They are, only where validation supports them.
OPTIONAL_EFFECTS = (Needs.TWO_TEMPERATURES, Needs.ASYMMETRY)


@dataclass(frozen=True)
class Constraints:
    """What the user knows beforehand, by parameter name."""

    fixed: Mapping[str, float]
    bounds: Mapping[str, Interval]


UNCONSTRAINED = Constraints({}, {})


@dataclass(frozen=True, eq=False)
class Problem:
    """`free` holds the force offset, if it is free, last. `held` has every other parameter."""

    model: Model
    samples: Samples
    free: tuple[FreeParameter, ...]
    held: Mapping[str, float]

    @classmethod
    def of(
        cls,
        model: Model,
        samples: Samples,
        constraints: Constraints = UNCONSTRAINED,
        effects: Collection[Needs] = (),
    ) -> "Problem":
        """Of the `OPTIONAL_EFFECTS`, only `effects` and those that are bounded are fitted."""
        return cls(model, samples, *_divide(model, samples, constraints, effects))

    def on(self, samples: Samples) -> "Problem":
        return self if samples is self.samples else replace(self, samples=samples)

    def shortened(self, samples: int) -> "Problem":
        """The same parameters, set against excerpts of about `samples` in all."""
        return self.on(self.samples.shortened(samples))

    def as_simpler(self, model: Model) -> "Problem":
        """The same samples and constraints, for a model that this one extends."""
        names = {*model.parameter_names, FORCE_OFFSET.name}
        free = tuple(parameter for parameter in self.free if parameter.name in names)
        return replace(self, model=model, free=free)

    @cached_property
    def coordinates(self) -> Coordinates:
        return Coordinates(self.free)

    def point_at(self, values: Mapping[str, float]) -> Floats:
        within = [min(max(values[p.name], p.low), p.high) for p in self.free]
        return self.coordinates.to_point(np.array(within))

    def values_at(self, point: Floats) -> dict[str, float]:
        """Of every parameter, held or free."""
        values = self.coordinates.to_values(point).tolist()
        return dict(self.held) | dict(zip((p.name for p in self.free), values, strict=True))

    def residuals_at(self, points: Floats) -> Floats:
        return self.residuals(self.coordinates.to_values(points))

    def damper_at(self, point: Floats) -> DamperModel:
        return self.damper(self.coordinates.to_values(point))

    def residuals(self, values: Floats) -> Floats:
        """Predicted less measured force, weighted, as (sets, samples), from (sets, free)."""
        expanded = self._expanded(values)
        force_n = simulate_batch(self.model, expanded[:, :-1], self.samples.inputs)
        force_n = force_n.take(self.samples.scored, 1)
        force_n += expanded[:, -1:]
        force_n -= self.samples.measured_n
        return self.samples.weighted(force_n)

    def damper(self, values: Floats) -> DamperModel:
        *physics, offset_n = self._expanded(values)[0].tolist()
        return DamperModel(
            name=self.model.name,
            parameters=dict(zip(self.model.parameter_names, physics, strict=True)),
            reference_position_mm=self.samples.reference_position_mm,
            force_offset_n=offset_n,
            drive_unit=None
            if self.samples.runs[0].drive is None
            else self.samples.runs[0].drive_unit,
            origin=", ".join(dict.fromkeys(run.origin for run in self.samples.runs)),
            smoothing=self.samples.smoothing,
        )

    def _expanded(self, values: Floats) -> Floats:
        names = (*self.model.parameter_names, FORCE_OFFSET.name)
        rows = np.atleast_2d(values)
        expanded = np.tile([self.held.get(name, 0.0) for name in names], (len(rows), 1))
        expanded[:, [name not in self.held for name in names]] = rows
        return expanded


def _divide(
    model: Model, samples: Samples, constraints: Constraints, effects: Collection[Needs]
) -> tuple[tuple[FreeParameter, ...], dict[str, float]]:
    """Into the free parameters and the held."""
    parameters = {parameter.name: parameter for parameter in (*model.parameters, FORCE_OFFSET)}
    fixed, bounds, excitation = constraints.fixed, constraints.bounds, samples.excitation
    _check_constraints(model.name, parameters, fixed, bounds)
    free, held = [], {}
    for name, parameter in parameters.items():
        wanted = parameter.needs not in OPTIONAL_EFFECTS or parameter.needs in effects
        if name in fixed:
            held[name] = float(fixed[name])
        elif parameter.needs in excitation.needs_met and (wanted or name in bounds):
            middle = excitation.mean_force_n if parameter is FORCE_OFFSET else 0.0
            free.append(_freed(parameter, excitation.scales, middle, bounds.get(name)))
        else:
            usual = excitation.stated.get(name, parameter.default)
            assert usual is not None, "a parameter that may be held has a default"
            held[name] = float(np.clip(usual, *bounds.get(name, parameter.limits)))
    if not free:
        raise InputError("Every parameter is fixed, so there is nothing to fit. Free one.")
    if samples.runs[0].drive is None and any(v for n, v in held.items() if n.endswith("_gain")):
        raise InputError(
            f"A gain cannot act without a drive. State one with {option('drive_level')}."
        )
    return tuple(free), held


def _freed(
    parameter: Parameter, scales: Scales, middle: float, bounds: Interval | None
) -> FreeParameter:
    scale = scales.of_unit(parameter.unit)
    # A travel over which something builds up may be short beside the smallest stroke too.
    reach = scale * np.array([1, scales.stroke_ratio if parameter.unit == "1/mm" else 1])
    low, high = np.clip(middle + reach * parameter.search, *parameter.limits).tolist()
    if bounds is not None:
        lowest, highest = np.clip(bounds, *parameter.limits).tolist()
        # An open end stays where the search had it, unless the other end has passed it.
        width = high - low
        if math.isfinite(bounds[0]):
            low = lowest
            high = high if high > low else min(low + width + abs(low), highest)
        if math.isfinite(bounds[1]):
            high = highest
            low = low if low < high else max(high - width - abs(high), lowest)
    start_low, start_high = np.clip(middle + scale * np.array(parameter.start), low, high).tolist()
    logarithmic = parameter.search[0] > 0 and low > 0
    start = (start_low, start_high)
    return FreeParameter(
        parameter.name, parameter.unit, low, high, logarithmic, start, scale, parameter.linear
    )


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
