"""Brings records whose sensors were zeroed on different days to the first one's zeros."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mrdamper.records.record import Record
from mrdamper.records.scales import centre_of_motion_mm
from mrdamper.records.training import training_runs


def with_common_zeros(records: Sequence[Record], holdout: float) -> list[Record]:
    """The zeros are judged on the training part alone."""
    parts = [training_runs([record], holdout) for record in records]
    zeros = np.array([(centre_of_motion_mm(runs), _neutral_force_n(runs)) for runs in parts])
    return [
        replace(record, displacement_mm=record.displacement_mm - mm, force_n=record.force_n - n)
        for record, (mm, n) in zip(records, zeros - zeros[0], strict=True)
    ]


def _neutral_force_n(runs: Sequence[Record]) -> float:
    """Halfway between the mean forces of extension and retraction, each taken over travel."""
    force_n = np.concatenate([run.force_n for run in runs])
    velocity = np.concatenate([run.velocity_mm_s for run in runs])
    ways = [speed for speed in (np.maximum(velocity, 0), np.maximum(-velocity, 0)) if speed.any()]
    return float(np.mean([np.average(force_n, weights=speed) for speed in ways]))
