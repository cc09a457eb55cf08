"""Finds values that a logger wrote and no sensor measured."""

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.records.record import Record
from mrdamper.warning import CodedWarning

_FEWEST_SAMPLES = 200
_MOST_SAMPLED = 100_000
# In spans of the middle 98% of a channel. An end stop can double a force, but hardly this.
_SPIKE_DISTANCE = 3.0
_LONGEST_SPIKE = 3
_FEWEST_HOLDS = 30


def find_spikes(record: Record) -> list[str]:
    """Lone values far outside the rest, such as -9999 for a failed reading."""
    warnings = []
    for name, unit, values in _channels(record):
        if len(rows := _spikes(values)):
            warnings.append(
                CodedWarning(
                    "spikes",
                    f"the {name} has {len(rows)} spike(s) far outside its range, the first of "
                    f"{values[rows[0]]:.5g} {unit} at {record.time_s[rows[0]]:.6g} s, which will "
                    "spoil any fit. Empty those cells, or cut that part with --from and --to.",
                )
            )
    return warnings


def find_held_values(record: Record) -> list[str]:
    """A slow channel that the logger repeated to fill its rows."""
    warnings = []
    for name, _, values in _channels(record):
        if repeats := _repeats(values[:_MOST_SAMPLED]):
            rate_hz = record.rate_hz / repeats
            warnings.append(
                CodedWarning(
                    "repeated-values",
                    f"the {name} changes only once in {repeats:.3g} samples, so it was measured at "
                    f"about {rate_hz:.3g} Hz and then repeated. Give --resample {rate_hz:.3g}.",
                )
            )
    return warnings


def _channels(record: Record) -> list[tuple[str, str, Floats]]:
    channels = [("displacement", "mm", record.displacement_mm), ("force", "N", record.force_n)]
    return channels[: 1 + record.has_force] if len(record) >= _FEWEST_SAMPLES else []


def _spikes(values: Floats) -> list[int]:
    low, high = np.quantile(values[:: len(values) // _MOST_SAMPLED + 1], [0.01, 0.99])
    reach = _SPIKE_DISTANCE * (high - low)
    rows = np.flatnonzero((values < low - reach) | (values > high + reach))
    # A short test in a long rest is outside too, but for many samples on end.
    lasting = rows[_LONGEST_SPIKE:] - rows[:-_LONGEST_SPIKE] == _LONGEST_SPIKE
    return [] if reach == 0 or lasting.any() else [int(row) for row in rows]


def _repeats(values: Floats) -> float | None:
    """A coarse sensor repeats values too, but unevenly, and then moves by its smallest step."""
    steps = np.abs(np.diff(values))
    changes = np.flatnonzero(steps)
    if len(changes) < _FEWEST_HOLDS:
        return None
    holds = np.diff(changes)
    usual = holds[np.abs(holds - np.median(holds)) <= 1]
    regular = len(usual) > 0.8 * len(holds) and np.mean(holds == 1) < 0.02
    leaps = np.median(steps[changes]) > 2.5 * steps[changes].min()
    return float(usual.mean()) if regular and leaps else None
