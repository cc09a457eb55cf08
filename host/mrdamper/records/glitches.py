"""Finds values that a logger wrote and no sensor measured."""

import numpy as np

from mrdamper.arrays import Floats, Indices
from mrdamper.messages import option
from mrdamper.records.record import Record
from mrdamper.warning import CodedWarning

_FEWEST_SAMPLES = 200
_MOST_SAMPLED = 100_000
# In spans of the middle 98% of a channel. An end stop can double a force, but hardly this.
_SPIKE_DISTANCE = 3.0
_LONGEST_SPIKE = 3
_FEWEST_FOR_SPIKES = 30
# These channels may rest at one value, and then a flicker is no spike. In V or A, and in K.
_LEAST_SPANS = {"drive": 1.0, "temperature": 10.0}
_FEWEST_HOLDS = 30


def find_spikes(record: Record) -> list[str]:
    return [
        spike_warning(
            f"the {name}",
            len(rows),
            f"{values[rows[0]]:.5g} {unit} at {record.time_s[rows[0]]:.6g} s",
            f"They will spoil any fit: cut that part out with {option('from')} and {option('to')}",
        )
        for name, unit, values in _channels(record)
        if len(rows := spike_rows(values, name))
    ]


def spike_warning(channel: str, count: int, first: str, remedy: str) -> str:
    return CodedWarning(
        "spikes",
        f"{channel} has {count} spike(s) far outside its range, the first of {first}. {remedy}.",
    )


def spike_rows(values: Floats, channel: str = "", distance: float = _SPIKE_DISTANCE) -> Indices:
    """Lone values far outside the rest, such as -9999 for a failed reading. NaN is passed over."""
    sampled = values[:: len(values) // _MOST_SAMPLED + 1]
    sampled = sampled[np.isfinite(sampled)]
    if len(sampled) < _FEWEST_FOR_SPIKES:
        return np.zeros(0, np.int64)
    share = max(0.01, 2 / len(sampled))
    low, high = np.quantile(sampled, [share, 1 - share])

    def outside(low: float, high: float) -> Indices:
        reach = distance * max(high - low, _LEAST_SPANS.get(channel, 0))
        return np.flatnonzero(((values < low - reach) | (values > high + reach)) & (reach > 0))

    rows = outside(low, high)
    # A short test in a long rest is outside too, but for many samples on end.
    lasting = rows[:-_LONGEST_SPIKE][
        rows[_LONGEST_SPIKE:] - rows[:-_LONGEST_SPIKE] == _LONGEST_SPIKE
    ]
    if len(lasting):
        reached = values[lasting[:, None] + np.arange(_LONGEST_SPIKE + 1)]
        rows = outside(min(low, reached.min()), max(high, reached.max()))
    return rows


def find_held_values(record: Record) -> list[str]:
    """A slow channel that the logger repeated to fill its rows."""
    warnings: list[str] = []
    for name, _, values in _channels(record) if len(record) >= _FEWEST_SAMPLES else ():
        if name not in _LEAST_SPANS and (repeats := _repeats(values[:_MOST_SAMPLED])):
            rate_hz = record.rate_hz / repeats
            warnings.append(
                CodedWarning(
                    "repeated-values",
                    f"the {name} changes only once in {repeats:.3g} samples, so it was measured "
                    f"at about {rate_hz:.3g} Hz and then repeated. Give {option('resample')} "
                    f"{rate_hz:.3g}.",
                )
            )
    return warnings


def _channels(record: Record) -> list[tuple[str, str | None, Floats]]:
    channels = (
        ("displacement", "mm", record.displacement_mm),
        ("force", "N", record.force_n if record.has_force else None),
        ("drive", record.drive_unit, record.drive),
        ("temperature", "°C", record.temperature_c),
    )
    return [(name, unit, values) for name, unit, values in channels if values is not None]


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
