"""A loop that feeds many samples to the board's own controller, for the toolchain to compile."""

from mrdamper_core import control_state as at
from mrdamper_core.control_model import hold_drive, observe, predict_forces, set_level
from mrdamper_core.controller import control_step
from mrdamper_core.native import Words, kernel

#: A row is displacement, force, and either a streamed force or the coil's share of its maximum.
INPUTS = 3


@kernel
def run_controller(
    control: Words, rows: Words, count: int, is_closed: int, outputs: Words, first: int, width: int
) -> int:
    """Keep `width` words from `first` on for each row. Returns the first trip, at which it stops.

    Unless the loop `is_closed`, the model is an open-loop observer of a drive that was applied.
    """
    for row in range(count):
        displacement = rows[INPUTS * row]
        if is_closed:
            control[at.STREAMED_FORCE] = rows[INPUTS * row + 2]
            trip = control_step(control, displacement, rows[INPUTS * row + 1])
            if trip:
                return trip
        else:
            observe(control, displacement)
            set_level(control)
            predict_forces(control, at.NOW)
            hold_drive(control, rows[INPUTS * row + 2])
        for word in range(width):
            outputs[width * row + word] = control[first + word]
    return 0
