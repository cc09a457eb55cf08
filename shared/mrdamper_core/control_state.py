"""Where everything that the force controller knows sits in its one array of 32-bit words.

The host writes all of it before control starts. Recordings hold copies: a change to this layout,
or to the controller's arithmetic, needs a new `CONTROL_VERSION`.

The host also chooses three shifts, which bring the usual peak of the force to about 2**14, and
those of the position and of a sample's travel to about 2**20. Q formats are of those peaks.
"""

from array import array

from mrdamper_core.words import zeros

#: `mrdamper.control.released_words` puts the words of an earlier version in this layout.
CONTROL_VERSION = 2

MAX_LAW_STATES = 8
LAW_INPUTS = 2  # position and force
LAW_COLUMNS = LAW_INPUTS + MAX_LAW_STATES
#: The stroke's local cubic, less its constant: velocity, acceleration / 2 and jerk / 6 by samples.
DERIVATIVES = 3
FRICTION_ELEMENTS = 2

# The fluid is followed at three levels: the coil's own, and those of the least and the most drive.
DRIVEN = 0
LEAST = 1
MOST = 2
FLUIDS = 3
# A fluid's words. Its forces are in yield forces at a level of 1.
FLUID_FORCE = 0  # Q14
YIELDED = 1  # Q14: Dahl's w.
INNER_FORCE = 2  # Q22: that of the spring beside it.
FLUID_WORDS = 3

#: A share of the coil's maximum, a level, or a term with no unit is Q14.
UNIT_BITS = 14
UNIT = 1 << UNIT_BITS
FINE_BITS = 20
STRENGTH_BITS = 26

# The memory: all that one sample hands to the next.
UNTIL_SETTLED = 0  # The coil stays off while the observer converges.
UNTIL_REST = UNTIL_SETTLED + 1
ANCHOR = UNTIL_REST + 1  # The middle of the dead band, in counts.
LAST_DISPLACEMENT = ANCHOR + 1
RESIDUAL = LAST_DISPLACEMENT + 1  # The observer's position, less the reading.
MOTION = RESIDUAL + 1  # Q20
COIL = MOTION + DERIVATIVES  # Its share of the maximum, as the next drive will find it,
EARLIER_COIL = COIL + 1  # and a sample before that.
STRENGTH = EARLIER_COIL + 1  # The damper's force over the model's.
OFFSET = STRENGTH + 1  # The force's zero, in Q22.
ENERGY_CREDIT = OFFSET + 1  # In Q14 of a sample at the maximum.
LAST_DEMAND = ENERGY_CREDIT + 1
FRICTION_STATES = LAST_DEMAND + 1
LAW_VECTOR = FRICTION_STATES + FRICTION_ELEMENTS  # Q20: the filter's inputs, then its states.
EARLIEST_COIL = LAW_VECTOR + LAW_COLUMNS  # A sample before EARLIER_COIL.
FLUID_STATES = EARLIEST_COIL + 1
MEMORY_WORDS = FLUID_STATES + FLUIDS * FLUID_WORDS

# Outputs of each sample. The forces are raw counts.
WANTED = MEMORY_WORDS
REACHABLE = WANTED + 1
DUTY = REACHABLE + 1
FLAGS = DUTY + 1

# Work space: an instant's motion, and its terms in Q14. The model uses all but the last term.
PUSH = FLAGS + 1  # Q12: the travel, times the fluid's ρ.
TRAVEL = PUSH + 1
TERMS = TRAVEL + 1
VELOCITY = TERMS
POSITION = TERMS + 1
CONSTANT = TERMS + 2
THINNING = TERMS + 3
FRICTION = TERMS + 4
SLIDING = FRICTION + FRICTION_ELEMENTS
TERM_COUNT = SLIDING + 1 - TERMS
MODEL_TERMS = TERM_COUNT - 1
LEVEL = TERMS + TERM_COUNT  # The coil's effect, at that instant.
#: The terms that resist the motion, where they are positive: VELOCITY, THINNING and FRICTION.
POSITIVE_TERMS = LEVEL + 1
RESISTING_TERMS = 2 + FRICTION_ELEMENTS

