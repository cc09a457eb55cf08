"""Runs a model through the motion and drive of records, for many parameter sets at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from mrdamper.arrays import Floats, Indices
from mrdamper.models.compiled import Loop, compile_loop, named_floats
from mrdamper.models.model import WORK_STATE, Model, Step
from mrdamper.records.record import Record


@dataclass(frozen=True, eq=False)
class Inputs:
    """What a model is given: unbroken runs, end to end. Each starts from a zero state."""

    position_mm: Floats
    velocity_mm_s: Floats
    drive: Floats
    edges: Indices
    intervals_s: Floats
    work_before_j: Floats | None = None

    @classmethod
    def of(cls, records: Sequence[Record], reference_position_mm: float) -> "Inputs":
        runs = [run for record in records for run in record.segments()]
        return cls(
            np.concatenate([run.displacement_mm for run in runs]) - reference_position_mm,
            np.concatenate([run.velocity_mm_s for run in runs]),
            np.concatenate([np.zeros(len(r)) if r.drive is None else r.drive for r in runs]),
            np.cumsum([0, *map(len, runs)], dtype=np.int64),
            np.array([1 / run.rate_hz for run in runs]),
        )

    def __len__(self) -> int:
        return len(self.position_mm)

    @property
    def spans(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.edges.tolist())]


def simulate_batch(model: Model, values: Floats, inputs: Inputs) -> Floats:
    """Force without its offset, as (sets, samples), from `values` as (sets, parameters)."""
    rows = np.ascontiguousarray(values, dtype=np.float64)
    parameters = rows.view(named_floats(model.parameter_names))[:, 0]
    states = np.zeros((len(inputs.intervals_s), len(rows)), named_floats(model.states))
    if inputs.work_before_j is not None and WORK_STATE in model.states:
        states[WORK_STATE] = inputs.work_before_j[:, None]
    force_n = np.empty((len(rows), len(inputs)))
    compile_loop(_loop_around, model)(
        parameters,
        states,
        inputs.position_mm,
        inputs.velocity_mm_s,
        inputs.drive,
        inputs.edges,
        inputs.intervals_s,
        force_n,
    )
    return force_n


def prepare(model: Model) -> None:
    """Compile the model or load it from the cache now, rather than in a timed simulation."""
    nothing = np.empty(0)
    inputs = Inputs(nothing, nothing, nothing, np.zeros(1, dtype=np.int64), nothing)
    simulate_batch(model, np.ones((1, len(model.parameters))), inputs)


def _loop_around(step: Step) -> Loop:
    def simulate(
        p: Any, s: Any, x: Floats, v: Floats, u: Floats, edges: Indices, dt: Floats, force: Floats
    ) -> None:
        for run in range(len(dt)):
            for at in range(edges[run], edges[run + 1]):
                # A step waits on its own last result. With the sets innermost, they overlap.
                for row in range(len(p)):
                    force[row, at] = step(p[row], s[run, row], x[at], v[at], u[at], dt[run])

    return simulate
