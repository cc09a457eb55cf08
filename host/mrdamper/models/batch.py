"""Runs a model through the motion and drive of records, for many parameter sets at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from mrdamper.arrays import Floats, Indices
from mrdamper.models.model import WORK_STATE, Model
from mrdamper.models.smoothing import SMOOTHER, Smoothing
from mrdamper.models.vectorised import run_sets
from mrdamper.records.record import Record
from mrdamper.records.rests import quiet_displacement_mm


@dataclass(frozen=True, eq=False)
class Inputs:
    """What a model is given: unbroken runs, end to end. Each starts from a zero state.

    Without `temperature_c`, a model is at its reference temperature.
    """

    position_mm: Floats
    velocity_mm_s: Floats
    drive: Floats
    edges: Indices
    intervals_s: Floats
    work_before_j: Floats | None = None
    temperature_c: Floats | None = None

    @classmethod
    def of(
        cls,
        records: Sequence[Record],
        reference_position_mm: float,
        smoothing: Smoothing | None = None,
    ) -> "Inputs":
        runs = [run for record in records for run in record.segments()]
        if smoothing and smoothing.looks_ahead:
            runs = [replace(run, displacement_mm=quiet_displacement_mm(run)) for run in runs]
        temperatures = [run.temperature_c for run in runs if run.temperature_c is not None]
        raw = cls(
            np.concatenate([run.displacement_mm for run in runs]) - reference_position_mm,
            np.concatenate([run.velocity_mm_s for run in runs]),
            np.concatenate([np.zeros(len(r)) if r.drive is None else r.drive for r in runs]),
            np.cumsum([0, *map(len, runs)], dtype=np.int64),
            np.array([1 / run.rate_hz for run in runs]),
            temperature_c=np.concatenate(temperatures) if len(temperatures) == len(runs) else None,
        )
        if smoothing is None or smoothing.looks_ahead:
            return raw
        position_mm, velocity_mm_s = simulate_batch(SMOOTHER, smoothing.values, raw)
        return replace(raw, position_mm=position_mm, velocity_mm_s=velocity_mm_s)

    def delayed(self, delay_s: float) -> "Inputs":
        """With the motion so much later. The drive keeps time with the earlier sensor."""
        if not delay_s:
            return self
        x, v, u = self.position_mm.copy(), self.velocity_mm_s.copy(), self.drive.copy()
        for span, dt_s in zip(self.spans, self.intervals_s, strict=True):
            now = np.arange(span.stop - span.start)
            then = now - delay_s / dt_s
            v[span] = np.interp(then, now, v[span])
            x[span] = np.interp(then, now, x[span]) + v[span] * dt_s * (
                then - then.clip(0, now[-1])
            )
            u[span] = np.interp(np.minimum(then, now), now, u[span])
        return replace(self, position_mm=x, velocity_mm_s=v, drive=u)

    def __len__(self) -> int:
        return len(self.position_mm)

    @property
    def spans(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.edges.tolist())]


def simulate_batch(model: Model, values: Floats, inputs: Inputs) -> Floats:
    """Force without its offset, as (sets, samples), from `values` as (sets, parameters)."""
    rows = np.ascontiguousarray(values, dtype=np.float64)
    states = np.zeros((len(inputs.intervals_s), len(rows), len(model.states)))
    if inputs.work_before_j is not None and WORK_STATE in model.states:
        states[:, :, model.states.index(WORK_STATE)] = inputs.work_before_j[:, None]
    slopes = rows[:, model.thermal_columns[:, 1]]
    temperature_c = inputs.temperature_c if slopes.any() else None
    channels = inputs.position_mm, inputs.velocity_mm_s, inputs.drive, temperature_c
    return run_sets(model, rows, states, channels, inputs.edges, inputs.intervals_s)


def prepare(model: Model) -> None:
    """Compile the model or load it from the cache now, rather than in a timed simulation."""
    one = np.ones(1)
    inputs = Inputs(one, one, one, np.arange(2, dtype=np.int64), one)
    simulate_batch(model, np.ones((1, len(model.parameters))), inputs)
