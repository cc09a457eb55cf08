"""The log, which also keeps the trip through a power cut. It is saved whole, to two files by turns.

The files stay open, so that a save allocates nothing.
"""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING

from mrdamper_board.deployment import spells
from mrdamper_board.deployment.spells import begin_entry
from mrdamper_board.ring import following
from mrdamper_board.transfer import Transfer
from mrdamper_core import deployment_format as at
from mrdamper_core import messages
from mrdamper_core.crc import CRC_START, shift_word
from mrdamper_core.messages import WRAP_MASK
from mrdamper_core.native import Words, kernel
from mrdamper_core.words import zeros

if TYPE_CHECKING:
    from typing import Any

    from mrdamper_board.deployment.controller import Controller

FILE_NAMES = ("mrdamper-a.log", "mrdamper-b.log")


@kernel
def seal(log: Words, crc_table: Words) -> None:
    crc = CRC_START
    for word in range(at.CRC + 1, at.LOG_WORDS):
        crc = shift_word(crc_table, crc ^ log[word])
    log[at.CRC] = crc ^ CRC_START


class Log:
    def __init__(self, folder: str, crc_table: Words) -> None:
        self._crc_table = crc_table
        self._files = [_open(folder + name) for name in FILE_NAMES]
        self.words = self._newest()
        self.tally = zeros(spells.TALLY_WORDS)
        self.transfer = Transfer(messages.LOG, self.words)
        self._saved_at_s = self.words[at.SECONDS]

    def take_scales(self, controller: Controller) -> None:
        tally = self.tally
        tally[spells.SCALES : spells.SCALES + at.SCALE_WORDS] = controller.scales
        tally[spells.RATE_MILLIHERTZ] = controller.rate_millihertz
        tally[spells.SAMPLES_A_SECOND] = controller.rate_millihertz // 1000
        tally[spells.HAS_LOAD_CELL] = controller.has_load_cell

    def is_shaking(self) -> int:
        return self.tally[spells.HAS_MOVED]

    def has_news(self) -> int:
        return self.tally[spells.IS_UNSAVED]

    def unsaved_s(self) -> int:
        return (self.words[at.SECONDS] - self._saved_at_s) & WRAP_MASK

    def note_end_of_control(self) -> None:
        tally = self.tally
        tally[spells.IS_SHAKING] = tally[spells.HAS_MOVED] = 0
        tally[spells.STILL_SAMPLES] = tally[spells.HAS_RESTED] = 0
        tally[spells.IS_UNSAVED] = 1

    def note_restart(self) -> None:
        self.words[at.RESTARTS] += 1
        begin_entry(self.words, self.tally, at.RESTARTED)

    def note_trip(self, cause: int) -> None:
        """Or that it has been cleared."""
        words = self.words
        words[at.TRIP] = cause
        if cause:
            begin_entry(words, self.tally, at.TRIPPED)
            words[spells.newest_entry(words) + at.CAUSE] = cause
            words[at.TRIPS] = following(words[at.TRIPS])
        else:
            words[at.RESTARTS] = 0

    def forget_controller(self, keeps_trip: bool) -> None:
        """The strength was that of the old one's model. The entries stay."""
        self.words[at.WEAK_SAMPLES] = self.words[at.HAS_LASTING_LOSS] = 0
        if not keeps_trip:
            self.note_trip(messages.NO_TRIP)
        self.save()

    def save(self) -> bool:
        """It stops the interrupts for some 60 ms. Returns whether it worked."""
        words = self.words
        self.tally[spells.IS_UNSAVED] = 0
        self._saved_at_s = words[at.SECONDS]
        words[at.SAVES] = following(words[at.SAVES])
        seal(words, self._crc_table)
        file = self._files[words[at.SAVES] & 1]
        try:
            if file:
                file.seek(0)
                file.write(words)
                file.flush()
                return True
        except (OSError, MemoryError):  # With the heap locked, the first becomes the second.
            pass
        words[at.SAVES] = (words[at.SAVES] - 1) & WRAP_MASK  # so that the other file is spared
        return False

    def _newest(self) -> array[int]:
        """If no copy is whole, a trip may have been lost with them. So a new log begins tripped."""
        whole = []
        is_damaged = False
        for file in self._files:
            words = _blank()
            if file and file.readinto(words):
                crc = words[at.CRC]
                seal(words, self._crc_table)
                is_damaged = True
                if words[at.CRC] == crc and words[at.VERSION] == at.LOG_VERSION:
                    whole.append(words)
        if not whole:
            words = _blank()
            words[at.TRIP] = messages.LOG_FAILED if is_damaged else messages.NO_TRIP
            return words
        is_second_newer = (whole[-1][at.SAVES] - whole[0][at.SAVES]) & WRAP_MASK < WRAP_MASK >> 1
        return whole[-1 if is_second_newer else 0]


def _blank() -> array[int]:
    words = zeros(at.LOG_WORDS)
    words[at.VERSION] = at.LOG_VERSION
    return words


def _open(path: str) -> Any:
    """None if the file can be neither opened nor made."""
    try:
        open(path, "ab").close()
        return open(path, "r+b")
    except OSError:
        return None
