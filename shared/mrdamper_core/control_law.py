"""The law's linear filter of stroke and force: s ← A s + B [x, F], and a force of C s.

The host gives it in input-normal form (Mullis and Roberts 1976), where A Aᵀ + B Bᵀ = I. No
coefficient then exceeds 1, all the states are of one size, and rounding errors die away.
"""

from mrdamper_core import control_state as at
from mrdamper_core.arithmetic import dot, outside, shifted
from mrdamper_core.control_model import TO_FINE
from mrdamper_core.native import Words, kernel

#: In place of a force, if a state has left its range.
OVERFLOWED = 1 << 29


@kernel
def filter_law(control: Words) -> int:
    """The filter's force in Q14, which stops at ±2**29. The position is in LAW_VECTOR already."""
    control[at.LAW_VECTOR + 1] = control[at.MEASURED] << TO_FINE
    states = control[at.LAW_STATES]
    for row in range(states):
        weights = at.LAW_MATRIX + row * at.LAW_COLUMNS
        value = dot(control, at.LAW_VECTOR, weights, at.LAW_INPUTS + states)
        if outside(value, 28):
            return OVERFLOWED
        control[at.NEXT_LAW_STATES + row] = value
    for row in range(states):
        control[at.LAW_VECTOR + at.LAW_INPUTS + row] = control[at.NEXT_LAW_STATES + row]
    force = dot(control, at.NEXT_LAW_STATES, at.LAW_OUTPUT, states)
    if outside(force, 28):
        return OVERFLOWED
    return shifted(force, control[at.LAW_SHIFT])
