"""What the board keeps in flash, as hosts see it: the calibration, a controller, and its log."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mrdamper_board.hardware import Board
from mrdamper_board.stream import Stream
from mrdamper_board.transfer import TextTransfer, Transfer
from mrdamper_core import messages

if TYPE_CHECKING:
    from mrdamper_board.deployment.log import Log
    from mrdamper_board.deployment.running import Deployment
    from mrdamper_board.upload import Upload


class StoredFiles:
    """To spare the heap, `upload` and `deployment` are imported only when they are needed."""

    def __init__(self, board: Board, stream: Stream) -> None:
        self.board = board
        self.stream = stream
        self.unfinished: Upload | None = None
        self.log: Log | None = None
        self.deployment: Deployment | None = None
        #: What a host is sent when it connects.
        self.texts: list[Transfer] = []

    def load(self, is_after_watchdog: bool = False) -> None:
        from mrdamper_board import storage

        board = self.board
        calibration = storage.Storage(board.folder, storage.CALIBRATION_FILES).load()
        self.texts = [TextTransfer(messages.STORED, calibration)]
        controllers = storage.Storage(board.folder, storage.CONTROLLER_FILES)
        if controllers.load() or controllers.is_damaged():
            self.tidy_up()
            from mrdamper_board.deployment.power_up import take_up

            take_up(self, controllers, calibration).begin(is_after_watchdog)

    def unload(self) -> None:
        deployment, self.deployment = self.deployment, None
        if deployment:
            deployment.end()

    def open_log(self) -> Log:
        if not self.log:
            from mrdamper_board.deployment.log import Log

            self.log = Log(self.board.folder, self.stream.parser)
        return self.log

    def make_way(self, file: int) -> int:
        """An upload needs the heap, and a write holds off interrupts. Returns a refusal or not.

        Only its successor may interrupt a deployed controller.
        """
        stream = self.stream
        if file == messages.CONTROLLER_FILE and not stream.is_streaming():
            stream.stop_sensor()
        refusal = stream.free_sensor()
        stream.is_uploading = not refusal
        return refusal

    def upload(self, file: int) -> Upload:
        """The one that is under way, or a new one."""
        if not self.unfinished or self.unfinished.file != file:
            from mrdamper_board.upload import Upload

            self.unfinished = Upload(self, file)
        return self.unfinished

    def tidy_up(self) -> None:
        """Between long steps. What is allocated among garbage would leave the heap in pieces."""
        self.board.collect_garbage()
        self.board.feed_watchdog()
