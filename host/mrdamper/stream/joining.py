"""Many small blocks as one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from mrdamper.stream.block import Block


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


def unbroken_runs(blocks: Iterable[Block]) -> Iterator[Block]:
    """One block for each stretch without a gap. Blocks that hold only events are left out."""
    run: list[Block] = []
    for block in filter(len, blocks):
        if run and block.first != run[-1].first + len(run[-1]):
            yield join_blocks(run)
            run = []
        run.append(block)
    if run:
        yield join_blocks(run)
