"""Runs a model for many parameter sets at once, in the lanes of the processor's vector unit.

A step waits on its own last result, so one set leaves most of a core idle. Eight cost little more.
"""

import functools
import math
from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np

from mrdamper.arrays import Floats, Indices
from mrdamper.cores import mapped, usable_cores
from mrdamper.models.model import Model
from mrdamper.toolchain.host_code import MachineCode
from mrdamper.toolchain.vector_ir import LANES, VectorModule

#: An array with a vector for each item. Python's own indexing does not describe it.
Lanes = Any
_SAMPLES_WORTH_A_THREAD = 2000


def run_sets(
    model: Model,
    values: Floats,
    states: Floats,
    channels: Sequence[Floats | None],
    edges: Indices,
    intervals_s: Floats,
) -> Floats:
    """Force as (sets, samples), from `values` as (sets, parameters). It releases the GIL.

    `channels` are position, velocity, drive and temperature, of which the last may be None.
    `states`, as (runs, sets, states), are where the runs start, and are left where they end.
    """
    kernel, samples = _kernel_of(model), int(edges[-1])
    if any(c is not None and np.shape(c) != (samples,) for c in channels):
        raise ValueError("Each channel needs one value for each sample.")
    floats = [np.ascontiguousarray(() if c is None else c, float) for c in channels]
    edges, intervals_s = np.asarray(edges, np.int64), np.asarray(intervals_s, float)
    force_n = np.empty((len(values), samples))

    def run(task: tuple[int, tuple[int, int]]) -> None:
        first, (start, stop) = task
        # Spare lanes repeat the last set.
        rows = np.minimum(np.arange(first, first + LANES, dtype=np.int64), len(values) - 1)
        stated, working = in_lanes(values[rows]), in_lanes(values[rows])
        lanes = in_lanes(states[start:stop, rows])
        runs = intervals_s[start:], edges[start:], stop - start, channels[3] is not None
        kernel(stated, working, lanes, *floats, *runs, force_n, rows * samples)
        states[start:stop, rows] = lanes.swapaxes(-1, -2)

    # No set or run affects another, so the result is the same however they are shared out.
    cores = usable_cores() if samples >= _SAMPLES_WORTH_A_THREAD else 1
    cuts = np.abs(edges[:, None] - np.linspace(0, samples, cores + 1)).argmin(axis=0)
    tasks = product(range(0, len(values), LANES), pairwise(np.unique(cuts).tolist()))
    list((mapped if cores > 1 else map)(run, tasks))
    return force_n


def in_lanes(by_set: Floats) -> Floats:
    """A copy with the sets last, aligned as a vector must be."""
    buffer = np.empty(by_set.size + LANES)
    start = -buffer.ctypes.data % (8 * LANES) // 8
    lanes = buffer[start : start + by_set.size].reshape(by_set.swapaxes(-1, -2).shape)
    lanes[...] = by_set.swapaxes(-1, -2)
    return lanes


@functools.cache
def _kernel_of(model: Model) -> MachineCode:
    step: Any = model.step
    state_count, thermal = len(model.states), tuple(map(tuple, model.thermal_columns.tolist()))

    def run_lanes(
        stated: Lanes,
        p: Lanes,
        states: Lanes,
        x: Floats,
        v: Floats,
        u: Floats,
        temperature: Floats,
        intervals: Floats,
        edges: Indices,
        runs: int,
        has_temperature: int,
        forces: Floats,
        row_starts: Indices,
    ) -> None:
        for run in range(runs):
            for at in range(edges[run], edges[run + 1]):
                if has_temperature:
                    for column, slope, reference in thermal:
                        rise_k = temperature[at] - stated[reference]
                        p[column] = _warmed(stated[column], stated[slope], rise_k)
                force = step(p, states[run * state_count :], x[at], v[at], u[at], intervals[run])
                for lane in range(LANES):
                    forces[row_starts[lane] + at] = force[lane]

    fields = {"Parameters": model.parameter_names, "State": model.states}
    return MachineCode(run_lanes, VectorModule(fields), level=2)


def _warmed(stated: float, slope: float, rise_k: float) -> float:
    return stated * math.exp(slope * rise_k)
