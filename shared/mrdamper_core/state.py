"""Where everything that the identifier knows sits in its one array of 32-bit words.

Settings live there too. So the host controls the board by writing words between two samples, and a
copy of the array is all that a replay needs. Recordings hold such copies: a change to this layout,
or to any kernel's arithmetic, needs a new `LAYOUT_VERSION`.
"""

from array import array

LAYOUT_VERSION = 1

MAX_TERMS = 16
#: The force is ranged like a term, in the column after the last.
FORCE_COLUMN = MAX_TERMS
COLUMNS = MAX_TERMS + 1

# An estimator's number, which is its place among the predictions and the θ vectors.
RLS = 0
LMS = 1
PROJECTION = 2
LONG_RLS = 3  # A second RLS with a long memory, from which a model is saved.
ESTIMATORS = 4

# Values of REGRESSOR.
PAPER = 0
PHYSICAL = 1

# Bits of REQUESTS.
RESET = 1

# Bits of FLAGS, which describe the latest sample.
PREDICTED = 1  # Clear while the regressor's history fills.
MOVING = 2
LEARNING = 4  # Clear while frozen.
SATURATED = 8

# Outputs of each sample.
PREDICTIONS = 0  # RLS, LMS, Projection: raw force counts, with PREDICTION_BITS of fraction.
PREDICTION_BITS = 4
FLAGS = PREDICTIONS + ESTIMATORS
SATURATIONS = FLAGS + 1  # Samples on which something saturated and was restarted, modulo 2**24.
EXCITED_TERMS = SATURATIONS + 1  # How many directions of θ the recent motion determines.

# The report: all that the host needs to turn θ into physical units.
REPORT = EXCITED_TERMS + 1
REGRESSOR = REPORT
TERMS = REGRESSOR + 1
THETA_BITS = TERMS + 1  # θ's fraction bits, where 1 maps a term's range onto the force's.
RANGES = THETA_BITS + 1  # Each column lies within ±2**range, in its raw units.
THETA = RANGES + COLUMNS
REPORT_WORDS = THETA + LONG_RLS * MAX_TERMS - REPORT

# Settings.
REQUESTS = THETA + ESTIMATORS * MAX_TERMS
FROZEN = REQUESTS + 1
DISPLACEMENT_OFFSET = FROZEN + 1
FORCE_OFFSET = DISPLACEMENT_OFFSET + 1
DRIVE_OFFSET = FORCE_OFFSET + 1
MOTION_COUNTS = DRIVE_OFFSET + 1  # The damper moves when it leaves a dead band this wide,
REST_SAMPLES = MOTION_COUNTS + 1  # and rests when it has not for this long.
HANDOVER_SAMPLES = REST_SAMPLES + 1  # Motion before LMS and Projection take RLS's θ. 0: never.
LMS_GAIN = HANDOVER_SAMPLES + 1  # Q14, below 2.
PROJECTION_GAIN = LMS_GAIN + 1  # Q14, below 2.
PROJECTION_ALPHA = PROJECTION_GAIN + 1  # Q14, at least 16.
FLOOR_BITS = PROJECTION_ALPHA + 1  # The factor's diagonal stays above 2**-bits of each peak,
REST_FLOOR_BITS = FLOOR_BITS + 1  # and likewise at rest and at the start.
LONG_MEMORY = REST_FLOOR_BITS + 1  # 1 to run LONG_RLS.
SMALLEST_RANGES = LONG_MEMORY + 1
START_THETA = SMALLEST_RANGES + COLUMNS  # In raw units: a Q22 mantissa above an 8-bit exponent.
EXPONENT_BIAS = 128
CONSTANTS = START_THETA + MAX_TERMS  # The physical regressor's.
CONSTANT_WORDS = 16

# The regressor's memory and its output.
HISTORY_SAMPLES = CONSTANTS + CONSTANT_WORDS  # Write 0 here after a gap.
HISTORY = HISTORY_SAMPLES + 1
HISTORY_WORDS = 24
RAW = HISTORY + HISTORY_WORDS  # A term is raw × 2**exponent.
RAW_EXPONENTS = RAW + COLUMNS
SCALED = RAW_EXPONENTS + COLUMNS  # Q24 of the column's range.
PEAKS = SCALED + COLUMNS  # Likewise: from 2**22 to 2**24.
HANDOVER_PEAKS = PEAKS + COLUMNS  # The peaks at the last handover.

# Motion and recovery.
ANCHOR = HANDOVER_PEAKS + COLUMNS  # The middle of the dead band.
UNTIL_REST = ANCHOR + 1
UNTIL_HANDOVER = UNTIL_REST + 1
HANDED_OVER = UNTIL_HANDOVER + 1  # LMS and Projection keep the start θ until this is 1.
STARTED = HANDED_OVER + 1  # 1 from the first prediction on.
LOST = STARTED + 1  # A bit for each estimator whose θ has left its range.

# Work space: the direction in which θ moves, and the regressor as RLS orthogonalises it.
GAINS = LOST + 1
RESIDUALS = GAINS + MAX_TERMS

# An RLS factor. These are offsets from FACTOR or LONG_FACTOR; rls.py explains them.
FORGETTING = 0
INPUT_SHIFT = 1
IS_BROKEN = 2
ENERGIES = 3
ROW_EXPONENTS = ENERGIES + MAX_TERMS
TRIANGLE = ROW_EXPONENTS + MAX_TERMS
FACTOR_WORDS = TRIANGLE + MAX_TERMS * (MAX_TERMS - 1) // 2

FACTOR = RESIDUALS + MAX_TERMS
LONG_FACTOR = FACTOR + FACTOR_WORDS
STATE_WORDS = LONG_FACTOR + FACTOR_WORDS


def new_state() -> "array[int]":
    """The paper's regressor at its default gains, until the host says otherwise."""
    state = array("i", bytes(4 * STATE_WORDS))
    state[REQUESTS] = RESET
    state[REGRESSOR] = PAPER
    state[TERMS] = 8
    state[THETA_BITS] = 18
    state[MOTION_COUNTS] = 64
    state[REST_SAMPLES] = 500
    state[HANDOVER_SAMPLES] = 100
    state[LMS_GAIN] = state[PROJECTION_GAIN] = 3277  # 0.2
    state[PROJECTION_ALPHA] = 1638  # 0.1
    state[FLOOR_BITS] = 11
    state[REST_FLOOR_BITS] = 4
    state[FACTOR + FORGETTING] = 1311  # 1 - 0.98
    for column in range(COLUMNS):
        state[SMALLEST_RANGES + column] = 9
    state[START_THETA + 5] = (1 << 29) + EXPONENT_BIAS + 1  # 1 × f(t-1): persistence.
    return state
