"""Picks the samples that a fit may learn from, and refuses records that can teach it nothing."""

from collections.abc import Sequence

import numpy as np

from mrdamper.arrays import Floats, Mask
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.records.drive_levels import (
    DISTINCT_LEVEL_SHARE,
    common_drive_unit,
    drive_range,
    drive_scale,
    drive_varies,
)
from mrdamper.records.excerpts import samples_in_a_cycle
from mrdamper.records.holdout import training_spans
from mrdamper.records.noise import is_signal, noise_sd
from mrdamper.records.record import Record
from mrdamper.records.scales import amplitude
from mrdamper.scores import SETTLING_PREDICTIONS

FEWEST_SAMPLES = 30
_SHORTEST_RUN = 4
#: A rest stays within this share of the amplitude, or within so many times the noise.
_LEAST_STROKE_SHARE, _NOISE_RANGE = 0.02, 8


def training_runs(records: Sequence[Record], holdout: float) -> list[Record]:
    """The first 1 - `holdout` of every block, or with no holdout each unbroken run whole."""
    if common_drive_unit(records) and (bare := [r.origin for r in records if r.drive is None]):
        raise InputError(
            f"{bare[0]} has no drive, and other records have one. State the missing one with "
            f"{option('drive_level')}, or fit them apart."
        )
    runs = [r.cut(span.start, span.stop) for r in records for span in run_spans(r, holdout)]
    _check_content(runs, records, holdout)
    return runs


def check_identifiable(record: Record, terms: int) -> None:
    needed = SETTLING_PREDICTIONS + 3 * terms
    if len(record) < needed:
        raise InputError(
            f"{record.origin} has {len(record)} samples, and {terms} terms need at least {needed}. "
            "Give a longer record."
        )
    if np.ptp(record.force_n) == 0:
        raise InputError(
            f"The force of {record.origin} never changes. Check the load cell, and "
            f"{option('force')}."
        )


def run_spans(record: Record, holdout: float) -> list[slice]:
    return [s for s in training_spans(record, holdout) if s.stop - s.start >= _SHORTEST_RUN]


def run_in_samples(run: Record) -> int:
    """How many first samples depend on a past that was not logged.

    A model starts unloaded. A damper that is already moving does not, and the two agree only after
    some travel. The first sample's velocity is one-sided, so it is always left out.
    """
    travel_mm = np.cumsum(np.abs(np.diff(run.displacement_mm)))
    forgotten = int(np.searchsorted(travel_mm, 2 * amplitude(run.displacement_mm)))
    return 1 + min(forgotten, len(run) // 8)


def _check_content(runs: list[Record], records: Sequence[Record], holdout: float) -> None:
    name = ", ".join(dict.fromkeys(record.origin for record in records))
    part = f"the first {1 - holdout:.0%} of {name}" if holdout else name
    or_holdout = f", or lower {option('holdout')}" if holdout else ""
    if (samples := sum(map(len, runs))) < FEWEST_SAMPLES:
        raise InputError(
            f"Too few samples to fit: {samples} in {part}. Give at least {FEWEST_SAMPLES} "
            f"unbroken samples that cover a whole cycle{or_holdout}."
        )
    if not any(is_signal(run.displacement_mm) for run in runs):
        raise InputError(
            f"The damper is at standstill in {part}: the displacement is constant, or only noise. "
            f"Check {option('displacement')}, or give a record with motion{or_holdout}."
        )
    if all(np.ptp(run.force_n) <= 1e-12 * np.abs(run.force_n).max() for run in runs):
        raise InputError(
            f"The force is constant in {part}, so there is nothing to fit. Check the load cell "
            f"and {option('force')}{or_holdout}."
        )


def settled_samples(record: Record) -> Mask:
    """Those that a fit would score: past each run-in, and short of a run's one-sided end."""
    kept = np.zeros(len(record), dtype=bool)
    for run, span in zip(record.segments(), record.segment_spans(), strict=True):
        kept[span.start + run_in_samples(run) : span.stop - 1] = True
    return kept


def _samples_in_motion(record: Record) -> Mask:
    """The settled ones in each eighth of a cycle that moves, as do those on both sides of it."""
    if not is_signal(x_mm := record.displacement_mm):
        return np.zeros(len(record), dtype=bool)
    width = max(round(samples_in_a_cycle(record) / 8), _SHORTEST_RUN)
    starts = np.arange(0, len(record), width)
    strokes_mm = np.maximum.reduceat(x_mm, starts) - np.minimum.reduceat(x_mm, starts)
    least_mm = max(_LEAST_STROKE_SHARE * amplitude(x_mm), _NOISE_RANGE * noise_sd(x_mm))
    moves = np.pad(strokes_mm > least_mm, 1, "edge")
    moving = np.repeat(moves[:-2] & moves[1:-1] & moves[2:], width)[: len(record)]
    return settled_samples(record) & moving


def drives_under_motion(records: Sequence[Record]) -> list[Floats]:
    """A rest shows nothing of the damper at its drive. It counts only if nothing moves at all."""
    drives = [(record, record.drive) for record in records if record.drive is not None]
    moved = (
        drive[_samples_in_motion(record)] if drive_varies(drive) else drive
        for record, drive in drives
        if is_signal(record.displacement_mm)
    )
    return [drive for drive in moved if len(drive)] or [drive for _, drive in drives]


def tested_drives(records: Sequence[Record]) -> tuple[float, float] | None:
    """The lowest and the highest under which the damper moved."""
    ends = [end for drive in drives_under_motion(records) for end in drive_range(drive)]
    return (min(ends), max(ends)) if ends else None


def without_untested_rests(record: Record, tested: tuple[float, float] | None) -> Mask:
    """All samples but the rests and run-ins at a drive that a model of `tested` cannot know."""
    if tested and record.drive is not None:
        (low, high), sizes = tested, np.abs(record.drive)
        margin = DISTINCT_LEVEL_SHARE * max(high, drive_scale(record))
        if not (is_tested := (low - margin <= sizes) & (sizes <= high + margin)).all():
            return np.asarray(is_tested | _samples_in_motion(record))
    return np.broadcast_to(True, len(record))