# That instant's forces, in Q14. The model's is passive + level × active + the fluid's.
LAW_FORCE = POSITIVE_TERMS + RESISTING_TERMS
PASSIVE_FORCE = LAW_FORCE + 1
ACTIVE_FORCE = LAW_FORCE + 2
FLUID_FORCES = LAW_FORCE + 3
FLUID_SLOPE = FLUID_FORCES + FLUIDS  # What the DRIVEN fluid's force gains with the level.
MEASURED = FLUID_SLOPE + 1
DEMAND_AHEAD = MEASURED + 1
LATER_FLUID_STATES = DEMAND_AHEAD + 1
NEXT_LAW_STATES = LATER_FLUID_STATES + FLUIDS * FLUID_WORDS

# An instant's words. A row turns MOTION into PUSH, TRAVEL, VELOCITY or a change of POSITION.
EXTRAPOLATION = 0  # Each row has Q24 weights, and then a shift to the left.
ROWS = 4
ROW_WORDS = DERIVATIVES + 1
KEPT_FORCE = EXTRAPOLATION + ROWS * ROW_WORDS  # Q28: what creep leaves of the fluid's force.
COMPLIANCE = KEPT_FORCE + 1  # Q20, up to 64: the PUSH that adds 1 to it, while it does not flow.
KEPT_FALLING = COMPLIANCE + 1  # Q14: what is left by then of the level AHEAD, with no drive,
KEPT_RISING = KEPT_FALLING + 1  # and of its distance from 1, with all.
IMPORTANCE = KEPT_RISING + 1  # Up to 64: the share of time that the instant stands for.
AUTHORITY = IMPORTANCE + 1  # Work space: what the force gains with the level,
WEIGHT = AUTHORITY + 1  # the cost of a wrong level,
BEST_LEVEL = WEIGHT + 1  # and the right one.
INSTANT_WORDS = BEST_LEVEL + 1

# The instants: that of the readings, that at which the next drive has taken effect, and later ones.
NOW = NEXT_LAW_STATES + MAX_LAW_STATES
AHEAD = NOW + INSTANT_WORDS
MAX_LATER_INSTANTS = 2

# Settings: the sensors.
DISPLACEMENT_ZERO = AHEAD + (1 + MAX_LATER_INSTANTS) * INSTANT_WORDS
FORCE_ZERO = DISPLACEMENT_ZERO + 1
POSITION_SHIFT = FORCE_ZERO + 1
TRAVEL_SHIFT = POSITION_SHIFT + 1
FORCE_SHIFT = TRAVEL_SHIFT + 1
MOTION_COUNTS = FORCE_SHIFT + 1  # The damper moves when it leaves a dead band this wide,
REST_SAMPLES = MOTION_COUNTS + 1  # and rests when it has not for this long.
SETTLING_SAMPLES = REST_SAMPLES + 1
OBSERVER_GAINS = SETTLING_SAMPLES + 1  # Q28: for RESIDUAL, then for MOTION.

# The model and the law. A sharpness is Q20, for each usual peak of velocity or of travel.
THINNING_SHARPNESS = OBSERVER_GAINS + 1 + DERIVATIVES
SLIDING_SHARPNESS = THINNING_SHARPNESS + 1
FRICTION_SHARPNESS = SLIDING_SHARPNESS + 1
CREEP = FRICTION_SHARPNESS + FRICTION_ELEMENTS  # Q14: what each friction state loses in a sample.
COEFFICIENTS = CREEP + FRICTION_ELEMENTS  # Q24: rows of TERM_COUNT: law, passive and active.

