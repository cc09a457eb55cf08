"""The layout of a deployed board's log, and the versions of that and of its stored controller.

Boards keep both through a change of firmware: a change to either needs a new version, and the old
one must still be read (docs/formats.md).
"""

CONTROLLER_VERSION = 1
LOG_VERSION = 1

# The log is one array of words. Its counts wrap at 2**30.
CRC = 0  # of all that follows
VERSION = 1
SAVES = 2
SECONDS = 3  # of control,
PART_SECOND = 4  # and the thousands of samples since the last of them
TRIP = 5  # the one that is latched
RESTARTS = 6  # by the watchdog, in a row
TRIPS = 7
SPELLS = 8
WEAK_SAMPLES = 9  # rises while the damper works and is weak, and falls while it is sound
HAS_LASTING_LOSS = 10
NEWEST_ENTRY = 11  # its place in the ring
FIRST_ENTRY = 12

# An entry's words.
KIND = 0
BEGAN_S = 1  # on the clock of SECONDS
CAUSE = 2  # of a trip. All that follows is of a spell
SAMPLES = 2
STROKE = 3  # Peaks: this in counts, the next two in the controller's own units
SPEED = 4
FORCE = 5
DUTY = 6
ENERGY_LOW = 7  # The sum of force × speed / 2**ENERGY_SHIFT, with ENERGY_LOW_BITS in the first word
ENERGY_HIGH = 8
STRENGTH = 9  # Its mean, or 0 if it is unknown
HAD_LASTING_LOSS = 10
# As 32-bit floats: the size of those four peaks' units in mm, mm/s, N and V or A, and the rate in
# Hz. So an entry stays true after another controller has been deployed.
SCALES = 11
SCALE_WORDS = 5
ENTRY_WORDS = SCALES + SCALE_WORDS

ENERGY_SHIFT = 20
ENERGY_LOW_BITS = 24

# Values of KIND.
UNUSED = 0
SPELL = 1
TRIPPED = 2
RESTARTED = 3

ENTRIES = 48  # which fit one 4 kB sector of flash
LOG_WORDS = FIRST_ENTRY + ENTRIES * ENTRY_WORDS
