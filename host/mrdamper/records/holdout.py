"""The hold-out: every method learns on the first part of each block, and is scored on the rest."""

from collections.abc import Iterable, Iterator

import numpy as np

from mrdamper.arrays import Floats, Mask
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.records.faults import mask_of
from mrdamper.records.record import Record
from mrdamper.scores import Score
from mrdamper.warning import CodedWarning

#: A block with fewer before its split is short: a free run has not yet forgotten how it started.
FEWEST_TRAINING_SAMPLES = 50
_LEAST_STROKE_SHARE = 0.2

#: A block, and the sample at which learning stops.
Split = tuple[slice, int]


def split_blocks(record: Record, holdout: float) -> list[Split]:
    if not 0 <= holdout < 1:
        raise InputError(f"The holdout is a fraction from 0 to below 1, not {holdout:g}. Try 0.5.")
    return [(s, s.start + int((s.stop - s.start) * (1 - holdout))) for s in record.block_spans()]


def scored_splits(record: Record, holdout: float) -> list[Split]:
    """Short blocks are scored only where there are no others."""
    splits = split_blocks(record, holdout)
    return [
        (span, at) for span, at in splits if at - span.start >= FEWEST_TRAINING_SAMPLES
    ] or splits


def training_spans(record: Record, holdout: float) -> list[slice]:
    """With no holdout, each unbroken run is whole, across a sweep's levels too."""
    if not holdout:
        return record.segment_spans()
    return [slice(span.start, at) for span, at in split_blocks(record, holdout) if at > span.start]


def training_parts(record: Record, holdout: float, *, shortest: int = 1) -> list[Record]:
    spans = training_spans(record, holdout)
    return [record.cut(s.start, s.stop) for s in spans if s.stop - s.start >= shortest]


def training_samples(record: Record, holdout: float) -> Mask:
    return mask_of([(s.start, s.stop) for s in training_spans(record, holdout)], len(record))


def scored_samples(record: Record, holdout: float) -> Mask:
    return mask_of([(at, span.stop) for span, at in scored_splits(record, holdout)], len(record))


def split_scores(
    record: Record, predicted_n: Floats, holdout: float, usable: Mask | bool = True
) -> tuple[Score, Score]:
    """Of the training part, and of the held-out part."""
    parts = training_samples(record, holdout) & usable, scored_samples(record, holdout) & usable
    learnt, held_out = (Score.of(predicted_n[part], record.force_n[part]) for part in parts)
    return learnt, held_out


def pooled_errors(scores: Iterable[tuple[Score, Score]]) -> tuple[float, float | None]:
    learnt, held_out = (sum(part, Score()) for part in zip(*scores, strict=True))
    return learnt.error_percent, held_out.error_percent if held_out.samples else None


def split_warnings(record: Record, holdout: float) -> Iterator[CodedWarning]:
    """What makes this split a poor test of any method."""
    x, splits = record.displacement_mm, scored_splits(record, holdout)

    def is_still(part: slice, block: slice) -> bool:
        return not len(x[part]) or bool(np.ptp(x[part]) < _LEAST_STROKE_SHARE * np.ptp(x[block]))

    if skipped := len(record.block_spans()) - len(splits):
        yield CodedWarning(
            "short-blocks",
            f"{record.origin}: {skipped} short blocks are left out of the free runs.",
        )
    if any(is_still(slice(span.start, at), span) for span, at in splits):
        yield CodedWarning(
            "still-training-part",
            f"{record.origin}: the damper hardly moves in the part of a block that is learnt from, "
            f"so its free run says little. Lower {option('holdout')}, or cut the wait off "
            f"with {option('from')}.",
        )
    if all(is_still(slice(at, span.stop), span) for span, at in splits):
        yield CodedWarning(
            "still-held-out-part",
            f"{record.origin}: the damper hardly moves in the held-out part, so the free runs' "
            f"errors say little. Raise {option('holdout')}, or cut the rest off with "
            f"{option('to')}.",
        )
