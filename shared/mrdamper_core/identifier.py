"""One sample in, three predictions out: the whole of what the board computes."""

from mrdamper_core import state as at
from mrdamper_core.autoscaling import (
    FADE_BITS,
    NO_FADE_BITS,
    reset_ranges,
    scale_column,
    scale_terms,
)
from mrdamper_core.change_detection import detect_change
from mrdamper_core.gradient import update_lms_and_projection
from mrdamper_core.native import Words, inline, kernel, rare
from mrdamper_core.normal_equations import accumulate, clear_sums
from mrdamper_core.paper_regressor import PAPER_LAGS, form_paper_terms
from mrdamper_core.physical_regressor import PHYSICAL_LAGS, form_physical_terms
from mrdamper_core.reseeding import count_down_to_reseed
from mrdamper_core.rls import restart_factor, update_rls
from mrdamper_core.theta import load_start, predict

_ALL_ESTIMATORS = (1 << at.ESTIMATORS) - 1


@kernel
def step(state: Words, displacement: int, force: int, drive: int) -> None:
    """Predict `force` without seeing it, then learn from it. All three are counts of 24 bits."""
    _begin_sample(state)
    displacement -= state[at.DISPLACEMENT_OFFSET]
    moving = _is_moving(state, displacement)
    force -= state[at.FORCE_OFFSET]
    if state[at.REGRESSOR] == at.PAPER:
        lags = PAPER_LAGS
        form_paper_terms(state, displacement)
    else:
        lags = PHYSICAL_LAGS
        force = form_physical_terms(state, displacement, force, drive - state[at.DRIVE_OFFSET])
    if state[at.HISTORY_SAMPLES] < lags:
        state[at.HISTORY_SAMPLES] += 1
        _scale_force(state, force, NO_FADE_BITS)
    else:
        estimate(state, force, moving)


@kernel
def _scale_force(state: Words, force: int, fade_bits: int) -> None:
    state[at.RAW + at.FORCE_COLUMN] = force
    scale_column(state, at.FORCE_COLUMN, fade_bits)


@inline
def _begin_sample(state: Words) -> None:
    if state[at.REQUESTS] & at.RESET:
        state[at.REQUESTS] = 0
        state[at.HISTORY_SAMPLES] = 0
        state[at.STARTED] = 0
        state[at.UNTIL_REST] = 0
        state[at.EXCITED_TERMS] = 0
        reset_ranges(state)
    state[at.FLAGS] = 0


@inline
def _is_moving(state: Words, displacement: int) -> int:
    if state[at.HISTORY_SAMPLES] == 0:
        state[at.ANCHOR] = displacement
    travel = displacement - state[at.ANCHOR]
    if abs(travel) > state[at.MOTION_COUNTS]:
        state[at.ANCHOR] = displacement
        if state[at.UNTIL_REST] == 0:
            state[at.UNTIL_RESEED] = state[at.RESEED_SAMPLES]
            state[at.UNTIL_RECOVERED] = state[at.RECOVERY_SAMPLES]
            state[at.STARTED] &= state[at.RESEEDED]  # The first motion starts afresh.
        state[at.UNTIL_REST] = state[at.REST_SAMPLES]
    elif state[at.UNTIL_REST]:
        state[at.UNTIL_REST] -= 1
    return state[at.UNTIL_REST]


@inline
def estimate(state: Words, force: int, moving: int) -> None:
    """Predict from the terms in RAW, then learn from `force`."""
    fade_bits = NO_FADE_BITS
    state[at.FLAGS] = at.PREDICTED
    if moving:
        state[at.FLAGS] = at.PREDICTED | at.MOVING
        if not state[at.FROZEN] & at.LEARNS_NOTHING:
            fade_bits = FADE_BITS
    terms = state[at.TERMS]
    scale_terms(state, terms, fade_bits)
    restarting = state[at.DIVERGED] | (state[at.STARTED] ^ 1)
    if restarting:
        _restart(state)
    for estimator in range(at.ESTIMATORS):
        predict(state, terms, estimator)
    _scale_force(state, force, fade_bits)
    if not state[at.FROZEN] & at.LEARNS_NOTHING:
        state[at.FLAGS] |= at.LEARNING
        if not restarting:  # There is no time for both.
            _learn(state, terms, moving)


@inline
def _learn(state: Words, terms: int, moving: int) -> None:
    update_rls(state, terms)
    if state[at.RESEEDED] or not state[at.KEEPS_START]:
        update_lms_and_projection(state, terms)
    if moving:
        count_down_to_reseed(state)
        if state[at.REGRESSOR] == at.PHYSICAL:
            detect_change(state)
            if not state[at.FROZEN] & at.CLOSED_LOOP:
                accumulate(state, terms)


@rare
@kernel
def _restart(state: Words) -> None:
    """Saturating is not enough: an estimator whose θ sticks at its limit never comes back."""
    diverged = state[at.DIVERGED]
    if state[at.STARTED]:
        state[at.FLAGS] |= at.SATURATED
        state[at.SATURATIONS] = (state[at.SATURATIONS] + 1) & 0xFFFFFF
    else:
        diverged = _ALL_ESTIMATORS
        state[at.STARTED] = 1
        state[at.RESEEDED] = 0 if state[at.RESEED_SAMPLES] else 1
        if state[at.REGRESSOR] == at.PHYSICAL:
            state[at.UNTIL_RECOVERED] = state[at.USUAL_ERROR] = 0
            clear_sums(state)
    for estimator in range(at.ESTIMATORS):
        if (diverged >> estimator) & 1:
            load_start(state, estimator)
            state[at.UNTIL_RESEED] = state[at.RESEED_SAMPLES]
    if diverged & (at.FACTOR_BROKEN | (1 << at.RLS)):
        restart_factor(state)
    state[at.DIVERGED] = 0
