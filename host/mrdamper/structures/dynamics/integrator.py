"""Steps a linear structure and its dampers together.

The structure is stepped exactly, for forces that go in a straight line through the step. A
damper's stroke and velocity at the step's end are then linear in its force there, and that force
is the root of one equation. So the step is implicit, and of second order.

A straight line makes the force alternate where a damper stops its mass within a step, as friction
does. There the line starts nearer its end value, by just the share that damps this in one step.
Where a damper is weak against its mass, the step takes the third-order Adams-Moulton correction
instead, from the force of the step before. That would be unstable for a stiff damper.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from mrdamper.arrays import Floats, Indices
from mrdamper.toolchain.jit import njit

#: What is kept of each damper from step to step: its last change of force and its largest force,
#: in N, and the newtons by which its force falls for each newton that it exerts at a step's end.
#: INERTIA is what the force at a step's start does to the velocity, over what that at its end does:
#: 1 for a mass, and −1 for a spring.
CHANGE, PEAK, GAIN, MOST_GAIN, INERTIA, FULL_DRIVE = range(6)
MEMORY = 6

#: Of the largest force so far.
_TOLERANCE = 1e-5
#: Where the damper hardly moves its own ends in a step, one Newton correction leaves an error of
#: the residual times the gain at most. Most steps then take one trial. The bounds are on the gain.
_WEAK_GAINS = (0.02, 0.5)
_WEAK_TOLERANCE = 1e-4
_MOST_TRIALS = 100
_MOST_SWEEPS = 50


@intrinsic
def _call_kernel(typing: Any, address: Any, p: Any, s: Any, x: Any, v: Any, u: Any, dt: Any) -> Any:
    """A model's `Kernel`, by its address, so that one loop serves any mix of models."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = ir.IntType(8).as_pointer()
        kernel = ir.FunctionType(ir.DoubleType(), [pointer] * 2 + [ir.DoubleType()] * 4)
        arrays = [builder.inttoptr(each, pointer) for each in arguments[1:3]]
        function = builder.inttoptr(arguments[0], kernel.as_pointer())
        return builder.call(function, [*arrays, *arguments[3:]])

    return types.float64(*[types.intp] * 3, *[types.float64] * 4), generate


@njit(error_model="numpy", forceinline=True)
def _balance(
    kernel: int,
    parameters: int,
    states: Floats,
    trial_states: Floats,
    d: int,
    motion: tuple[float, float, float, float],
    drive: float,
    step_s: float,
    guess_n: float,
    slope: float,
    peak_n: float,
    share: float,
) -> tuple[float, float]:
    """What to add to `guess_n` for the damper to exert just that force, and the residual's slope.

    `motion` is the stroke and velocity under the guess, and what each further newton adds to them.
    The residual rises with the force, so this is the secant method, kept within a bracket.
    """
    x, v, x_per_n, v_per_n = motion
    low, high = -math.inf, math.inf
    change = last_change = last_residual = 0.0
    for trial in range(_MOST_TRIALS):
        for i in range(states.shape[1]):
            trial_states[d, i] = states[d, i]
        force_n: float = _call_kernel(  # type: ignore[call-arg]
            kernel,
            parameters,
            trial_states.ctypes.data + d * trial_states.strides[0],
            x + x_per_n * change,
            v + v_per_n * change,
            drive,
            step_s,
        )
        residual = guess_n + change - force_n
        if trial:
            slope = max((residual - last_residual) / (change - last_change), 0.1)
        scale_n = max(peak_n, abs(force_n))
        if not abs(residual) > share * scale_n:
            return change - residual / slope, slope
        low, high = (low, change) if residual > 0 else (change, high)
        if high - low <= _TOLERANCE * scale_n:  # Friction that sticks: its force jumps here.
            return change, 1 / _TOLERANCE
        last_change, last_residual = change, residual
        change -= residual / slope
        if high - low < math.inf and (trial > 3 or not low < change < high):
            change = 0.5 * (low + high)
    return math.nan, slope


