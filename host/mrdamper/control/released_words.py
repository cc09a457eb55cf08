"""Puts the controller's words from an earlier release's recording in today's layout.

Today's kernels then give that release's bits: what they have gained does nothing with these words.
"""

import numpy as np

from mrdamper.arrays import Int32s
from mrdamper.errors import InputError
from mrdamper_core import control_state as at

# Version 1: its length, its memory's, and where its settings and each instant's three rows began.
_WORDS, _MEMORY_WORDS, _SETTINGS = 220, 26, 72
_ROWS = {at.NOW: 51, at.AHEAD: 63}


def in_todays_layout(words: Int32s, version: int) -> Int32s:
    """A copy. Any earlier memory is still the first part of today's."""
    lengths = {1: _WORDS, at.CONTROL_VERSION: at.CONTROL_WORDS}
    if version not in lengths:
        raise InputError("This run was controlled by a later release. Replay it with that one.")
    if words.shape != (lengths[version],):
        raise _damaged()
    words = _from_version_1(words) if version == 1 else words.copy()
    counts = {at.LAW_STATES: at.MAX_LAW_STATES, at.LATER_INSTANTS: at.MAX_LATER_INSTANTS}
    if not all(0 <= words[word] <= most for word, most in counts.items()):
        raise _damaged()
    return words


def _from_version_1(old: Int32s) -> Int32s:
    words = np.zeros(at.CONTROL_WORDS, dtype=np.int32)
    words[:_MEMORY_WORDS] = old[:_MEMORY_WORDS]
    words[at.DISPLACEMENT_ZERO : at.LEAST_SHARE] = old[_SETTINGS:]
    for instant, first in _ROWS.items():
        rows = words[instant + at.EXTRAPOLATION : instant + at.KEPT_FORCE].reshape(at.ROWS, -1)
        rows[1:, :-1] = old[first : first + 3 * at.DERIVATIVES].reshape(3, -1)
    words[at.OVERREACH] = 1 << 28
    words[at.USED_TERMS : at.USED_TERMS + 3] = at.TERM_COUNT
    return words


def _damaged() -> InputError:
    return InputError("The controller's state in this recording is damaged.")
