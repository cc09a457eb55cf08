"""The controller that a deployed board keeps, as it is written and read (docs/formats.md)."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from mrdamper.arrays import Int32s
from mrdamper.warning import CodedWarning
from mrdamper_core import messages
from mrdamper_core.deployment_format import CONTROLLER_VERSION

_AGAIN = "Run `mrdamper deploy` again."
_PROBLEMS = {
    messages.DAMAGED: ("damaged", f"its file on the board is damaged. {_AGAIN}"),
    messages.OTHER_CALIBRATION: ("calibration changed", f"the calibration has changed. {_AGAIN}"),
    messages.OTHER_SETTINGS: (
        "settings changed",
        f"the board's settings for its sensors, coil or enable input have changed. {_AGAIN}",
    ),
    messages.OTHER_FIRMWARE: (
        "firmware changed",
        f"this firmware does not work it out as the computer that deployed it did. {_AGAIN}",
    ),
}


class Replay(msgspec.Struct):
    """The board repeats the `rows` for so many `samples`, and must end with these first `words`."""

    rows: list[int]
    samples: int
    words: list[int]


class StoredController(msgspec.Struct, kw_only=True):
    """`law` is for people and recordings. All else is in the board's own counts and words."""

    version: int = CONTROLLER_VERSION
    law: dict[str, Any]
    rate_millihertz: int
    max_duty: int
    has_load_cell: bool
    force_limits: tuple[int, int]
    log_scales: list[int]
    words: list[int]
    replay: Replay

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    def words_from(self, memory: Int32s) -> Int32s:
        """Its whole state, at a snapshot of its memory."""
        return np.concatenate([memory, self.words[len(memory) :]]).astype(np.int32)


@dataclass(frozen=True)
class Deployed:
    """What a board says of its stored `controller`. With a `problem`, it does not run that."""

    controller: StoredController | None
    problem: str | None
    warnings: tuple[str, ...]

    @property
    def running(self) -> StoredController | None:
        return None if self.problem else self.controller

    @classmethod
    def from_text(cls, text: str) -> "Deployed":
        number, _, stored = text.partition("\n")
        try:
            controller = msgspec.json.decode(stored, type=StoredController)
        except msgspec.MsgspecError:  # The board has found it damaged, or of another version.
            controller = None
        if int(number) == messages.RUNNABLE:
            return cls(controller, None, ())
        problem, why = _PROBLEMS[int(number)]
        message = f"The deployed controller does not run, since {why}"
        return cls(controller, problem, (CodedWarning("deployment-halted", message),))
