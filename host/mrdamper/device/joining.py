"""Many small blocks as one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mrdamper.device.block import Block


def join_blocks(blocks: Sequence[Block]) -> Block:
    """The blocks must have no gap between them. Health, θ and calibration are the last one's."""
    return replace(
        blocks[-1],
        first=blocks[0].first,
        counts=np.concatenate([block.counts for block in blocks]),
        prediction_counts=np.concatenate([block.prediction_counts for block in blocks]),
        flags=np.concatenate([block.flags for block in blocks]),
        events=tuple(event for block in blocks for event in block.events),
    )
