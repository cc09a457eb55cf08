"""Solves for one damper's force at the end of a step, in each lane: see integrator.py.

The damper's stroke and velocity there are linear in that force, so the force is the root of one
equation. The residual rises with it, so this is the secant method, kept within a bracket.

A force that goes straight through the step alternates where a damper stops its mass within a step,
as friction does. There the line starts nearer its end value, by just the share that damps this in
one step. Where a damper is weak against its mass, the step takes the third-order Adams-Moulton
correction instead, from the force of the step before. That would be unstable for a stiff damper.

These functions are steps, in the sense of models/model.py, and `s` has the `FIELDS`.
"""

import math

from mrdamper.models.model import State

FIELDS = (
    # What the damper's model is given in a trial, and the force that it answers with.
    *("trial_mm", "trial_mm_s", "drive", "step_s", "model_n"),
    # Constants. `inertia` is what the force at a step's start does to the velocity, over what that
    # at its end does: 1 for a mass, and −1 for a spring. The last four are for each newton.
    *("strength", "full_drive", "inertia", "early_mm", "late_mm", "early_mm_s", "late_mm_s"),
    # From step to step. The force falls by `gain` newtons for each that it exerts at a step's end.
    *("stroke_mm", "force_n", "change_n", "peak_n", "gain", "most_gain"),
    # Within a step. The structure feels a force that goes straight from `early_n` to `late_n`.
    *("start_n", "early_n", "late_n", "early_weight", "late_weight", "late_share"),
    # Within a search, for the `shift_n` to add to `force_n`.
    *("is_open", "trials", "tolerance", "mm_per_n", "mm_s_per_n", "slope", "low_n", "high_n"),
    *("shift_n", "last_shift_n", "last_residual_n"),
)

#: Of the largest force so far.
_TOLERANCE = 1e-5
#: Where the damper hardly moves its own ends in a step, one Newton correction leaves an error of
#: the residual times the gain at most. Most steps then take one trial.
_LEAST_GAIN, _MOST_WEAK_GAIN = 0.02, 0.5
_WEAK_TOLERANCE = 1e-4
_MOST_TRIALS = 100


def guess_force(s: State, all_gains: float) -> None:
    """Begin a step, as if the force went on changing as it did.

    `all_gains` is the sum of every damper's `most_gain`, which bounds what they do to each other.
    """
    share = 1.0 / max(s.gain * s.inertia, 1.0)
    third_order = 0.0
    s.tolerance = _TOLERANCE
    if all_gains < _MOST_WEAK_GAIN:
        s.tolerance = _WEAK_TOLERANCE / max(all_gains, _LEAST_GAIN)
        if s.inertia > 0.5:
            third_order = 1.0 / 12.0
    s.early_weight = 1.0 - share - third_order
    s.late_weight = 1.0 - third_order
    s.late_share = 1.0 + s.inertia * (1.0 - share)
    s.mm_per_n = s.early_weight * s.early_mm + s.late_weight * s.late_mm
    s.mm_s_per_n = s.early_weight * s.early_mm_s + s.late_weight * s.late_mm_s
    s.start_n = s.force_n
    correction_n = third_order * (s.start_n + s.change_n)
    s.force_n = s.start_n + share * s.change_n
    s.early_n = share * s.start_n + correction_n + s.early_weight * s.force_n
    s.late_n = correction_n + s.late_weight * s.force_n


def begin_search(s: State, stroke_mm: float, velocity_mm_s: float) -> None:
    """The motion is that under the forces as they now stand."""
    s.stroke_mm = stroke_mm
    s.trial_mm = stroke_mm
    s.trial_mm_s = velocity_mm_s
    s.slope = 1.0 + s.late_share * s.gain
    s.low_n = -math.inf
    s.high_n = math.inf
    s.shift_n = 0.0
    s.trials = 0.0
    s.is_open = 1.0


def needs_trial(s: State) -> float:
    """Take the model's answer. Once the search has ended, further trials repeat its last."""
    if s.is_open > 0.0:
        exerted_n = s.strength * s.model_n
        residual_n = s.force_n + s.shift_n - exerted_n
        if s.trials > 0.0:
            s.slope = max((residual_n - s.last_residual_n) / (s.shift_n - s.last_shift_n), 0.1)
        scale_n = max(s.peak_n, abs(exerted_n))
        if abs(residual_n) > s.tolerance * scale_n:
            _narrow(s, residual_n, scale_n)
        else:
            s.shift_n -= residual_n / s.slope
            s.is_open = 0.0
    return s.is_open


def _narrow(s: State, residual_n: float, scale_n: float) -> None:
    if residual_n > 0.0:
        s.high_n = s.shift_n
    else:
        s.low_n = s.shift_n
    if s.high_n - s.low_n <= _TOLERANCE * scale_n:  # Friction that sticks: its force jumps here.
        s.slope = 1.0 / _TOLERANCE
        s.is_open = 0.0
        return
    s.last_shift_n = s.shift_n
    s.last_residual_n = residual_n
    s.shift_n -= residual_n / s.slope
    width_n = s.high_n - s.low_n
    if width_n < math.inf and (s.trials > 3.0 or s.shift_n <= s.low_n or s.shift_n >= s.high_n):
        s.shift_n = 0.5 * (s.low_n + s.high_n)
    s.trials += 1.0
    if s.trials >= _MOST_TRIALS:
        s.shift_n = math.nan
    s.trial_mm += s.mm_per_n * (s.shift_n - s.last_shift_n)
    s.trial_mm_s += s.mm_s_per_n * (s.shift_n - s.last_shift_n)


def end_search(s: State) -> float:
    """Non-zero if the force has moved so far that other dampers' forces may have to follow."""
    s.gain = (s.slope - 1.0) / s.late_share
    s.most_gain = max(s.most_gain, s.gain)
    s.force_n += s.shift_n
    s.early_n += s.early_weight * s.shift_n
    s.late_n += s.late_weight * s.shift_n
    s.stroke_mm += s.mm_per_n * s.shift_n
    if abs(s.shift_n) > 2.0 * s.tolerance * s.peak_n:
        return 1.0
    return 0.0


def end_step(s: State) -> None:
    s.change_n = s.force_n - s.start_n
    s.peak_n = max(s.peak_n, abs(s.force_n))
