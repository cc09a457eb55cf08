"""What the host needs, beside θ and the factors, to say how far a physical model can be trusted."""

from mrdamper_core import state as at
from mrdamper_core.arithmetic import exceeds, magnitude
from mrdamper_core.native import Words, inline
from mrdamper_core.theta import prediction_error

#: A damper's residuals are correlated, so what misleads θ is their slow part, over 2**bits samples.
SMOOTHING_BITS = 4
AVERAGING_BITS = 7
_LARGEST_ERROR_BITS = 22


@inline
def note_error(state: Words) -> None:
    """Both words are sums in force counts: 2**bits times the mean that they stand for."""
    error = (prediction_error(state, at.RLS) + 8) >> at.PREDICTION_BITS
    if exceeds(error, _LARGEST_ERROR_BITS):
        error = (error >> 31 | 1) << _LARGEST_ERROR_BITS
    slow = state[at.SLOW_ERROR]
    slow += error - ((slow + 8) >> SMOOTHING_BITS)
    state[at.SLOW_ERROR] = slow
    size = (magnitude(slow) + 8) >> SMOOTHING_BITS
    state[at.SLOW_ERROR_SIZE] += size - ((state[at.SLOW_ERROR_SIZE] + 64) >> AVERAGING_BITS)


@inline
def _widen(state: Words, pair: int, value: int) -> None:
    if value < state[pair] or not state[at.LONG_SAMPLES]:
        state[pair] = value
    if value > state[pair + 1] or not state[at.LONG_SAMPLES]:
        state[pair + 1] = value


@inline
def note_extremes(state: Words) -> None:
    """Call for each sample that the long memory learns from."""
    _widen(state, at.SEEN_POSITION, state[at.RAW + 1])
    _widen(state, at.SEEN_VELOCITY, state[at.RAW + 3])
    _widen(state, at.SEEN_FORCE, state[at.RAW + at.FORCE_COLUMN])
    _widen(state, at.SEEN_COIL, state[at.COIL])
    if not state[at.LONG_SAMPLES] >> 29:
        state[at.LONG_SAMPLES] += 1
