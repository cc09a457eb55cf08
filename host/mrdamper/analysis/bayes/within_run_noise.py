"""The error that a fit leaves within its runs, in newtons, for a posterior's band."""

import math
from collections.abc import Iterator

import numpy as np

from mrdamper.analysis.bayes.noise_level import NoiseLevel, independent_squares, recent_squares
from mrdamper.analysis.fitting.blocks import level_spans
from mrdamper.analysis.fitting.result import Fit
from mrdamper.arrays import Floats, Mask
from mrdamper.records.faults import bridged, usable_samples
from mrdamper.records.holdout import training_samples
from mrdamper.records.record import Record
from mrdamper.records.training import FEWEST_SAMPLES, settled_samples
from mrdamper.scores import Score

_MOST_SAMPLES = 200_000


def bridged_records(fitted: Fit) -> Iterator[tuple[Record, Mask]]:
    """Each record as the model ran through it, and the samples that no fault covers."""
    for given, faults in zip(fitted.records, fitted.record_faults, strict=True):
        record = bridged(given, faults)
        yield record, usable_samples(record, faults)


def noise_within_runs(fitted: Fit, holdout: float) -> NoiseLevel:
    """Where the model has a `scatter`, each run's own strength and zero are taken out first."""
    stride = math.ceil(sum(map(len, fitted.records)) / _MOST_SAMPLES)
    scatter = fitted.model.scatter
    runs_are_blocks = scatter is not None and scatter.runs > len(fitted.records)
    residuals_n: list[Floats] = []
    squares: list[Floats] = []
    for (record, usable), predicted_n in zip(
        bridged_records(fitted), fitted.predicted_n, strict=True
    ):
        learnt = usable & settled_samples(record) & training_samples(record, holdout)
        model_n = predicted_n - fitted.model.force_offset_n
        recent = recent_squares(record.segments(), model_n)
        for span in level_spans(record) if runs_are_blocks else [slice(None)]:
            kept = learnt[span]
            left_n = (record.force_n - predicted_n)[span][kept]
            force_n = model_n[span][kept]
            if scatter and len(force_n) >= FEWEST_SAMPLES and np.ptp(force_n):
                excess = Score.of(force_n, left_n)
                left_n -= excess.strength * force_n + excess.offset_n
            residuals_n.append(left_n[::stride])
            squares.append(recent[span][kept][::stride])
    residual_n = np.concatenate(residuals_n)
    return NoiseLevel.of(residual_n, np.concatenate(squares), independent_squares(residual_n))
