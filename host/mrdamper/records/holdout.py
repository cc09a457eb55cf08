"""Learns on the first part of each block, freezes θ, and runs free through the whole block."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats, Mask
from mrdamper.errors import InputError
from mrdamper.identification.free_run import DIVERGENCE_FACTOR
from mrdamper.identification.regression import Regression
from mrdamper.records.labels import METHOD_TITLES
from mrdamper.records.record import Record
from mrdamper.scores import error_percent, training_samples

_FEWEST_TRAINING_SAMPLES = 50
_FEWEST_SCORED_SAMPLES = 2
_LEAST_STROKE = 0.2


@dataclass(frozen=True, eq=False)
class FreeRuns:
    """`force_n` is NaN where a method diverged, and in blocks that were too short to learn from.

    `seconds` is the time taken to learn. The three recursive methods share one pass, and its time.
    """

    force_n: dict[str, Floats]
    seconds: dict[str, float]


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


def free_run_error_percent(predicted_n: Floats, measured_n: Floats) -> float | None:
    """None if the run diverged."""
    return None if np.isnan(predicted_n).any() else error_percent(predicted_n, measured_n)


def run_free(regression: Regression, record: Record, holdout: float) -> FreeRuns:
    """Each block has a θ of its own."""
    force_n = {method: np.full(len(record), np.nan) for method in METHOD_TITLES}
    seconds = dict.fromkeys(METHOD_TITLES, regression.tuning_seconds)
    for span, at in split_blocks(record, holdout):
        block, training = record.cut(span.start, span.stop), record.cut(span.start, at)
        learner = regression.for_free_run(training)
        limit_n = DIVERGENCE_FACTOR * np.abs(block.force_n - learner.settings.force_offset_n).max()
        for method, (theta, taken_s) in _learn(learner, training).items():
            force_n[method][span] = learner.free_run(block, theta, limit_n)
            seconds[method] += taken_s
    return FreeRuns(force_n, seconds)


def _learn(regression: Regression, training: Record) -> dict[str, tuple[Floats, float]]:
    began = time.perf_counter()
    histories = regression.track(training, history_points=1).theta_history
    tracked = time.perf_counter()
    batch = regression.solve(training).theta, time.perf_counter() - tracked
    return {name: (rows[-1], tracked - began) for name, rows in histories.items()} | {"bls": batch}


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
