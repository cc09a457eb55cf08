"""The loop's state, in one array of words for machine code. It begins with HEALTH's fields."""

from __future__ import annotations

from array import array

from mrdamper_core.messages import HEALTH_WORDS
from mrdamper_core.words import zeros

# The current sample.
INDEX = HEALTH_WORDS
DISPLACEMENT = INDEX + 1
FORCE = INDEX + 2
DRIVE = INDEX + 3
TEMPERATURE = INDEX + 4
BOARD_FLAGS = INDEX + 5  # clipping, and the trigger

NEXT_INDEX = INDEX + 6
DRIVE_WORD = NEXT_INDEX + 1  # which word of a slot is the drive: measured, or commanded
IN_FRAME = NEXT_INDEX + 2  # samples in the open frame
DROPPING = NEXT_INDEX + 3
DUE = NEXT_INDEX + 4
REPORT_WENT_LAST = NEXT_INDEX + 5
FRAME_KIND = NEXT_INDEX + 6

# Pairs of a low and a high count.
CLIP_LEVELS = FRAME_KIND + 1
CLIPPING_CHANNELS = 3  # displacement, force, drive

# Pairs of the samples still to go and the period, which is 0 for never.
HEALTH_TIMER = CLIP_LEVELS + 2 * CLIPPING_CHANNELS
REPORT_TIMER = HEALTH_TIMER + 2
SNAPSHOT_TIMER = HEALTH_TIMER + 4

# The host, and the passing of time.
LISTENING = HEALTH_TIMER + 6  # 1 while more characters may be waiting
HEARD_US = LISTENING + 1
SILENCE_US = LISTENING + 2
CHECKED_US = LISTENING + 3
CHECKED_INDEX = LISTENING + 4
PROGRESS_US = LISTENING + 5  # when a check last found that samples had come
SAMPLED_US = LISTENING + 6  # when work on the latest sample began
STAGE = LISTENING + 7

# The sensor runs while HEALTH_SAMPLING is set, and on a deployed board with no host too.
IS_SENSING = LISTENING + 8
STANDING_ERRANDS = LISTENING + 9  # those that follow every sample
LOOP_WORDS = LISTENING + 10

# Values of STAGE: how far the current sample has got.
BETWEEN_SAMPLES = 0
BEGUN = 1
DUTY_CHOSEN = 2
ESTIMATED = 3

# Bits of DUE.
HEALTH_DUE = 1
REPORT_DUE = 2
SNAPSHOT_DUE = 4


def new_loop_state() -> array[int]:
    return zeros(LOOP_WORDS)
