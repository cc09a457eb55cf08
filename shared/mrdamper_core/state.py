"""Where everything that the identifier knows sits in its one array of 32-bit words.

Settings live there too. So the host controls the board by writing words between two samples, and a
copy of the array is all that a replay needs. Recordings hold such copies: a change to this layout,
or to any kernel's arithmetic, needs a new `LAYOUT_VERSION`.

The words that every sample reads come first, since a Cortex-M0+ reaches those most cheaply.
"""

from array import array

from mrdamper_core.native import Words, kernel
from mrdamper_core.words import zeros

LAYOUT_VERSION = 1

MAX_TERMS = 16
#: The force is autoscaled like a term, in the column after the last.
FORCE_COLUMN = MAX_TERMS
COLUMNS = MAX_TERMS + 1

# An estimator's number, which is its place among the predictions and the θ vectors.
RLS = 0
LMS = 1
PROJECTION = 2
ESTIMATORS = 3

# Values of REGRESSOR.
PAPER = 0
PHYSICAL = 1

# Bits of REQUESTS.
RESET = 1

# Bits of FROZEN. The second is set only during a step, so no copy of the state shows it.
LEARNS_NOTHING = 1
CLOSED_LOOP = 2  # The drive follows the motion, so the sample must stay out of the saved model.

# Bits of FLAGS, which describe the latest sample.
PREDICTED = 1  # Clear while the regressor's history fills.
MOVING = 2
LEARNING = 4  # Clear while frozen.
SATURATED = 8

# Outputs of each sample.
PREDICTIONS = 0  # One for each estimator: raw force counts, with PREDICTION_BITS of fraction.
PREDICTION_BITS = 4
FLAGS = PREDICTIONS + ESTIMATORS
SATURATIONS = FLAGS + 1  # Samples on which something saturated and was restarted, modulo 2**24.
EXCITED_TERMS = SATURATIONS + 1  # How many directions of θ the recent motion determines.

# Settings.
REQUESTS = EXCITED_TERMS + 1
FROZEN = REQUESTS + 1
DISPLACEMENT_OFFSET = FROZEN + 1
FORCE_OFFSET = DISPLACEMENT_OFFSET + 1
DRIVE_OFFSET = FORCE_OFFSET + 1
MOTION_COUNTS = DRIVE_OFFSET + 1  # The damper moves when it leaves a dead band this wide,
REST_SAMPLES = MOTION_COUNTS + 1  # and rests when it has not for this long.
RESEED_SAMPLES = REST_SAMPLES + 1  # Motion before LMS and Projection take RLS's θ. 0: never.
KEEPS_START = RESEED_SAMPLES + 1  # 1 if they keep the start θ until then. 0: they learn.
LMS_GAIN = KEEPS_START + 1  # Q14, below 2.
PROJECTION_GAIN = LMS_GAIN + 1  # Q14, below 2.
PROJECTION_ALPHA = PROJECTION_GAIN + 1  # Q14, at least 16.
FORGETTING = PROJECTION_ALPHA + 1  # 1 - λ, in Q(16 + 2 × INPUT_SHIFT).
INPUT_SHIFT = FORGETTING + 1  # Makes room for D, which grows as λ nears 1.
FLOOR_BITS = INPUT_SHIFT + 1  # RLS's diagonal stays above 2**(INPUT_SHIFT - bits) of each peak,
REST_FLOOR_BITS = FLOOR_BITS + 1  # and above 2**-bits at rest and at the start.

# Motion and recovery.
HISTORY_SAMPLES = REST_FLOOR_BITS + 1  # Write 0 here after a gap.
ANCHOR = HISTORY_SAMPLES + 1  # The middle of the dead band.
UNTIL_REST = ANCHOR + 1
UNTIL_RESEED = UNTIL_REST + 1
RESEEDED = UNTIL_RESEED + 1  # 1 from the first reseeding on.
STARTED = RESEEDED + 1  # 1 from the first prediction on.
DIVERGED = STARTED + 1  # A bit for each estimator whose θ has left its range, and FACTOR_BROKEN.
FACTOR_BROKEN = 1 << ESTIMATORS

# The report: all that the host needs to turn θ into physical units.
REPORT = DIVERGED + 1
REGRESSOR = REPORT
TERMS = REGRESSOR + 1
THETA_BITS = TERMS + 1  # θ's fraction bits, where 1 maps a term's range onto the force's.
RANGES = THETA_BITS + 1  # Each column lies within ±2**range, in its raw units.
THETA = RANGES + COLUMNS
REPORT_WORDS = THETA + ESTIMATORS * MAX_TERMS - REPORT

