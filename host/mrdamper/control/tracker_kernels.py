"""Loops that feed many samples to the board's own controller, for the toolchain to compile."""

from mrdamper_core import control_state as at
from mrdamper_core.control_coil import hold_drive, set_level
from mrdamper_core.control_fluid import move_fluid
from mrdamper_core.control_forces import predict_forces
from mrdamper_core.control_model import form_terms, observe
from mrdamper_core.controller import control_step
from mrdamper_core.native import Words, kernel

#: A row is displacement, force, and either a streamed force or the coil's share of its maximum.
INPUTS = 3
#: What `follow_terms` keeps of a sample: the model's terms, the fluid's force and the level.
FOLLOWED = at.MODEL_TERMS + 2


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


@kernel
def follow_terms(control: Words, counts: Words, shares: Words, count: int, outputs: Words) -> None:
    """The model in open loop, without its coefficients: all that a fit needs."""
    for row in range(count):
        observe(control, counts[row])
        set_level(control)
        form_terms(control, at.NOW)
        move_fluid(control, at.NOW, at.FLUID_STATES, control[at.LEVEL])
        hold_drive(control, shares[row])
        for term in range(at.MODEL_TERMS):
            outputs[FOLLOWED * row + term] = control[at.TERMS + term]
        outputs[FOLLOWED * row + at.MODEL_TERMS] = control[at.FLUID_STATES + at.FLUID_FORCE]
        outputs[FOLLOWED * row + at.MODEL_TERMS + 1] = control[at.LEVEL]
