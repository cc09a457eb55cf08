"""Brings records whose sensors were zeroed on different days to the first one's zeros."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from mrdamper.errors import InputError
from mrdamper.records.record import Record
from mrdamper.records.scales import centre_of_motion_mm
from mrdamper.records.training import training_runs


def day_zeros(
    records: Sequence[Record], holdout: float, days: Sequence[Hashable]
) -> dict[Hashable, tuple[float, float]]:
    """The position in mm and the force in N about which each day moves, less the first day's."""
    if len(days) != len(records):
        raise InputError(f"Give a day for each of the {len(records)} records, not {len(days)}.")
    by_day: dict[Hashable, list[Record]] = {}
    for day, record in zip(days, records, strict=True):
        by_day.setdefault(day, []).append(record)
    if len(by_day) < 2:
        return dict.fromkeys(by_day, (0.0, 0.0))
    zeros = {day: _sensor_zeros(group, holdout) for day, group in by_day.items()}
    first_mm, first_n = zeros[days[0]]
    return {day: (zero_mm - first_mm, zero_n - first_n) for day, (zero_mm, zero_n) in zeros.items()}


def _sensor_zeros(records: Sequence[Record], holdout: float) -> tuple[float, float]:
    if not all(record.has_force for record in records):
        return centre_of_motion_mm(records), 0.0
    runs = training_runs(records, holdout)
    return centre_of_motion_mm(runs), _neutral_force_n(runs)


def shifted(record: Record, zero_mm: float, zero_n: float) -> Record:
    """A channel that does not move is shared with `record`, and takes no more memory."""
    if not (zero_mm or zero_n):
        return record
    return replace(
        record,
        displacement_mm=record.displacement_mm - zero_mm if zero_mm else record.displacement_mm,
        force_n=record.force_n - zero_n if zero_n else record.force_n,
    )


def _neutral_force_n(runs: Sequence[Record]) -> float:
    """Halfway between the mean forces of extension and retraction, each taken over travel."""
    work, travel = np.zeros(2), np.zeros(2)
    for run in runs:
        speeds = np.maximum(np.outer([1, -1], run.velocity_mm_s), 0)
        work += speeds @ run.force_n
        travel += speeds.sum(axis=1)
    return float(np.mean(work[travel > 0] / travel[travel > 0]))