# The regressor, and the force.
RAW = REPORT + REPORT_WORDS  # A term is raw × 2**exponent.
RAW_EXPONENTS = RAW + COLUMNS
SCALED = RAW_EXPONENTS + COLUMNS  # Q24 of the column's range.
PEAKS = SCALED + COLUMNS  # Likewise: from 2**22 to 2**24.

# Work space: the direction in which θ moves, and the regressor as RLS orthogonalises it.
GAINS = PEAKS + COLUMNS
RESIDUALS = GAINS + MAX_TERMS

# RLS's factor: see rls.py.
D = RESIDUALS + MAX_TERMS
ROW_EXPONENTS = D + MAX_TERMS
U = ROW_EXPONENTS + MAX_TERMS

RESEED_PEAKS = U + MAX_TERMS * (MAX_TERMS - 1) // 2  # The peaks at the last reseeding.
SMALLEST_RANGES = RESEED_PEAKS + COLUMNS
START_THETA = SMALLEST_RANGES + COLUMNS  # In raw units: a Q22 mantissa above an 8-bit exponent.
EXPONENT_BIAS = 128

# The physical regressor's constants. A "factor" is a word for `arithmetic.scaled_by`.
FRICTION_ELEMENTS = 4
SHARPNESS = START_THETA + MAX_TERMS  # A factor for each element: from travel to ρ × travel / 8.
CREEP = SHARPNESS + FRICTION_ELEMENTS  # In the unit of travel, for each sample.
THINNING = CREEP + 1  # In the unit of travel, for each two samples.
DRIVE_SCALE = THINNING + 1  # A factor: from counts to a share of the full drive.
RISE = DRIVE_SCALE + 1  # Q28: how much of a step, and of a ramp, the coil follows in a sample.
FALL = RISE + 2
DRIVE_EXPONENT = FALL + 2  # Q24
DRIVE_SATURATION = DRIVE_EXPONENT + 1  # Q28, below 1.

# The regressors' memory.
LAST_DISPLACEMENT = DRIVE_SATURATION + 1
LAST_FORCE = LAST_DISPLACEMENT + 1
LAST_DRIVE = LAST_FORCE + 1
LAST_SHARE = LAST_DRIVE + 1
COIL = LAST_SHARE + 1
LEVEL = COIL + 1
FRICTION_STATES = LEVEL + 1  # Q28

# The physical regressor's change detection: see change_detection.py.
RECOVERY_SAMPLES = FRICTION_STATES + FRICTION_ELEMENTS  # A setting. 0: it never forgets faster.
UNTIL_RECOVERED = RECOVERY_SAMPLES + 1
USUAL_ERROR = UNTIL_RECOVERED + 1

# The physical regressor's sums: see normal_equations.py. A SEEN is a lowest and a highest value.
SLOW_ERROR = USUAL_ERROR + 1
SLOW_ERROR_SIZE = SLOW_ERROR + 1
SUMMED_SAMPLES = SLOW_ERROR_SIZE + 1
SEEN_POSITION = SUMMED_SAMPLES + 1
SEEN_VELOCITY = SEEN_POSITION + 2
SEEN_FORCE = SEEN_VELOCITY + 2
SEEN_COIL = SEEN_FORCE + 2
MOMENT_COLUMNS = 16
MOMENT_RANGES = SEEN_COIL + 2
MOMENTS = MOMENT_RANGES + MOMENT_COLUMNS
STATE_WORDS = MOMENTS + MOMENT_COLUMNS * (MOMENT_COLUMNS + 1)


def new_state() -> "array[int]":
    state = zeros(STATE_WORDS)
    restore_defaults(state)
    return state


@kernel
def restore_defaults(state: Words) -> None:
    """Kaul's regressor at its default gains, until the host says otherwise."""
    for word in range(STATE_WORDS):
        state[word] = 0
    state[REQUESTS] = RESET
    state[REGRESSOR] = PAPER
    state[TERMS] = 8
    state[THETA_BITS] = 18
    state[MOTION_COUNTS] = 64
    state[REST_SAMPLES] = 500
    state[RESEED_SAMPLES] = 100
    state[KEEPS_START] = 1
    state[LMS_GAIN] = state[PROJECTION_GAIN] = 3277  # 0.2
    state[PROJECTION_ALPHA] = 1638  # 0.1
    state[FORGETTING] = 1311  # 1 - 0.98
    state[FLOOR_BITS] = 11
    state[REST_FLOOR_BITS] = 4
    for column in range(COLUMNS):
        state[SMALLEST_RANGES + column] = 9
    state[START_THETA + 5] = (1 << 29) + EXPONENT_BIAS + 1  # 1 × f(t-1): persistence.
