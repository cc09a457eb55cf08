"""Every message between board and host, declared once for both ends (see docs/protocol.md).

A message is a row of signed 32-bit words. The tuples name its fields, in order.
"""

PROTOCOL_VERSION = 1

# Sample indices and microsecond clocks wrap at 2**30, below which MicroPython allocates no int.
WRAP_MASK = 0x3FFFFFFF
FULL_DUTY = 65535
CHANNELS = ("displacement", "force", "drive", "temperature")

# Host to board: the kind, a sequence number, then the fields.
HELLO = 1
PING = 2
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

COMMAND_FIELDS = {
    HELLO: ("session",),
    PING: (),
    GOODBYE: (),
    SET_RATE: ("rate_millihertz",),
    START: ("first_index", "fed"),
    STOP: (),
    SET_PERIODS: ("health_samples", "report_samples", "snapshot_samples"),
    PATCH: (),  # then runs of: first word, count, values
    TAKE_SNAPSHOT: (),
    SET_LIMITS: ("max_duty", "low_force", "high_force", "silence_ms"),
    DRIVE: ("duty", "ramp_samples"),
    CLEAR_TRIP: (),
    UPLOAD: ("offset",),  # then words of the text to store
    STORE: ("length",),
    FEED: (),  # then rows of: displacement, force, drive
}
COMMAND_HEADER_WORDS = 2
MAX_COMMAND_WORDS = 160
MAX_STORED_WORDS = 512

# Board to host: the kind, the index of the next sample, then the fields.
ACK = 1
DESCRIPTION = 2
STORED = 3
SNAPSHOT = 4
REPORT = 5
SAMPLES = 6
HEALTH = 7

# DESCRIPTION, STORED, SNAPSHOT and REPORT come in chunks. To save bytes, the first word of a chunk
# also holds its offset and the whole's length, in words; that of SAMPLES holds the temperature.
KIND_BITS = 8
CHUNK_OFFSET_BITS = 11
FRAME_HEADER_WORDS = 2

ACK_FIELDS = ("sequence", "refusal", "value")
HEALTH_FIELDS = (
    "clock_us",
    "worst_step_us",
    "overruns",
    "dropped",
    "bad_samples",
    "clipped",
    "bad_commands",
    "heap_free",
    "duty",
    "trip",
    "trip_index",
    "fault",
    "sampling",
)
# Each count sits above a byte of flags: the board's, then the estimators' low and high bytes.
SAMPLE_FIELDS = ("displacement", "force", "drive", "rls", "lms", "projection")
SAMPLE_WORDS = 6
DISPLACEMENT_CLIPPED = 1
FORCE_CLIPPED = 2
DRIVE_CLIPPED = 4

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
