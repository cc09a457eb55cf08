"""What the log learns from each controlled sample: the time, the spell of shaking, the strength."""

from __future__ import annotations

from mrdamper_core import control_state as controller
from mrdamper_core import deployment_format as at
from mrdamper_core.arithmetic import multiply
from mrdamper_core.control_state import STRENGTH_BITS
from mrdamper_core.controller import OFFSET_BITS
from mrdamper_core.messages import WRAP_MASK
from mrdamper_core.native import Words, inline, kernel

# A loss is lasting once the damper has worked for this long at under 70% of its model's strength.
# It is withdrawn after as long above 80%, since a damper that was only hot comes back.
LOSS_S = 10
WEAK = (7 << STRENGTH_BITS) // 10
SOUND = (8 << STRENGTH_BITS) // 10
# Drift crosses the controller's dead band now and then. Shaking crosses twice that band twice
# within this time, and has ended when it has not for as long.
QUIET_S = 1

# The tally: words that are not saved.
SCALES = 0
RATE_MILLIHERTZ = SCALES + at.SCALE_WORDS
SAMPLES_A_SECOND = RATE_MILLIHERTZ + 1
HAS_LOAD_CELL = RATE_MILLIHERTZ + 2
ANCHOR = RATE_MILLIHERTZ + 3
STILL_SAMPLES = RATE_MILLIHERTZ + 4  # since it last left the band about ANCHOR
IS_SHAKING = RATE_MILLIHERTZ + 5  # 1 while the newest entry is a spell that goes on
SPELL_SAMPLES = RATE_MILLIHERTZ + 6
WORKING_SAMPLES = RATE_MILLIHERTZ + 7
IS_UNSAVED = RATE_MILLIHERTZ + 8
HAS_MOVED = RATE_MILLIHERTZ + 9  # within the last QUIET_S
HAS_RESTED = RATE_MILLIHERTZ + 10  # since control began
RESTED_AT = RATE_MILLIHERTZ + 11  # these three are displacements
LOWEST = RATE_MILLIHERTZ + 12
HIGHEST = RATE_MILLIHERTZ + 13
TALLY_WORDS = RATE_MILLIHERTZ + 14

_ENERGY_LOW_MASK = (1 << at.ENERGY_LOW_BITS) - 1
_FORCE_TO_Q28 = 28 - at.ENERGY_SHIFT


@kernel
def note_sample(log: Words, tally: Words, control: Words) -> None:
    log[at.PART_SECOND] += 1000
    if log[at.PART_SECOND] >= tally[RATE_MILLIHERTZ]:
        log[at.PART_SECOND] -= tally[RATE_MILLIHERTZ]
        log[at.SECONDS] = (log[at.SECONDS] + 1) & WRAP_MASK
    displacement = control[controller.LAST_DISPLACEMENT]
    if abs(displacement - tally[ANCHOR]) > control[controller.MOTION_COUNTS] << 1:
        if tally[HAS_MOVED] and not tally[IS_SHAKING]:
            _begin_spell(log, tally)
        if tally[IS_SHAKING]:
            log[newest_entry(log) + at.SAMPLES] = tally[SPELL_SAMPLES]
        tally[ANCHOR] = displacement
        tally[STILL_SAMPLES] = 0
        tally[HAS_MOVED] = 1
    elif tally[STILL_SAMPLES] < QUIET_S * tally[SAMPLES_A_SECOND]:
        tally[STILL_SAMPLES] += 1
    else:
        tally[IS_SHAKING] = tally[HAS_MOVED] = 0
        tally[HAS_RESTED] = 1
        tally[RESTED_AT] = displacement
    if tally[IS_SHAKING]:
        tally[SPELL_SAMPLES] = min(tally[SPELL_SAMPLES] + 1, WRAP_MASK)
        _follow_stroke(log, tally, displacement)
    if tally[IS_SHAKING] and not control[controller.UNTIL_SETTLED]:
        _add_to_spell(log, control)
        _follow_strength(log, tally, control)