@njit(nogil=True, error_model="numpy")
def advance(
    step_matrix: Floats,
    senses: Floats,
    kernels: Indices,
    parameters: Floats,
    states: Floats,
    memory: Floats,
    last_drives: Indices,
    inputs: Floats,
    drives: Floats,
    step_s: float,
    now: Floats,
    rows: Floats,
) -> None:
    """Fill `rows`, one for each step's end, and leave the last in `now`.

    A row is z, then w: see `StateSpace`. `step_matrix` gives z′ from z, w and w′. `senses` gives
    each damper's stroke and velocity from z. After a step that cannot be solved, all is NaN.

    A model takes its drive to ramp from the last one, a state at the place in `last_drives`. A
    board holds its drive, so that state is set ahead.
    """
    size, width, dampers = len(step_matrix), len(now), len(kernels)
    first_force, late = width - dampers, width - size
    trial_states = states.copy()
    pushes = np.empty((dampers, size))
    early_shares = np.empty(dampers)
    for step in range(len(rows)):
        # The step as it would be if each force went on changing as it did.
        for j in range(size, first_force):
            rows[step, j] = inputs[step, j - size]
        for i in range(size):
            total = 0.0
            for j in range(first_force):
                total += step_matrix[i, j] * now[j]
            for j in range(size, first_force):
                total += step_matrix[i, late + j] * rows[step, j]
            rows[step, i] = total
        for d in range(dampers):
            if last_drives[d] >= 0:
                states[d, last_drives[d]] = drives[step, d] / memory[d, FULL_DRIVE]
            at = first_force + d
            early_shares[d] = share = 1 / max(memory[d, GAIN] * memory[d, INERTIA], 1.0)
            rows[step, at] = now[at] + share * memory[d, CHANGE]
            is_third_order = (
                dampers * memory[d, MOST_GAIN] < _WEAK_GAINS[1] and memory[d, INERTIA] > 0.5
            )
            for i in range(size):
                by_start, by_end = step_matrix[i, at], step_matrix[i, late + at]
                correction = (by_start + by_end) / 12 if is_third_order else 0.0
                pushes[d, i] = by_end + (1 - share) * by_start - correction
                rows[step, i] += share * by_start * now[at] + pushes[d, i] * rows[step, at]
                rows[step, i] += correction * (now[at] + memory[d, CHANGE])

        # Gauss-Seidel: each damper in turn, against the others' latest forces.
        for _ in range(_MOST_SWEEPS):
            settled = True
            for d in range(dampers):
                x = v = x_per_n = v_per_n = 0.0
                for i in range(size):
                    x += senses[0, d, i] * rows[step, i]
                    v += senses[1, d, i] * rows[step, i]
                    x_per_n += senses[0, d, i] * pushes[d, i]
                    v_per_n += senses[1, d, i] * pushes[d, i]
                late_share = 1 + memory[d, INERTIA] * (1 - early_shares[d])
                most_gain = max(memory[d, MOST_GAIN], _WEAK_GAINS[0])
                is_weak = most_gain < _WEAK_GAINS[1] and dampers == 1
                change, slope = _balance(
                    kernels[d],
                    parameters.ctypes.data + d * parameters.strides[0],
                    states,
                    trial_states,
                    d,
                    (x, v, x_per_n, v_per_n),
                    drives[step, d],
                    step_s,
                    rows[step, first_force + d],
                    1 + late_share * memory[d, GAIN],
                    memory[d, PEAK],
                    _WEAK_TOLERANCE / most_gain if is_weak else _TOLERANCE,
                )
                memory[d, GAIN] = (slope - 1) / late_share
                memory[d, MOST_GAIN] = max(most_gain, memory[d, GAIN])
                rows[step, first_force + d] += change
                for i in range(size):
                    rows[step, i] += pushes[d, i] * change
                settled &= not abs(change) > 2 * _TOLERANCE * memory[d, PEAK]
            if settled or dampers == 1:
                break

        for d in range(dampers):
            force_n = rows[step, first_force + d]
            memory[d, CHANGE] = force_n - now[first_force + d]
            memory[d, PEAK] = max(memory[d, PEAK], abs(force_n))
            for i in range(states.shape[1]):
                states[d, i] = trial_states[d, i]
        for j in range(width):
            now[j] = rows[step, j]
