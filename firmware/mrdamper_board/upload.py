"""A text on its way from the host to the board's flash."""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING

from mrdamper_board.storage import CALIBRATION_FILES, CONTROLLER_FILES, Storage
from mrdamper_core import messages
from mrdamper_core.messages import ACCEPTED, CALIBRATION_FILE, MALFORMED, MOST_STORED_WORDS
from mrdamper_core.words import zeros

if TYPE_CHECKING:
    from mrdamper_board.stored_files import StoredFiles


class Upload:
    """It has one buffer, since a growing one would leave the heap in pieces."""

    def __init__(self, files: StoredFiles, file: int) -> None:
        files.tidy_up()
        self.file = file
        self._files = files
        self._words = zeros(MOST_STORED_WORDS.get(file, 0))
        self._count = 0

    def add_words(self, offset: int, words: array[int]) -> int:
        if not 0 <= offset <= min(self._count, len(self._words) - len(words)):
            return MALFORMED
        self._count = offset + len(words)
        self._words[offset : self._count] = words
        return ACCEPTED

    def store(self, length: int) -> int:
        """The board then takes up what it has stored, as it does at power-up."""
        files = self._files
        files.unfinished = None
        files.stream.is_uploading = False
        if not (0 <= length <= 4 * self._count and self.file in MOST_STORED_WORDS):
            return MALFORMED
        files.unload()
        files.texts = []
        files.tidy_up()
        try:
            self._save(self._take_text(length))
            return ACCEPTED
        except OSError:
            return messages.STORAGE_FAILED
        finally:
            files.tidy_up()
            files.load()

    def _take_text(self, length: int) -> bytes:
        words, self._words = self._words, array("i")
        return bytes(words)[:length]

    def _save(self, text: bytes) -> None:
        """With no text, a controller is removed, and its trip with it."""
        files = self._files
        calibrations = Storage(files.board.folder, CALIBRATION_FILES)
        if self.file == CALIBRATION_FILE:
            calibrations.save(text)
            return
        from mrdamper_board.deployment.power_up import stamp

        controllers = Storage(files.board.folder, CONTROLLER_FILES)
        if text:
            controllers.save(stamp(calibrations.load(), files.board), text)
        else:
            controllers.save(b"")
        files.tidy_up()
        controllers.erase_older()
        files.tidy_up()
        files.open_log().forget_controller(keeps_trip=bool(text))
