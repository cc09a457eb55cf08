"""Shortens RLS's memory for a while after an error that its past cannot explain.

The physical regressor needs a memory of whole cycles. A jump of the displacement, a spell of
clipping or a change in the damper would then spoil θ for seconds. An error marks a change if it is
16 times the usual one and an eighth of the force's peak, or else half of that peak. Motion after a
rest counts as one too. The terms' peaks also fade faster, since RLS's floor rests on them.
"""

from mrdamper_core import state as at
from mrdamper_core.arithmetic import shifted
from mrdamper_core.autoscaling import SCALED_BITS
from mrdamper_core.native import Words, kernel
from mrdamper_core.reseeding import request_reseed
from mrdamper_core.theta import prediction_error

#: The usual error is a mean over 2**bits samples, and the shortened memory 2**bits samples long.
USUAL_BITS = 7
SHORT_MEMORY_BITS = 5


@kernel
def detect_change(state: Words) -> None:
    """Call for each sample of motion. Errors are compared in a prediction's units."""
    error = abs(prediction_error(state, at.RLS))
    left = state[at.RANGES + at.FORCE_COLUMN] + at.PREDICTION_BITS - SCALED_BITS
    peak = shifted(state[at.PEAKS + at.FORCE_COLUMN], left)
    usual = state[at.USUAL_ERROR]
    if error > peak >> 1 or (error > peak >> 3 and error >> 4 > usual):
        state[at.UNTIL_RECOVERED] = state[at.RECOVERY_SAMPLES]
    state[at.USUAL_ERROR] = usual + ((((error - usual) >> (USUAL_BITS - 1)) + 1) >> 1)
    if state[at.UNTIL_RECOVERED]:
        state[at.UNTIL_RECOVERED] -= 1
        for row in range(state[at.TERMS]):
            state[at.D + row] -= state[at.D + row] >> SHORT_MEMORY_BITS
            state[at.PEAKS + row] -= state[at.PEAKS + row] >> USUAL_BITS
        if not state[at.UNTIL_RECOVERED]:
            request_reseed(state)
