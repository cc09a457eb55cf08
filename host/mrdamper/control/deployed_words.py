"""What a controller needs beyond its usual words to run on a board with no host."""

import math

from mrdamper.arrays import Int32s
from mrdamper_core import control_state as at
from mrdamper_core.arithmetic import LIMIT, ONE

#: The high-pass filter's time constant. It leads a motion of 5 s period by 1.5 degrees.
HIGH_PASS_S = 30.0


def high_pass_stroke(words: Int32s, rate_hz: float) -> None:
    """An encoder has no zero at power-up, so the law's is where the damper has lately been."""
    words[at.POSITION_LEAK] = round(ONE / (HIGH_PASS_S * rate_hz))


def use_models_force(words: Int32s, limit_counts: float = math.inf) -> None:
    """For a board with no load cell. It trips when that force is so many counts from zero."""
    words[at.USES_MODELS_FORCE] = 1
    words[at.MODELS_FORCE_LIMIT] = min(limit_counts * 2.0 ** words[at.FORCE_SHIFT], LIMIT)
