"""What passes between a virtual board's process and its supervisor, on standard input and output.

Whenever the firmware has no sample it sends a request and its packets, and waits for the reply, the
samples and the host's bytes. They run in lockstep, so a sample's drive is just what the damper saw.
"""

# Words of a request.
PACKETS = 0
DUTY = 1
STARTS = 2  # how many times the sensor has been started
RATE_MILLIHERTZ = 3  # 0 while it is stopped
RING_ROOM = 4
BLOCKED = 5  # 1 if the firmware found no room for a packet
IS_READING = 6  # 1 while it has some of the host's bytes left to read, and can take no more
MAY_DRIVE = 7  # 1 if the duty may change at any sample, so that they must come one at a time
TRIP_OUTPUT = 8
LED = 9
REQUEST_WORDS = 10

# Words of a reply.
SAMPLES = 0
FAULT = 1  # what follows the samples, if not 0
RECEIVED_BYTES = 2
PACKET_ROOM = 3
IS_ENABLED = 4
REPLY_WORDS = 5

MAX_PACKETS = 128
MAX_SAMPLES = 250
MAX_RECEIVED_BYTES = 2048
SAMPLE_WORDS = 4
