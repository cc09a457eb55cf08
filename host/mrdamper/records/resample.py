"""Changes a record's rate, filtering first so that nothing above the new band folds into it."""

import math
from dataclasses import replace
from itertools import accumulate

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.records.record import Gap, Record

MOST_SAMPLES = 100_000_000
_FILTER_PERIODS = 10
_SPLINE_MARGIN = 24


def resample(record: Record, rate_hz: float) -> Record:
    """Filter with no delay and interpolate, each segment alone and from its own first sample."""
    if not (math.isfinite(rate_hz) and rate_hz > 0):
        raise InputError(f"{option('resample')} must be a finite rate above 0 Hz, not {rate_hz:g}.")
    stride = record.rate_hz / rate_hz
    if abs(stride - 1) < 1e-9:
        return record
    if not 2 <= len(record) / stride <= MOST_SAMPLES:
        raise InputError(
            f"{record.origin}: {option('resample')} {rate_hz:g} would give "
            f"{len(record) / stride:.3g} samples. Choose a rate that gives from 2 to "
            f"{MOST_SAMPLES:,}."
        )
    pieces = _pieces(record, stride)
    starts = [0, *accumulate(count for _, count, _ in pieces)]

    def channel(values: Floats) -> Floats:
        return np.concatenate([resample_values(values[span], stride, n) for span, n, _ in pieces])

    gaps = tuple(
        Gap(start, later_s - earlier_s - count / rate_hz)
        for start, (_, count, earlier_s), (_, _, later_s) in zip(
            starts[1:], pieces, pieces[1:], strict=False
        )
    )
    level_starts = tuple(
        start + math.ceil((at - span.start) / stride)
        for start, (span, _, _) in zip(starts, pieces, strict=False)
        for at in record.level_starts
        if span.start <= at < span.stop
    )
    action = "filtered and resampled" if stride > 1 else "interpolated"
    return replace(
        record,
        rate_hz=rate_hz,
        displacement_mm=channel(record.displacement_mm),
        force_n=channel(record.force_n) if record.has_force else np.full(starts[-1], np.nan),
        drive=None if record.drive is None else channel(record.drive),
        temperature_c=None if record.temperature_c is None else channel(record.temperature_c),
        start_s=pieces[0][2],
        gaps=gaps,
        level_starts=level_starts,
        notes=(*record.notes, f"{record.origin}: {action} to {rate_hz:g} Hz."),
    )


def _pieces(record: Record, stride: float) -> list[tuple[slice, int, float]]:
    """Each segment that keeps any samples: its span, how many it keeps, and its start time."""
    spans = record.segment_spans()
    missing_s = accumulate((gap.missing_s for gap in record.gaps), initial=record.start_s)
    starts_s = [s + span.start / record.rate_hz for s, span in zip(missing_s, spans, strict=True)]
    pieces = []
    for span, start_s, next_s in zip(spans, starts_s, [*starts_s[1:], math.inf], strict=True):
        # A gap stays at least one new step wide, or it would be lost once written as times.
        room = (next_s - start_s) * record.rate_hz / stride - 1
        count = math.floor(min((span.stop - span.start - 1) / stride + 1, room) + 1e-6)
        if count > 0:
            pieces.append((span, count, start_s))
    return pieces


def resample_values(values: Floats, stride: float, count: int, first: float = 0.0) -> Floats:
    """`count` values, `stride` samples apart from sample `first`, which may be a fraction."""
    from scipy import ndimage, signal

    if np.ptp(values) == 0:
        return np.full(count, values[0])
    reach = math.ceil(_FILTER_PERIODS * stride) if stride > 1 else 0
    # Turning each end about its last point keeps level and slope, so the ends do not ring.
    padded = np.pad(values, reach + _SPLINE_MARGIN, mode="reflect", reflect_type="odd")
    if reach:
        taps = signal.firwin(2 * reach + 1, 1 / stride, window=("kaiser", 5.0))
        padded = signal.oaconvolve(padded, taps, mode="valid")
    rows = _SPLINE_MARGIN + first + stride * np.arange(count)
    return np.asarray(ndimage.map_coordinates(padded, [rows], order=5, mode="mirror"))