@kernel
def begin_entry(log: Words, tally: Words, kind: int) -> None:
    """It takes the oldest one's place, and ends any spell."""
    log[at.NEWEST_ENTRY] += 1
    if log[at.NEWEST_ENTRY] >= at.ENTRIES:
        log[at.NEWEST_ENTRY] = 0
    entry = newest_entry(log)
    for word in range(at.SCALES):
        log[entry + word] = 0
    for word in range(at.SCALE_WORDS):
        log[entry + at.SCALES + word] = tally[SCALES + word]
    log[entry + at.KIND] = kind
    log[entry + at.BEGAN_S] = log[at.SECONDS]
    tally[IS_SHAKING] = 0
    tally[IS_UNSAVED] = 1


@inline
def newest_entry(log: Words) -> int:
    return at.FIRST_ENTRY + log[at.NEWEST_ENTRY] * at.ENTRY_WORDS


@inline
def _begin_spell(log: Words, tally: Words) -> None:
    begin_entry(log, tally, at.SPELL)
    log[at.SPELLS] = (log[at.SPELLS] + 1) & WRAP_MASK
    tally[IS_SHAKING] = 1
    tally[SPELL_SAMPLES] = tally[WORKING_SAMPLES] = 0
    tally[LOWEST] = tally[HIGHEST] = tally[ANCHOR]


@inline
def _follow_stroke(log: Words, tally: Words, displacement: int) -> None:
    """From where the damper rested. If control began in motion, from the middle of its travel."""
    tally[LOWEST] = min(tally[LOWEST], displacement)
    tally[HIGHEST] = max(tally[HIGHEST], displacement)
    stroke = (tally[HIGHEST] - tally[LOWEST]) >> 1
    if tally[HAS_RESTED]:
        stroke = displacement - tally[RESTED_AT]
    _raise_peak(log, newest_entry(log) + at.STROKE, stroke)


@inline
def _add_to_spell(log: Words, control: Words) -> None:
    entry = newest_entry(log)
    speed = control[controller.MOTION]
    force = control[controller.MEASURED]
    _raise_peak(log, entry + at.SPEED, speed)
    _raise_peak(log, entry + at.FORCE, force)
    _raise_peak(log, entry + at.DUTY, control[controller.DUTY])
    energy = multiply(force << _FORCE_TO_Q28, speed)
    energy += log[entry + at.ENERGY_LOW]
    log[entry + at.ENERGY_LOW] = energy & _ENERGY_LOW_MASK
    log[entry + at.ENERGY_HIGH] += energy >> at.ENERGY_LOW_BITS
    log[entry + at.ENERGY_HIGH] = min(log[entry + at.ENERGY_HIGH], WRAP_MASK)


@inline
def _raise_peak(log: Words, word: int, value: int) -> None:
    log[word] = max(log[word], abs(value))


@inline
def _follow_strength(log: Words, tally: Words, control: Words) -> None:
    """Small forces say nothing of the strength, and the controller does not adapt to them."""
    force = control[controller.MEASURED] - (control[controller.OFFSET] >> OFFSET_BITS)
    if tally[HAS_LOAD_CELL] and abs(force) > control[controller.USUAL_FORCE] >> 2:
        entry = newest_entry(log)
        strength = control[controller.STRENGTH]
        lasting = LOSS_S * tally[SAMPLES_A_SECOND]
        if strength < WEAK:
            log[at.WEAK_SAMPLES] = min(log[at.WEAK_SAMPLES] + 1, lasting)
        elif strength > SOUND:
            log[at.WEAK_SAMPLES] = max(log[at.WEAK_SAMPLES] - 1, 0)
        if log[at.WEAK_SAMPLES] == lasting:
            log[at.HAS_LASTING_LOSS] = log[entry + at.HAD_LASTING_LOSS] = 1
        elif not log[at.WEAK_SAMPLES]:
            log[at.HAS_LASTING_LOSS] = 0
        # The mean of a long spell is that of about its last LOSS_S of work.
        tally[WORKING_SAMPLES] = min(tally[WORKING_SAMPLES] + 1, lasting)
        log[entry + at.STRENGTH] += (strength - log[entry + at.STRENGTH]) // tally[WORKING_SAMPLES]
