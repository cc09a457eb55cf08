"""Learns on the first part of each block, freezes θ, and runs free through the whole block."""

import time

import numpy as np

from mrdamper.analysis.identification.free_run import DIVERGENCE_FACTOR
from mrdamper.analysis.identification.regression import Regression
from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.records.holdout import (
    FEWEST_TRAINING_SAMPLES,
    scored_samples,
    scored_splits,
    training_parts,
)
from mrdamper.records.labels import METHOD_TITLES
from mrdamper.records.record import Record


def parts_to_learn_from(record: Record, holdout: float) -> list[Record]:
    """Each needs enough samples for a θ of its own."""
    if not holdout:
        return [record]
    parts = training_parts(record, holdout, shortest=FEWEST_TRAINING_SAMPLES)
    if not parts:
        raise InputError(
            f"A holdout of {holdout:g} leaves under {FEWEST_TRAINING_SAMPLES} unbroken samples of "
            f"{record.origin} to learn from. Lower {option('holdout')}, or give a longer record."
        )
    if scored_samples(record, holdout).sum() < 2:
        raise InputError(
            f"A holdout of {holdout:g} leaves nothing to score. Raise {option('holdout')}."
        )
    return parts


def run_free(
    regression: Regression, record: Record, holdout: float
) -> tuple[dict[str, Floats], dict[str, float]]:
    """Each method's force, with a θ for each block, and the seconds that it took to learn.

    The force is NaN where a method diverged, and in blocks that were too short to learn from. The
    three recursive methods share one pass, and its time.
    """
    force_n = {method: np.full(len(record), np.nan) for method in METHOD_TITLES}
    seconds = dict.fromkeys(METHOD_TITLES, regression.tuning_seconds)
    for span, at in scored_splits(record, holdout):
        block, training = record.cut(span.start, span.stop), record.cut(span.start, at)
        learner = regression.for_free_run(training)
        limit_n = DIVERGENCE_FACTOR * np.abs(block.force_n - learner.settings.force_offset_n).max()
        for method, (theta, taken_s) in _learn(learner, training).items():
            force_n[method][span] = learner.free_run(block, theta, limit_n)
            seconds[method] += taken_s
    return force_n, seconds


def _learn(regression: Regression, training: Record) -> dict[str, tuple[Floats, float]]:
    began = time.perf_counter()
    histories = regression.track(training, history_points=1).theta_history
    tracked = time.perf_counter()
    batch = regression.solve(training).theta, time.perf_counter() - tracked
    return {name: (rows[-1], tracked - began) for name, rows in histories.items()} | {"bls": batch}
