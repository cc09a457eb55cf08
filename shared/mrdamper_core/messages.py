"""Every message between board and host, declared once for both ends (see docs/protocol.md).

A message is a row of signed 32-bit words. The tuples name its fields, in order.
"""

PROTOCOL_VERSION = 2

# Sample indices and microsecond clocks wrap at 2**30, below which MicroPython allocates no int.
WRAP_MASK = 0x3FFFFFFF
FULL_DUTY = 65535
# The coil's epoch goes up at every stop and trip. A command that could energise the coil names the
# epoch in which it was decided, and is refused in any other.
EPOCH_MASK = 0x3FFFFF
CHANNELS = ("displacement", "force", "drive", "temperature")

# Host to board: the kind, a sequence number, then the fields.
HELLO = 1
PING = 2  # alone on its line: it has no sequence number, no CRC and no answer
GOODBYE = 3
SET_RATE = 4
START = 5
STOP = 6
SET_PERIODS = 7
PATCH = 8
TAKE_SNAPSHOT = 9
SET_LIMITS = 10
DRIVE = 11
CLEAR_TRIP = 12
UPLOAD = 13
STORE = 14
FEED = 15
SET_CONTROL = 16
START_CONTROL = 17
COIL_OFF = 18
TRIP = 19
READ_LOG = 20

COMMAND_FIELDS = {
    HELLO: ("session", "first_epoch"),
    GOODBYE: (),
    SET_RATE: ("rate_millihertz",),
    START: ("stream", "first_index", "source"),
    STOP: (),
    SET_PERIODS: ("health_samples", "report_samples", "snapshot_samples"),
    PATCH: (),  # then runs of: first word, count, values
    TAKE_SNAPSHOT: (),
    SET_LIMITS: ("max_duty", "low_force", "high_force", "silence_ms"),
    DRIVE: ("duty", "ramp_samples", "epoch"),
    CLEAR_TRIP: (),
    UPLOAD: ("file", "offset"),  # then words of the text to store
    STORE: ("file", "length"),
    FEED: (),  # then rows of: displacement, force, drive
    SET_CONTROL: (),  # then runs, as in PATCH, for the controller's words
    START_CONTROL: ("epoch",),
    COIL_OFF: (),
    TRIP: ("cause",),
    READ_LOG: (),
}
COMMAND_HEADER_WORDS = 2
SEQUENCE_MASK = 0xFFFF
MAX_COMMAND_WORDS = 160

# The files that UPLOAD and STORE name, and the most words of each.
CALIBRATION_FILE = 0
CONTROLLER_FILE = 1
MOST_STORED_WORDS = {CALIBRATION_FILE: 512, CONTROLLER_FILE: 1792}

# Bits of the answer to READ_LOG.
IS_ENABLED = 1
IS_CONTROLLING = 2

# Where START takes its samples from.
FROM_SENSOR = 0
FROM_HOST = 1
FROM_TIMER = 2

# Board to host: the kind, the index of the next sample, then the fields.
ACK = 1
DESCRIPTION = 2
STORED = 3
SNAPSHOT = 4
REPORT = 5
SAMPLES = 6
HEALTH = 7
CONTROLLED_SAMPLES = 8
CONTROL_SNAPSHOT = 9
DEPLOYMENT = 10
LOG = 11

# Texts, SNAPSHOT, REPORT and LOG come in chunks. To save bytes, the first word of a chunk also
# holds its offset and the whole's length, in words. That of SAMPLES holds the temperature, and
# those of ACK and HEALTH the coil's epoch.
KIND_BITS = 8
CHUNK_OFFSET_BITS = 11
FRAME_HEADER_WORDS = 2

ACK_FIELDS = ("sequence", "refusal", "value")

# Kernels fill a HEALTH frame, so its fields are numbers.
HEALTH_STREAM = 0
HEALTH_SAMPLING = 1
HEALTH_CLOCK_US = 2
HEALTH_WORST_STEP_US = 3
HEALTH_OVERRUNS = 4
HEALTH_DROPPED = 5
HEALTH_BAD_SAMPLES = 6
HEALTH_CLIPPED = 7
HEALTH_SATURATIONS = 8
HEALTH_EXCITED_TERMS = 9
HEALTH_BAD_COMMANDS = 10
HEALTH_HEAP_FREE = 11
HEALTH_DUTY = 12
HEALTH_TRIP = 13
HEALTH_TRIP_INDEX = 14
HEALTH_FAULT = 15
HEALTH_WORDS = 16

# Each count sits above a byte of flags: the board's, then the estimators' low and high bytes.
SAMPLE_WORDS = 6  # displacement, force, drive, and the three predictions
DISPLACEMENT_CLIPPED = 1
FORCE_CLIPPED = 2
DRIVE_CLIPPED = 4
TRIGGER_HIGH = 8
TRIGGER_EDGE = 16  # since the sample before
POWER_LIMITED = 32
# Then the wanted and the reachable force in counts, above the new duty's low and high bytes.
CONTROLLED_SAMPLE_WORDS = 8

# Why a command was refused.
ACCEPTED = 0
MALFORMED = 1
NOT_WHILE_SAMPLING = 2
NOT_SAMPLING = 3
NO_COIL = 4
ABOVE_MAXIMUM = 5
TRIPPED = 6
STORAGE_FAILED = 7
FEED_FULL = 8
NOT_WHILE_CONTROLLING = 9
STALE = 10
DEPLOYED = 11  # also the answer to HELLO of a board that will send DEPLOYMENT
DEPLOYED_AND_CONTROLLING = 12

# What is wrong with the sensor.
NO_FAULT = 0
SENSOR_ABSENT = 1
SENSOR_STOPPED = 2
SENSOR_BAD_CRC = 3
SENSOR_MISCONFIGURED = 4
SENSOR_ENDED = 5  # no fault: a replayed record has no more samples

# Why the board turned the coil off.
NO_TRIP = 0
HOST_SILENT = 1
FORCE_LIMIT = 2
SENSOR_FAILED = 3
WANTED_FORCE_STOPPED = 4
CONTROL_OVERFLOW = 5
CONTROL_DIVERGED = 6
SENSOR_CLIPPED = 7
ALARM = 8
BOARD_RESET = 9
# And why a deployed board did.
STOPPED_BY_HOST = 10
WATCHDOG = 11
FIRMWARE_FAILED = 12
LOG_FAILED = 13

# Why a stored controller cannot run.
RUNNABLE = 0
DAMAGED = 1
OTHER_CALIBRATION = 2
OTHER_SETTINGS = 3
OTHER_FIRMWARE = 4