# The coil. A pair is for a rise, then for a fall.
CLOSING = COEFFICIENTS + 3 * TERM_COUNT  # Q14 pair: how much of a step it follows in a sample.
BOOST = CLOSING + 2  # Q8 pair, up to 64: the drive's step for each unit that the coil must move.
DRIVE_LAW = BOOST + 2  # Q12, from 1/8 to 8: r in level = p / (p + r (1 − p)); then 1 / r.
DELAY = DRIVE_LAW + 2  # Q14 of a sample, up to 2: from the readings to the drive.
MAX_DUTY = DELAY + 1
MEAN_POWER = MAX_DUTY + 1  # Q14 of that at the maximum.
SUSTAINED_SHARE = MEAN_POWER + 1  # Its square root.
MOST_CREDIT = SUSTAINED_SHARE + 1

# The tracker.
LEAST_ACTIVE_FORCE = MOST_CREDIT + 1  # ε in the inverse.
KEPT_LEVEL = LEAST_ACTIVE_FORCE + 1  # Q14: κ in the inverse.
USUAL_FORCE = KEPT_LEVEL + 1
ADAPTATION = USUAL_FORCE + 1  # Q14: the share of its error that STRENGTH takes up in a sample.

# The demand: a force that the host streams, or else the law's filter.
PATIENCE_SAMPLES = ADAPTATION + 1  # How long a streamed force holds. 0: none is streamed.
UNTIL_STALE = PATIENCE_SAMPLES + 1
STREAMED_FORCE = UNTIL_STALE + 1  # Raw counts.
DEMAND_LEAD = STREAMED_FORCE + 1  # Q4 samples, up to 8.
LAW_STATES = DEMAND_LEAD + 1
LAW_SHIFT = LAW_STATES + 1
LAW_OUTPUT = LAW_SHIFT + 1  # Q24, up to 1: a weight for each state.
LAW_MATRIX = LAW_OUTPUT + MAX_LAW_STATES  # Likewise: a row of LAW_COLUMNS for each state.

# The least drive, which holds at rest too. With no REST_SAMPLES the damper never leaves rest.
LEAST_SHARE = LAW_MATRIX + MAX_LAW_STATES * LAW_COLUMNS  # Q14 of the maximum,
LEAST_LEVEL = LEAST_SHARE + 1  # and the level that it gives.

# For a board that controls on its own.
POSITION_LEAK = LEAST_LEVEL + 1  # Q28: what the position loses in a sample. 0: it is not filtered.
USES_MODELS_FORCE = POSITION_LEAK + 1  # 1 with no load cell. The force limit is then checked here,
MODELS_FORCE_LIMIT = USES_MODELS_FORCE + 1  # in Q14.

# The fluid, and the damper's asymmetry.
YIELD_FORCES = MODELS_FORCE_LIMIT + 1  # Q24, at a level of 1: for a positive f, then a negative.
LEVEL_WHEN_OFF = YIELD_FORCES + 2  # Q14, up to 3: the yield force grows as this plus the level,
BUILDUP = LEVEL_WHEN_OFF + 1  # and as 1 plus this times |THINNING|. Q10, up to 7.
INNER_STIFFNESS = BUILDUP + 1  # Q36, for each 1 / ρ of flow.
POSITIVE_COEFFICIENTS = INNER_STIFFNESS + 1  # Q24: what POSITIVE_TERMS add to the passive force.

# The coil's iron.
DRIVE_EXPONENT = POSITIVE_COEFFICIENTS + RESISTING_TERMS  # Q24, then 1 over it: p = s**this. 0: s.
QUICKENING = DRIVE_EXPONENT + 2  # Q10, up to 15: CLOSING grows as 1 plus this times COIL.

# The look ahead.
LATER_INSTANTS = QUICKENING + 1
OVERREACH = LATER_INSTANTS + 1  # How far beyond its reach the tracker still aims, up to 2**28.

USED_TERMS = OVERREACH + 1  # For each row of COEFFICIENTS: after so many, the rest are 0.
CONTROL_WORDS = USED_TERMS + 3


def new_control_state() -> "array[int]":
    return zeros(CONTROL_WORDS)
