"""A model set against records: its free parameters, and residuals for any values of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from mrdamper.arrays import Floats, Indices, Mask
from mrdamper.errors import InputError
from mrdamper.fitting.identifiability import full_drive, needs_met
from mrdamper.models.damper import DamperModel, FittedRange, Interval
from mrdamper.models.model import Model, Needs, Parameter
from mrdamper.models.simulation import Inputs, simulate_batch
from mrdamper.records.excerpts import excerpts
from mrdamper.records.record import Record
from mrdamper.records.scales import Scales, centre_of_motion_mm, work_j
from mrdamper.records.training import run_in_samples

FORCE_OFFSET = Parameter(
    "force_offset",
    "N",
    "the force at rest at the reference position: gas pressure and the load cell's zero",
    search=(-10.0, 10.0),
    linear=True,
)


@dataclass(frozen=True)
class FreeParameter:
    """A parameter to be fitted between `low` and `high`, from first guesses within `start`."""

    name: str
    unit: str
    low: float
    high: float
    logarithmic: bool
    start: Interval
    scale: float
    linear: bool


@dataclass(frozen=True, eq=False)
class Problem:
    """`free` holds the force offset, if it is free, last. `held` has every other parameter."""

    model: Model
    runs: tuple[Record, ...]
    free: tuple[FreeParameter, ...]
    held: Mapping[str, float]
    reference_position_mm: float
    inputs: Inputs
    scored: Indices
    measured_n: Floats

    @classmethod
    def on_runs(
        cls,
        model: Model,
        runs: Sequence[Record],
        fixed: Mapping[str, float] | None = None,
        bounds: Mapping[str, Interval] | None = None,
    ) -> "Problem":
        free, held = _divide_parameters(model, runs, fixed or {}, bounds or {})
        reference_mm = centre_of_motion_mm(runs)
        return cls(model, tuple(runs), free, held, reference_mm, *_samples(runs, reference_mm))

    def shortened(self, samples: int) -> "Problem":
        """The same parameters, set against excerpts of about `samples` in all."""
        if len(self.inputs) <= 1.25 * samples:
            return self
        places = excerpts(self.runs, samples)
        runs = tuple(self.runs[run].cut(span.start, span.stop) for run, span in places)
        inputs, scored, measured_n = _samples(runs, self.reference_position_mm)
        before_j = self.inputs.work_before_j
        works_j = {run: work_j(self.runs[run]) for run in dict(places)}
        starts_j = [
            works_j[run][span.start] + (0.0 if before_j is None else before_j[run])
            for run, span in places
        ]
        inputs = replace(inputs, work_before_j=np.array(starts_j))
        short = replace(self, runs=runs, inputs=inputs, scored=scored, measured_n=measured_n)
        was_scored = np.zeros(len(self.inputs), dtype=bool)
        was_scored[self.scored] = True
        by_run = [was_scored[span] for span in self.inputs.spans]
        kept = np.concatenate([by_run[run][span] for run, span in places])[scored]
        return short.scoring(kept) if kept.mean() > 0.25 else self

    def scoring(self, kept: Mask) -> "Problem":
        """With only the residuals that are `kept`. The model still runs through every sample."""
        return replace(self, scored=self.scored[kept], measured_n=self.measured_n[kept])

    def as_simpler(self, model: Model) -> "Problem":
        """The same samples and constraints, for a model that this one extends."""
        names = {*model.parameter_names, FORCE_OFFSET.name}
        free = tuple(parameter for parameter in self.free if parameter.name in names)
        return replace(self, model=model, free=free)

    @property
    def spans(self) -> list[slice]:
        """Each unbroken run's place among the residuals."""
        edges = np.searchsorted(self.scored, self.inputs.edges).tolist()
        return [slice(start, stop) for start, stop in pairwise(edges)]

    def residuals(self, values: Floats) -> Floats:
        """Predicted less measured force as (sets, samples), from (sets, free parameters)."""
        expanded = self._expanded(values)
        force_n = simulate_batch(self.model, expanded[:, :-1], self.inputs).take(self.scored, 1)
        force_n += expanded[:, -1:]
        force_n -= self.measured_n
        return force_n

    def damper(self, values: Floats) -> DamperModel:
        *physics, offset_n = self._expanded(values)[0].tolist()
        return DamperModel(
            name=self.model.name,
            parameters=dict(zip(self.model.parameter_names, physics, strict=True)),
            reference_position_mm=self.reference_position_mm,
            force_offset_n=offset_n,
            drive_unit=None if self.runs[0].drive is None else self.runs[0].drive_unit,
            fitted_range=FittedRange.of(self.runs, self.reference_position_mm),
            origin=", ".join(dict.fromkeys(run.origin for run in self.runs)),
        )

    def _expanded(self, values: Floats) -> Floats:
        names = (*self.model.parameter_names, FORCE_OFFSET.name)
        rows = np.atleast_2d(values)
        expanded = np.tile([self.held.get(name, 0.0) for name in names], (len(rows), 1))
        expanded[:, [name not in self.held for name in names]] = rows
        return expanded


def _samples(runs: Sequence[Record], reference_mm: float) -> tuple[Inputs, Indices, Floats]:
    inputs = Inputs.of(runs, reference_mm)
    # A run's last velocity is one-sided, so that sample is left out too.
    scored = np.concatenate(
        [
            np.arange(span.start + run_in_samples(run), span.stop - 1)
            for run, span in zip(runs, inputs.spans, strict=True)
        ]
    )
    return inputs, scored, np.concatenate([run.force_n for run in runs])[scored]


def _divide_parameters(
    model: Model, runs: Sequence[Record], fixed: Mapping[str, float], bounds: Mapping[str, Interval]
) -> tuple[tuple[FreeParameter, ...], dict[str, float]]:
    parameters = {parameter.name: parameter for parameter in (*model.parameters, FORCE_OFFSET)}
    _check_constraints(model.name, parameters, fixed, bounds)
    met, scales = needs_met(runs), Scales.of(runs)
    free, held = [], {}
    for name, parameter in parameters.items():
        if name in fixed:
            held[name] = float(fixed[name])
        elif parameter.needs in met:
            middle = _mean_force_n(runs) if parameter is FORCE_OFFSET else 0.0
            free.append(_freed(parameter, scales, middle, bounds.get(name)))
        else:
            usual = full_drive(runs) if name == "full_drive" else parameter.default
            assert usual is not None, "a parameter that may be held has a default"
            held[name] = float(np.clip(usual, *bounds.get(name, parameter.limits)))
    if not free:
        raise InputError("Every parameter is fixed, so there is nothing to fit. Free one.")
    if runs[0].drive is None and any(v for name, v in held.items() if name.endswith("_gain")):
        raise InputError("A gain cannot act without a drive. State one with --drive-level.")
    return tuple(free), held


def _mean_force_n(runs: Sequence[Record]) -> float:
    return float(np.mean(np.concatenate([run.force_n for run in runs])))


def _freed(
    parameter: Parameter, scales: Scales, middle: float, bounds: Interval | None
) -> FreeParameter:
    scale = scales.of_unit(parameter.unit)
    low, high = np.clip(middle + scale * np.array(parameter.search), *parameter.limits).tolist()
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
