"""A stored controller, as much of it as must stay in the heap."""

from __future__ import annotations

from array import array
from typing import Any

from mrdamper_board.transfer import TextTransfer
from mrdamper_core.messages import DAMAGED, DEPLOYMENT


class Controller:
    """All but `problem` is set only if it has none."""

    def __init__(self, text: bytes) -> None:
        self.problem = DAMAGED
        self._text = text

    def take(self, document: dict[str, Any]) -> None:
        self.words = array("i", document["words"])
        self.scales = array("i", document["log_scales"])
        self.rate_millihertz: int = document["rate_millihertz"]
        self.max_duty: int = document["max_duty"]
        self.has_load_cell: bool = document["has_load_cell"]
        self.low_force, self.high_force = document["force_limits"]

    def take_text(self) -> TextTransfer:
        """For hosts, once: its problem on a line, and then what was stored."""
        text, self._text = self._text, b""
        return TextTransfer(DEPLOYMENT, str(self.problem).encode() + b"\n", text)
