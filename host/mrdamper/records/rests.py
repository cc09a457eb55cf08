"""Where the piston rests, and its motion without the sensor's noise."""

import numpy as np

from mrdamper.arrays import Floats, Mask
from mrdamper.records.excerpts import samples_in_a_cycle
from mrdamper.records.faults import mask_of
from mrdamper.records.noise import denoised
from mrdamper.records.record import Record
from mrdamper.records.stuck import steady_spans

#: In cycles. A rest's first and last moments hold motion that is smaller than the noise.
_SHORTEST_REST, _MARGIN = 0.5, 1 / 32


def resting_samples(run: Record) -> Mask:
    cycle = samples_in_a_cycle(run)
    spans = steady_spans(run.displacement_mm, cycle)
    rests = spans[np.diff(spans)[:, 0] > _SHORTEST_REST * cycle]
    is_inner = (rests > 0) & (rests < len(run))
    return mask_of(rests + is_inner * round(_MARGIN * cycle) * [1, -1], len(run))


def quiet_displacement_mm(run: Record) -> Floats:
    """Held still in each rest, where what is left of the noise would shake friction loose."""
    x_mm = denoised(run.displacement_mm)
    return x_mm - np.cumsum(np.diff(x_mm, prepend=x_mm[0]) * resting_samples(run))
