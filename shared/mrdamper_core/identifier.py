"""One sample in, three predictions out: the whole of what the board computes."""

from mrdamper_core import state as at
from mrdamper_core.arithmetic import magnitude
from mrdamper_core.evidence import note_error, note_extremes
from mrdamper_core.gradient import update_lms_and_projection
from mrdamper_core.handover import count_down_to_handover
from mrdamper_core.native import Words, inline, kernel
from mrdamper_core.paper_regressor import PAPER_LAGS, form_paper_terms
from mrdamper_core.physical_regressor import PHYSICAL_LAGS, form_physical_terms
from mrdamper_core.ranging import reset_ranges, scale_columns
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
        _take_force(state, force, 0)
    else:
        estimate(state, force, moving)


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
    if magnitude(travel) > state[at.MOTION_COUNTS]:
        state[at.ANCHOR] = displacement
        if state[at.UNTIL_REST] == 0:
            state[at.UNTIL_HANDOVER] = state[at.HANDOVER_SAMPLES]
            state[at.STARTED] &= state[at.HANDED_OVER]  # The first motion starts afresh.
        state[at.UNTIL_REST] = state[at.REST_SAMPLES]
    elif state[at.UNTIL_REST]:
        state[at.UNTIL_REST] -= 1
    return state[at.UNTIL_REST]


@kernel
def estimate(state: Words, force: int, moving: int) -> None:
    """Predict from the terms in RAW, then learn from `force`."""
    fading = 0
    flags = at.PREDICTED
    if moving:
        flags |= at.MOVING
        fading = 1 - state[at.FROZEN]
    state[at.FLAGS] = flags
    scale_columns(state, 0, state[at.TERMS], fading)
    if not state[at.STARTED]:
        _start(state)
    if state[at.LOST] | state[at.FACTOR + at.IS_BROKEN] | state[at.LONG_FACTOR + at.IS_BROKEN]:
        _recover(state)
    estimator = 0
    while estimator < at.LONG_RLS + state[at.LONG_MEMORY]:
        predict(state, estimator)
        estimator += 1
    _take_force(state, force, fading)
    if not state[at.FROZEN]:
        _learn(state, moving)
    if state[at.FLAGS] & at.SATURATED:
        state[at.SATURATIONS] = (state[at.SATURATIONS] + 1) & 0xFFFFFF


@inline
def _take_force(state: Words, force: int, fading: int) -> None:
    state[at.RAW + at.FORCE_COLUMN] = force
    scale_columns(state, at.FORCE_COLUMN, at.COLUMNS, fading)


@inline
def _learn(state: Words, moving: int) -> None:
    state[at.FLAGS] |= at.LEARNING
    state[at.EXCITED_TERMS] = update_rls(state, at.FACTOR, at.RLS)
    if state[at.HANDED_OVER]:
        update_lms_and_projection(state)
    if moving:
        count_down_to_handover(state)
        if state[at.LONG_MEMORY]:
            _learn_for_long(state)


@kernel
def _learn_for_long(state: Words) -> None:
    update_rls(state, at.LONG_FACTOR, at.LONG_RLS)
    note_error(state)
    note_extremes(state)


@inline
def _start(state: Words) -> None:
    state[at.STARTED] = 1
    state[at.HANDED_OVER] = 0 if state[at.HANDOVER_SAMPLES] else 1
    state[at.UNTIL_HANDOVER] = state[at.HANDOVER_SAMPLES]
    _start_again(state, _ALL_ESTIMATORS)
    _restart_factors(state, 1, 1)


@inline
def _recover(state: Words) -> None:
    """Saturating is not enough: an estimator whose θ sticks at its limit never comes back."""
    lost = state[at.LOST]
    state[at.FLAGS] |= at.SATURATED
    _start_again(state, lost)
    short = state[at.FACTOR + at.IS_BROKEN] | lost >> at.RLS & 1
    long = state[at.LONG_FACTOR + at.IS_BROKEN] | lost >> at.LONG_RLS & 1
    _restart_factors(state, short, long)
    if lost:
        state[at.UNTIL_HANDOVER] = state[at.HANDOVER_SAMPLES]


@kernel
def _start_again(state: Words, estimators: int) -> None:
    """Give the start θ to each estimator whose bit is set."""
    estimator = 0
    while estimator < at.LONG_RLS + state[at.LONG_MEMORY]:
        if estimators >> estimator & 1:
            load_start(state, estimator)
        estimator += 1
    state[at.LOST] = 0


@kernel
def _restart_factors(state: Words, short: int, long: int) -> None:
    if short:
        restart_factor(state, at.FACTOR)
    if long:
        restart_factor(state, at.LONG_FACTOR)
        state[at.LONG_SAMPLES] = 0
