"""The board's description: the JSON from which the host learns what this board has."""

from __future__ import annotations

import json
import sys
from typing import TYPE_CHECKING

from mrdamper_core.messages import PROTOCOL_VERSION
from mrdamper_core.state import LAYOUT_VERSION, MAX_TERMS

if TYPE_CHECKING:
    from mrdamper_board.hardware import Board

PAPER_TERMS = (
    "x(t-1)",
    "x(t-2)",
    "x(t-3)",
    "v(t-1)",
    "|v(t-1)|*f(t-1)",
    "f(t-1)",
    "f(t-2)",
    "f(t-3)",
)
# With a drive, the last six come again, times its level g.
PHYSICAL_TERMS = ("1", "x", "a", "v", "v/(|v|+v0)", "w1", "w2", "w3", "w4")
CONTROL = ("control",)  # A feature of the firmware, and so of every board.


def describe(board: Board) -> bytes:
    version = ".".join([str(part) for part in sys.implementation.version[:3]])
    description = {
        "protocol": PROTOCOL_VERSION,
        "state_version": LAYOUT_VERSION,
        "board": board.name,
        "runtime": board.runtime,
        "python": f"{sys.implementation.name} {version}",
        "sensor": board.sensor.name,
        "channels": {
            name: {"low": low, "high": high, "volts_per_count": volts_per_count}
            for name, (low, high, volts_per_count) in board.sensor.channels.items()
        },
        "rate_hz": board.sensor.rate_hz,
        "has_coil": board.has_coil,
        "features": board.features + CONTROL,
        "limits": board.limits,
        "terms": {
            "paper": PAPER_TERMS,
            "physical": list(PHYSICAL_TERMS) + ["g*" + term for term in PHYSICAL_TERMS[3:]],
        },
        "max_terms": MAX_TERMS,
    }
    return json.dumps(description).encode()
