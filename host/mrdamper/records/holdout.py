"""Learns on the first part of each block, freezes θ, and runs free through the whole block."""

from collections.abc import Iterator

import numpy as np

from mrdamper.arrays import Mask
from mrdamper.errors import InputError
from mrdamper.records.record import Record
from mrdamper.scores import training_samples

_FEWEST_TRAINING_SAMPLES = 50
_FEWEST_SCORED_SAMPLES = 2
_LEAST_STROKE = 0.2


def split_blocks(record: Record, holdout: float) -> list[tuple[slice, int]]:
    """Each block that is long enough to learn from, with the sample at which learning stops."""
    splits = [
        (span, span.start + training_samples(span.stop - span.start, holdout))
        for span in record.block_spans()
    ]
    usable = [(span, at) for span, at in splits if at - span.start >= _FEWEST_TRAINING_SAMPLES]
    if not usable:
        raise InputError(
            f"A holdout of {holdout:g} leaves under {_FEWEST_TRAINING_SAMPLES} unbroken samples "
            f"of {record.origin} to learn from. Lower --holdout, or give a longer record."
        )
    if sum(span.stop - at for span, at in usable) < _FEWEST_SCORED_SAMPLES:
        raise InputError(f"A holdout of {holdout:g} leaves nothing to score. Raise --holdout.")
    return usable


def training_parts(record: Record, holdout: float) -> list[Record]:
    if not holdout:
        return [record]
    return [record.cut(span.start, at) for span, at in split_blocks(record, holdout)]


def scored_samples(record: Record, holdout: float) -> Mask:
    scored = np.zeros(len(record), dtype=np.bool_)
    for span, at in split_blocks(record, holdout):
        scored[at : span.stop] = True
    return scored


def split_doubts(record: Record, holdout: float) -> Iterator[str]:
    """What makes this split a poor test of any method."""
    x, splits = record.displacement_mm, split_blocks(record, holdout)
    if skipped := len(record.block_spans()) - len(splits):
        yield f"{record.origin}: {skipped} short blocks are left out of the free runs."
    if any(np.ptp(x[s.start : at]) < _LEAST_STROKE * np.ptp(x[s]) for s, at in splits):
        yield (
            f"{record.origin}: the damper hardly moves in the part that is learnt from, so the "
            "free runs say little. Lower --holdout, or cut the wait off with --from."
        )
    if all(np.ptp(x[at : s.stop]) < _LEAST_STROKE * np.ptp(x[s]) for s, at in splits):
        yield (
            f"{record.origin}: the damper hardly moves in the held-out part, so the free runs' "
            "errors say little. Raise --holdout, or cut the rest off with --to."
        )
