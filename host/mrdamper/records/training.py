"""Picks the samples that a fit may learn from, and refuses records that can teach it nothing."""

from collections.abc import Sequence

import numpy as np

from mrdamper.arrays import Mask
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.records.drive_levels import common_drive_unit
from mrdamper.records.holdout import training_spans
from mrdamper.records.noise import is_signal
from mrdamper.records.record import Record
from mrdamper.records.scales import amplitude
from mrdamper.scores import SETTLING_PREDICTIONS

FEWEST_SAMPLES = 30
_SHORTEST_RUN = 4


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
