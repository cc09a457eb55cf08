"""Whether the stored controller may run on this board, as it is now."""

from __future__ import annotations

import json
from array import array
from typing import TYPE_CHECKING

from mrdamper_board.deployment.controller import Controller
from mrdamper_board.deployment.running import Deployment
from mrdamper_board.feed import ROW_WORDS, FedSensor, push_rows
from mrdamper_board.force_control import is_ready
from mrdamper_board.planner import SET_CONTROLLED_DUTY, work
from mrdamper_board.storage import crc_of
from mrdamper_core import messages
from mrdamper_core.control_state import CONTROL_VERSION
from mrdamper_core.deployment_format import CONTROLLER_VERSION

if TYPE_CHECKING:
    from typing import Any

    from mrdamper_board.hardware import Board
    from mrdamper_board.storage import Storage
    from mrdamper_board.stored_files import StoredFiles
    from mrdamper_board.stream import Stream


def stamp(calibration: bytes, board: Board) -> bytes:
    """The line above a stored controller: a CRC of its calibration, and one of its settings."""
    return crc_of(calibration) + b" " + crc_of(board.wiring.encode())


def take_up(files: StoredFiles, controllers: Storage, calibration: bytes) -> Deployment:
    """Give `files` their deployment, which has yet to begin."""
    log = files.open_log()
    files.tidy_up()
    controller = _checked_controller(controllers.load(), calibration, files.board, files.stream)
    files.tidy_up()
    files.texts.append(controller.take_text())
    files.deployment = Deployment(files.board, files.stream, controller, log)
    return files.deployment


def _checked_controller(
    stored: bytes, calibration: bytes, board: Board, stream: Stream
) -> Controller:
    """`stored` is empty if no copy of it is whole."""
    stamped, _, text = stored.partition(b"\n")
    controller = Controller(text)
    try:
        document = json.loads(text)
        controller.problem = _problem(document, stamped, stamp(calibration, board), board)
        if not controller.problem:
            controller.take(document)
            if not _gives_the_hosts_bits(controller, document["replay"], stream):
                controller.problem = messages.OTHER_FIRMWARE
    except (ValueError, TypeError, KeyError, OverflowError, MemoryError):
        controller.problem = messages.DAMAGED
    return controller


def _problem(document: dict[str, Any], then: bytes, now: bytes, board: Board) -> int:
    if (document["version"], document["law"]["version"]) != (CONTROLLER_VERSION, CONTROL_VERSION):
        return messages.OTHER_FIRMWARE
    if then[-8:] != now[-8:] or "enable" not in board.features:
        return messages.OTHER_SETTINGS
    return messages.RUNNABLE if then == now else messages.OTHER_CALIBRATION


def _gives_the_hosts_bits(controller: Controller, replay: dict[str, Any], stream: Stream) -> bool:
    """Known samples go through the very code that will control, with the coil not live."""
    if len(controller.words) != len(stream.control) or not is_ready(controller.words):
        return False
    rows = array("i", replay["rows"])
    samples = replay["samples"]
    stream.control[:] = controller.words
    stream.start_sensor(FedSensor(), 0)
    try:
        stream.coil.rehearse_control()
        for sample in range(samples):
            push_rows(stream.ring, rows, sample * ROW_WORDS % len(rows), 1)
            if work(stream.arrays, 0, 0) != SET_CONTROLLED_DUTY:
                break
            work(stream.arrays, 0, 0)
    finally:
        stream.stop_sensor()
    expected: list[int] = replay["words"]
    return list(stream.control[: len(expected)]) == expected
