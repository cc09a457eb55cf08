"""Reseeds LMS and Projection with RLS's θ: least squares on the first samples of motion.

Least squares on the noise of a rig at rest is a worse start than none, so only samples of motion
count. A rig that ramps up outgrows its first samples, and so is reseeded again. Until the
first, noise would only spoil a start such as persistence, so that is kept; a start of zero is not.
"""

from mrdamper_core import state as at
from mrdamper_core.native import Words, inline
from mrdamper_core.theta import theta_at


@inline
def request_reseed(state: Words) -> None:
    if state[at.UNTIL_RESEED] == 0:
        state[at.UNTIL_RESEED] = state[at.RESEED_SAMPLES]


@inline
def count_down_to_reseed(state: Words) -> None:
    """Call for each sample of motion."""
    if state[at.UNTIL_RESEED]:
        state[at.UNTIL_RESEED] -= 1
        if state[at.UNTIL_RESEED] == 0:
            state[at.RESEEDED] = 1
            for term in range(state[at.TERMS]):
                theta = state[theta_at(at.RLS) + term]
                state[theta_at(at.LMS) + term] = theta
                state[theta_at(at.PROJECTION) + term] = theta
                state[at.RESEED_PEAKS + term] = state[at.PEAKS + term]
