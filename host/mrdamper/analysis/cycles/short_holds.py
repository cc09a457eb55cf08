"""Measures a level that was held for about a cycle, though not from one peak to the next."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline

from mrdamper.analysis.cycles.holds import Hold
from mrdamper.analysis.cycles.levels import Stretch
from mrdamper.analysis.cycles.measures import MOTION_TOLERANCE, Cycle, find_cycles
from mrdamper.analysis.cycles.motions import same_motion
from mrdamper.analysis.cycles.response import Response
from mrdamper.records.record import Record

#: In periods. A hold that is timed by a clock is as often a little short as a little long.
SHORTEST_HOLD = 0.9
_REPEATS = 4


def last_period(
    record: Record, hold: Hold, settled: int, around: Sequence[Cycle], response: Response | None
) -> Stretch | None:
    """The hold's last period as one cycle, since the cycles `around` it show that it repeats.

    Where it begins before the sample `settled`, the force's timed `response` is taken out of it.
    """
    period = record.rate_hz / float(np.median([cycle.frequency_hz for cycle in around]))
    rows = np.arange(hold.stop - 3 - int(period), hold.stop)
    is_whole = rows[0] >= 0 and not any(rows[0] < gap.index < hold.stop for gap in record.gaps)
    if not is_whole or len(hold) < SHORTEST_HOLD * period:
        return None
    force_n = record.force_n[rows]
    if rows[0] < settled:
        if response is None or not np.isin(rows, response.samples).all():
            return None
        force_n = response.settled_n[np.searchsorted(response.samples, rows)]
    places = rows[1] + np.arange(_REPEATS * period) % period
    x, force_n = CubicSpline(rows, [record.displacement_mm[rows], force_n], axis=1)(places)
    repeated = Record(rate_hz=record.rate_hz, displacement_mm=x, force_n=force_n)
    found = find_cycles(repeated, around[0].file, 1.0)[1:2]
    if not any(same_motion(it, cycle, MOTION_TOLERANCE) for it in found for cycle in around):
        return None
    warmth_c = np.nan if record.temperature_c is None else record.temperature_c[rows].mean()
    cycle = replace(
        found[0],
        drive=hold.level,
        temperature_c=float(warmth_c),
        start=int(rows[1]),
        stop=hold.stop,
        start_s=record.cut(rows[1], hold.stop).start_s,
        steady=True,
    )
    return Stretch([cycle], Stretch.of(repeated, found).phased)
