"""Finds a sensor held at the end of its range.

A flat extreme alone proves nothing: a coarse sensor flattens every peak, and a rig rests or dwells
at the end of its stroke. Clipping piles samples up at one value while the other channel moves on.
"""

from collections.abc import Callable

import numpy as np

from mrdamper.arrays import Floats, Indices
from mrdamper.messages import option
from mrdamper.records.faults import CHANNELS, Channel
from mrdamper.records.record import Record
from mrdamper.warning import CodedWarning

_FEWEST_CLIPPED = 6
# A sine puts at most 2.4 times as many samples on its top level as on the next.
_PILE_UP = 4
_LEVELS_COMPARED = 3


def clipped_levels(record: Record) -> dict[Channel, list[float]]:
    """The values at which each clipped channel is held."""
    goes_on: dict[Channel, Callable[[Record, Indices], bool]] = {
        "force": _speed_varies,
        "displacement": _force_turns,
    }
    found: dict[Channel, list[float]] = {}
    for channel, other_goes_on in goes_on.items():
        values = getattr(record, CHANNELS[channel][0])
        for limit in sorted({float(values.min()), float(values.max())}):
            if len(rows := _pile(values, limit)) and other_goes_on(record, rows):
                found.setdefault(channel, []).append(limit)
    return found


def find_clipping(record: Record) -> list[str]:
    warnings: list[str] = []
    for channel, levels in clipped_levels(record).items():
        name, unit = CHANNELS[channel]
        count = np.isin(getattr(record, name), levels).sum()
        warnings.append(
            CodedWarning(
                "clipping",
                f"the {channel} looks clipped at {' and '.join(f'{at:.5g}' for at in levels)} "
                f"{unit} in {count} samples ({100 * count / len(record):.2g}%), so its peaks are "
                f"lost. Record again with a wider range, or cut that part with {option('from')} "
                f"and {option('to')}.",
            )
        )
    return warnings


def _pile(values: Floats, limit: float) -> Indices:
    """The rows held at `limit`, if there are far more of them than at the levels next to it."""
    rows = np.flatnonzero(values == limit)
    if np.count_nonzero(np.diff(rows) == 1) < _FEWEST_CLIPPED / 2 or len(rows) < _FEWEST_CLIPPED:
        return rows[:0]
    distance = np.abs(values - limit)
    counts = []
    for _ in range(_LEVELS_COMPARED + 1):
        nearest = distance == distance.min()
        counts.append(np.count_nonzero(nearest))
        distance[nearest] = np.inf
    return rows if counts[0] > _PILE_UP * max(counts[1:]) else rows[:0]


def _runs(rows: Indices, shortest: int) -> tuple[Indices, Indices]:
    """The first and last row of each long enough run of consecutive rows."""
    breaks = np.flatnonzero(np.diff(rows) > 1)
    firsts, lasts = rows[np.r_[0, breaks + 1]], rows[np.r_[breaks, len(rows) - 1]]
    long = lasts - firsts + 1 >= shortest
    return firsts[long], lasts[long]


def _speed_varies(record: Record, rows: Indices) -> bool:
    """At rest, or on the steady ramp of a triangle wave, a flat force is real."""
    motion = record.displacement_mm
    firsts, lasts = _runs(rows, 2)
    moves = np.abs(motion[lasts] - motion[firsts]) > 0.005 * np.ptp(motion)
    if np.sum((lasts - firsts + 1)[moves]) < _FEWEST_CLIPPED:
        return False
    inner = rows[1:-1][(np.diff(rows[:-1]) == 1) & (np.diff(rows[1:]) == 1)]
    speeds = np.abs(motion[inner + 1] - motion[inner])
    steady = len(speeds) > 20 and np.ptp(np.percentile(speeds, [10, 90])) < 0.01 * speeds.mean()
    return not steady


def _force_turns(record: Record, rows: Indices) -> bool:
    """In a dwell the force relaxes. If it pulls the other way, the piston has turned unseen."""
    firsts, lasts = _runs(rows, 4)
    force = record.force_n
    places = firsts + 1, (firsts + lasts) // 2, lasts - 1
    arriving, midway, leaving = ((force[at] - force.mean()) / force.std() for at in places)
    turned = (arriving * leaving < 0) & (np.minimum(np.abs(arriving), np.abs(leaving)) > 0.1)
    # So it has if the force holds and then falls: a relaxation is quickest at first.
    early, late = np.sign(arriving) * (arriving - midway, midway - leaving)
    turned |= (late > 0.2) & (late > 3 * early)
    return bool(turned.sum() >= max(2, len(firsts) / 3))
