"""Learns on the first part of each block, freezes θ, and runs free through the whole block."""

import time
from dataclasses import dataclass

import numpy as np

from mrdamper.analysis.free_run import DIVERGENCE_FACTOR
from mrdamper.analysis.names import METHOD_TITLES
from mrdamper.analysis.regression import Regression
from mrdamper.arrays import Floats, Mask
from mrdamper.errors import InputError
from mrdamper.records.record import Record
from mrdamper.scores import error_percent, training_samples

_FEWEST_TRAINING_SAMPLES = 50
_FEWEST_SCORED_SAMPLES = 2
_LEAST_TRAINING_STROKE = 0.2


@dataclass(frozen=True, eq=False)
class FreeRuns:
    """`force_n` is NaN where a method diverged, and in blocks that were too short to learn from.

    `seconds` is the time taken to learn. The three recursive methods share one pass, and its time.
    """

    force_n: dict[str, Floats]
    batch_one_step_n: Floats
    scored: Mask
    seconds: dict[str, float]
    warnings: tuple[str, ...]

    def error_percent(self, method: str, record: Record) -> float | None:
        """None if the run diverged."""
        predicted_n = self.force_n[method][self.scored]
        if np.isnan(predicted_n).any():
            return None
        return error_percent(predicted_n, record.force_n[self.scored])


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
    if holdout and sum(span.stop - at for span, at in usable) < _FEWEST_SCORED_SAMPLES:
        raise InputError(f"A holdout of {holdout:g} leaves nothing to score. Raise --holdout.")
    return usable


def training_parts(record: Record, holdout: float) -> list[Record]:
    if not holdout:
        return [record]
    return [record.cut(span.start, at) for span, at in split_blocks(record, holdout)]


def run_free(regression: Regression, record: Record, holdout: float) -> FreeRuns:
    """Each block has a θ of its own. With no holdout, it is scored on what it learnt from."""
    force_n = {method: np.full(len(record), np.nan) for method in METHOD_TITLES}
    one_step_n = np.full(len(record), np.nan)
    scored = np.zeros(len(record), dtype=np.bool_)
    seconds = dict.fromkeys(METHOD_TITLES, 0.0)
    splits = split_blocks(record, holdout)
    for span, at in splits:
        block, training = record.cut(span.start, span.stop), record.cut(span.start, at)
        learner = regression.for_free_run(training)
        limit_n = DIVERGENCE_FACTOR * np.abs(block.force_n - learner.settings.force_offset_n).max()
        for method, (theta, taken_s) in _learn(learner, training).items():
            force_n[method][span] = learner.free_run(block, theta, limit_n)
            seconds[method] += taken_s
            if method == "bls":
                one_step_n[span] = learner.one_step(block, theta)
        scored[at if holdout else span.start : span.stop] = True
    return FreeRuns(force_n, one_step_n, scored, seconds, tuple(_doubts(record, splits)))


def _learn(regression: Regression, training: Record) -> dict[str, tuple[Floats, float]]:
    began = time.perf_counter()
    histories = regression.track(training).theta_history
    tracked = time.perf_counter()
    batch = regression.solve(training).theta, time.perf_counter() - tracked
    return {name: (rows[-1], tracked - began) for name, rows in histories.items()} | {"bls": batch}


def _doubts(record: Record, splits: list[tuple[slice, int]]) -> list[str]:
    x, doubts = record.displacement_mm, []
    if skipped := len(record.block_spans()) - len(splits):
        doubts.append(f"{record.origin}: {skipped} short blocks are left out of the free runs.")
    if any(np.ptp(x[s.start : at]) < _LEAST_TRAINING_STROKE * np.ptp(x[s]) for s, at in splits):
        doubts.append(
            f"{record.origin}: the damper hardly moves in the part that is learnt from, so the "
            "free runs say little. Lower --holdout, or cut the wait off with --from."
        )
    return doubts
