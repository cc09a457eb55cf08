"""Kaul's regressor (2011, equation 9), in counts:

    x(t-1), x(t-2), x(t-3), ẋ(t-1), |ẋ(t-1)| f(t-1), f(t-1), f(t-2), f(t-3)

The velocity is the central difference x(t) - x(t-2). Its factor 1 / 2Δt is left to the host.
"""

from mrdamper_core import state as at
from mrdamper_core.arithmetic import exceeds
from mrdamper_core.native import Words, inline

PAPER_TERMS = 8
PAPER_LAGS = 3

_X1 = at.RAW
_X2 = at.RAW + 1
_X3 = at.RAW + 2
_VELOCITY = at.RAW + 3
_PRODUCT_TERM = 4
_F1 = at.RAW + 5
_F2 = at.RAW + 6
_F3 = at.RAW + 7


@inline
def form_paper_terms(state: Words, displacement: int) -> None:
    """Call before this sample's force is stored: a prediction never sees it."""
    state[_X3] = state[_X2]
    state[_X2] = state[_X1]
    state[_X1] = state[at.LAST_DISPLACEMENT]
    state[at.LAST_DISPLACEMENT] = displacement
    state[_F3] = state[_F2]
    state[_F2] = state[_F1]
    force = state[at.RAW + at.FORCE_COLUMN]
    state[_F1] = force
    velocity = displacement - state[_X2]
    state[_VELOCITY] = velocity

    # The product can take 50 bits, so each factor gives up what it has beyond 15.
    speed = abs(velocity)
    exponent = 0
    while speed >> 15:
        speed >>= 1
        exponent += 1
    while exceeds(force, 15):
        force >>= 1
        exponent += 1
    state[at.RAW + _PRODUCT_TERM] = speed * force
    state[at.RAW_EXPONENTS + _PRODUCT_TERM] = exponent
