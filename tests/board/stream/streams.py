"""Made-up streams, in which every number follows from its sample's index."""

import numpy as np

from mrdamper.board.stream.block import Block
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.description import Channel, Description
from mrdamper.board.stream.events import Health
from mrdamper.estimators.front_end import Scale
from mrdamper_core.state import LAYOUT_VERSION

CHANNEL = Channel(-(1 << 15), (1 << 15) - 1, 1e-4)
DESCRIPTION = Description(
    protocol=1,
    state_version=LAYOUT_VERSION,
    board="test",
    runtime="cpython",
    python="3",
    sensor="none",
    channels={"displacement": CHANNEL, "force": CHANNEL},
    rate_hz=500.0,
    has_coil=True,
)
CALIBRATION = Calibration(displacement=Scale(0.001), force=Scale(-0.5, 10))
PREDICTED = 1 << 8


def counts_at(numbers):
    return np.column_stack([numbers % 1000, -3 * (numbers % 777), 0 * numbers, 0 * numbers])


def block(first, samples=10, counts=None, **fields):
    counts = counts_at(np.arange(first, first + samples)) if counts is None else counts
    usual = {
        "rate_hz": 500.0,
        "prediction_counts": (16 * counts[:, 1:2] + [1, 2, 3]).astype(np.int32),
        "flags": np.full(len(counts), PREDICTED, dtype=np.int32),
        "calibration": CALIBRATION,
        "drive_is_measured": False,
        "health": Health(sample=first // 50 * 50),
    }
    return Block(first=first, counts=counts.astype(np.int32), **usual | fields)


def stream(start, stop, **fields):
    return [block(first, **fields) for first in range(start, stop, 10)]
