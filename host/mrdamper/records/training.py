"""Picks the samples that a fit may learn from, and refuses records that can teach it nothing."""

from collections.abc import Sequence

import numpy as np

from mrdamper.arrays import Floats, Mask
from mrdamper.errors import InputError
from mrdamper.records.record import Record
from mrdamper.records.scales import amplitude
from mrdamper.scores import training_samples

FEWEST_SAMPLES = 30
_SHORTEST_RUN = 4


def training_runs(records: Sequence[Record], holdout: float) -> list[Record]:
    """The first 1 - `holdout` of every block, or with no holdout each unbroken run whole."""
    _check_channels(records)
    pieces = [piece for r in records for piece in (r.blocks() if holdout else r.segments())]
    lengths = [training_samples(len(piece), holdout) for piece in pieces]
    runs = [p.cut(0, n) for p, n in zip(pieces, lengths, strict=True) if n >= _SHORTEST_RUN]
    _check_content(runs, sum(lengths), records, holdout)
    return runs


def held_out_samples(record: Record, holdout: float) -> Mask:
    held_out = np.zeros(len(record), dtype=bool)
    for span in record.block_spans():
        held_out[span.start + training_samples(span.stop - span.start, holdout) : span.stop] = True
    return held_out


def run_in_samples(run: Record) -> int:
    """How many first samples depend on a past that was not logged.

    A model starts unloaded. A damper that is already moving does not, and the two agree only after
    some travel. The first sample's velocity is one-sided, so it is always left out.
    """
    travel_mm = np.cumsum(np.abs(np.diff(run.displacement_mm)))
    forgotten = int(np.searchsorted(travel_mm, 2 * amplitude(run.displacement_mm)))
    return 1 + min(forgotten, len(run) // 8)


def is_signal(channel: Floats) -> bool:
    """Whether a channel does more than flicker about one value."""
    if np.ptp(channel) <= 1e-12 * np.abs(channel).max():
        return False
    # The best short linear predictor leaves all of white noise, and little of any signal.
    centred = channel - channel.mean()
    past = np.column_stack([centred[1:-1], centred[:-2]])
    left = centred[2:] - past @ np.linalg.lstsq(past, centred[2:], rcond=None)[0]
    return bool(np.mean(left**2) < 0.6 * np.mean(centred**2))


def _check_channels(records: Sequence[Record]) -> None:
    if not records:
        raise InputError("There is nothing to fit. Give at least one record.")
    for record in records:
        if not record.has_force:
            raise InputError(f"{record.origin} has no force to fit. Name its column with --force.")
    by_unit = {None if r.drive is None else r.drive_unit: r.origin for r in records}
    if "V" in by_unit and "A" in by_unit:
        raise InputError(
            f"The drive of {by_unit['V']} is in volts and that of {by_unit['A']} in amperes. One "
            "model cannot take both: convert one with the coil's resistance, or fit them apart."
        )
    if None in by_unit and len(by_unit) > 1:
        raise InputError(
            f"{by_unit.get('V') or by_unit['A']} has a drive and {by_unit[None]} has none. "
            "State the missing one with --drive-level, or fit them apart."
        )


def _check_content(
    runs: list[Record], samples: int, records: Sequence[Record], holdout: float
) -> None:
    name = ", ".join(dict.fromkeys(record.origin for record in records))
    part = f"the first {1 - holdout:.0%} of {name}" if holdout else name
    or_holdout = ", or lower --holdout" if holdout else ""
    if sum(map(len, runs)) < FEWEST_SAMPLES:
        raise InputError(
            f"Too few samples to fit: {samples} in {part}. Give at least {FEWEST_SAMPLES} "
            f"unbroken samples that cover a whole cycle{or_holdout}."
        )
    if not any(is_signal(run.displacement_mm) for run in runs):
        raise InputError(
            f"The damper is at standstill in {part}: the displacement is constant, or only noise. "
            f"Check --displacement, or give a record with motion{or_holdout}."
        )
    if all(np.ptp(run.force_n) <= 1e-12 * np.abs(run.force_n).max() for run in runs):
        raise InputError(
            f"The force is constant in {part}, so there is nothing to fit. "
            f"Check the load cell and --force{or_holdout}."
        )
