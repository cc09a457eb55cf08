"""Many small blocks as one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from mrdamper.arrays import Int32s
from mrdamper.board.stream.block import NOT_CONTROLLED, Block


def join_blocks(blocks: Sequence[Block]) -> Block:
    """The blocks must have no gap between them. Health, θ and calibration are the last one's."""
    return replace(
        blocks[-1],
        first=blocks[0].first,
        counts=np.concatenate([block.counts for block in blocks]),
        prediction_counts=np.concatenate([block.prediction_counts for block in blocks]),
        flags=np.concatenate([block.flags for block in blocks]),
        events=tuple(event for block in blocks for event in block.events),
        control_counts=_control_counts(blocks),
    )


def _control_counts(blocks: Sequence[Block]) -> Int32s | None:
    parts = [block.control_counts for block in blocks]
    if all(part is None for part in parts):
        return None
    return np.concatenate(
        [
            np.full((len(block), 3), NOT_CONTROLLED, np.int32) if part is None else part
            for block, part in zip(blocks, parts, strict=True)
        ]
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
