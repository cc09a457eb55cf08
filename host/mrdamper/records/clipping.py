"""Finds a sensor held at the end of its range.

A flat extreme alone proves nothing: a coarse sensor flattens every peak, and a rig rests or dwells
at the end of its stroke. Clipping piles samples up at one value while the other channel moves on.
"""

from collections.abc import Callable

import numpy as np

from mrdamper.arrays import Floats, Indices, Mask
from mrdamper.records.faults import CHANNELS, ChannelName, spans_of
from mrdamper.records.record import Record

_FEWEST_CLIPPED = 6
# A sine puts at most 2.4 times as many samples on its top level as on the next.
_PILE_UP = 4
_LEVELS_COMPARED = 3


def clipped_levels(record: Record) -> dict[ChannelName, list[float]]:
    """The values at which each clipped channel is held."""
    goes_on: dict[ChannelName, Callable[[Record, Mask], bool]] = {
        "force": _speed_varies,
        "displacement": _force_turns,
    }
    found: dict[ChannelName, list[float]] = {}
    for channel, other_goes_on in goes_on.items() if record.has_force else ():
        values = getattr(record, CHANNELS[channel][0])
        for limit in sorted({float(values.min()), float(values.max())}):
            at_limit = values == limit
            if _piles_up(values, limit, at_limit) and other_goes_on(record, at_limit):
                found.setdefault(channel, []).append(limit)
    return found


def _piles_up(values: Floats, limit: float, at_limit: Mask) -> bool:
    """Whether far more samples are held at `limit` than at the levels next to it."""
    repeats = np.count_nonzero(at_limit[1:] & at_limit[:-1])
    if min(2 * repeats, np.count_nonzero(at_limit)) < _FEWEST_CLIPPED:
        return False
    distance = np.abs(values - limit)
    counts = []
    for _ in range(_LEVELS_COMPARED + 1):
        nearest = distance == distance.min()
        counts.append(np.count_nonzero(nearest))
        distance[nearest] = np.inf
    return bool(counts[0] > _PILE_UP * max(counts[1:]))


def _runs(at_limit: Mask, shortest: int) -> tuple[Indices, Indices]:
    """The first and last row of each long enough run of consecutive rows."""
    spans = spans_of(at_limit)
    starts, stops = spans[spans[:, 1] - spans[:, 0] >= shortest].T
    return starts, stops - 1


def _speed_varies(record: Record, at_limit: Mask) -> bool:
    """At rest, or on the steady ramp of a triangle wave, a flat force is real."""
    motion = record.displacement_mm
    firsts, lasts = _runs(at_limit, 2)
    moves = np.abs(motion[lasts] - motion[firsts]) > 0.005 * np.ptp(motion)
    if np.sum((lasts - firsts + 1)[moves]) < _FEWEST_CLIPPED:
        return False
    speeds = np.abs(np.diff(motion[1:])[at_limit[:-2] & at_limit[1:-1] & at_limit[2:]])
    steady = len(speeds) > 20 and np.ptp(np.percentile(speeds, [10, 90])) < 0.01 * speeds.mean()
    return not steady


def _force_turns(record: Record, at_limit: Mask) -> bool:
    """In a dwell the force relaxes. If it pulls the other way, the piston has turned unseen."""
    firsts, lasts = _runs(at_limit, 4)
    force = record.force_n
    places = firsts + 1, (firsts + lasts) // 2, lasts - 1
    arriving, midway, leaving = ((force[at] - force.mean()) / force.std() for at in places)
    turned = (arriving * leaving < 0) & (np.minimum(np.abs(arriving), np.abs(leaving)) > 0.1)
    # So it has if the force holds and then falls: a relaxation is quickest at first.
    early, late = np.sign(arriving) * (arriving - midway, midway - leaving)
    turned |= (late > 0.2) & (late > 3 * early)
    return bool(turned.sum() >= max(2, len(firsts) / 3))
