"""The board's description: the JSON from which the host learns what this board has."""

from __future__ import annotations

import json
import sys
from typing import TYPE_CHECKING

from mrdamper_core.messages import PROTOCOL_VERSION
from mrdamper_core.state import LAYOUT_VERSION

if TYPE_CHECKING:
    from mrdamper_board.hardware import Board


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
        "features": board.features,
    }
    return json.dumps(description).encode()
