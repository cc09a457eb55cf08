"""Steps a linear structure and its dampers together: eight variants at once, one in each lane.

The structure is stepped exactly, for forces that go in a straight line through the step. Each
damper's force at the step's end is solved for, so the step is implicit, and of second order.

These functions are kernels, for the toolchain to compile. A damper's model is compiled apart and
called by its address, so that one loop serves any mix of models.
"""

import functools
from typing import Any, NamedTuple

from mrdamper.arrays import Floats, Indices
from mrdamper.models.model import Model
from mrdamper.models.vectorised import Lanes
from mrdamper.structures.dynamics import force_solver
from mrdamper.structures.dynamics.force_solver import (
    begin_search,
    end_search,
    end_step,
    guess_force,
    needs_trial,
)
from mrdamper.toolchain.host_code import MachineCode
from mrdamper.toolchain.lowering import by_address
from mrdamper.toolchain.vector_ir import VectorModule

SOLVER_WORDS = len(force_solver.FIELDS)
_place = force_solver.FIELDS.index
TRIAL_MM, TRIAL_MM_S, DRIVE = _place("trial_mm"), _place("trial_mm_s"), _place("drive")
STEP_S, MODEL_N, STRENGTH = _place("step_s"), _place("model_n"), _place("strength")
FULL_DRIVE, STROKE_MM, FORCE_N = _place("full_drive"), _place("stroke_mm"), _place("force_n")
EARLY_N, LATE_N, MOST_GAIN = _place("early_n"), _place("late_n"), _place("most_gain")
_MOST_SWEEPS = 50


class System(NamedTuple):
    """A structure with `states` states, `inputs` inputs and `dampers` dampers.

    `now` holds z and w (see `StateSpace`), then w as the coming step feels it at its end. The
    sparse rows of `entries` act on that, and give the next z, then each damper's next stroke and
    velocity. Each damper has `SOLVER_WORDS` of `solvers`, and `model_words` of the last three.
    """

    states: int
    inputs: int
    dampers: int
    now: Lanes
    next_states: Lanes
    row_starts: Indices
    columns: Indices
    entries: Lanes
    solvers: Lanes
    model_addresses: Indices
    last_drive_places: Indices
    model_words: int
    parameters: Lanes
    model_states: Lanes
    trial_states: Lanes


class Tape(NamedTuple):
    """`loading` has the inputs at each instant, from the start of step 0.

    Each of the first `lanes` has `length` of the `rows`: z and w after every `stride` steps.
    """

    loading: Floats
    rows: Floats
    lanes: int
    length: int
    stride: int


def advance(
    system: System, tape: Tape, first: int, steps: int, drives: Lanes, drive_stride: int
) -> None:
    """Each step has a drive for each damper, `drive_stride` on from the last step's.

    After a step that cannot be solved, all in that lane is NaN.
    """
    forces = system.states + system.inputs
    late = system.inputs + system.dampers
    for step in range(first, first + steps):
        for i in range(system.inputs):
            system.now[system.states + late + i] = tape.loading[(step + 1) * system.inputs + i]
        all_gains = 0.0
        for d in range(system.dampers):
            all_gains += system.solvers[d * SOLVER_WORDS + MOST_GAIN]
        for d in range(system.dampers):
            _hold_drive(system, d, drives[(step - first) * drive_stride + d])
            guess_force(system.solvers[d * SOLVER_WORDS :], all_gains)
            _exert(system, d)
        _solve_forces(system)
        for i in range(system.states):
            system.next_states[i] = _product(system, i)

        for i in range(system.states):
            system.now[i] = system.next_states[i]
        for i in range(system.states, forces):
            system.now[i] = system.now[late + i]
        for d in range(system.dampers):
            end_step(system.solvers[d * SOLVER_WORDS :])
            system.now[forces + d] = system.solvers[d * SOLVER_WORDS + FORCE_N]
        for i in range(system.dampers * system.model_words):
            system.model_states[i] = system.trial_states[i]
        if (step + 1) % tape.stride == 0:
            _record(system, tape, (step + 1) // tape.stride)


def _hold_drive(system: System, d: int, drive: float) -> None:
    """A model takes its drive to ramp from the last one. A board holds it, so that is set ahead."""
    solver = system.solvers[d * SOLVER_WORDS :]
    solver[DRIVE] = drive
    if system.last_drive_places[d] >= 0:
        place = d * system.model_words + system.last_drive_places[d]
        system.model_states[place] = drive / solver[FULL_DRIVE]


def _exert(system: System, d: int) -> None:
    place = system.states + system.inputs + d
    system.now[place] = system.solvers[d * SOLVER_WORDS + EARLY_N]
    system.now[place + system.inputs + system.dampers] = system.solvers[d * SOLVER_WORDS + LATE_N]


def _solve_forces(system: System) -> None:
    """Gauss-Seidel: each damper in turn, against the others' latest forces."""
    for _ in range(_MOST_SWEEPS):
        moved = 0.0
        for d in range(system.dampers):
            solver = system.solvers[d * SOLVER_WORDS :]
            row = system.states + 2 * d
            begin_search(solver, _product(system, row), _product(system, row + 1))
            _try_model(system, d)
            while needs_trial(solver):
                _try_model(system, d)
            moved += end_search(solver)
            _exert(system, d)
        if system.dampers == 1 or not moved:
            break


def _try_model(system: System, d: int) -> None:
    own = d * system.model_words
    for i in range(own, own + system.model_words):
        system.trial_states[i] = system.model_states[i]
    _step_model(
        system.model_addresses[d],
        system.parameters[own:],
        system.trial_states[own:],
        system.solvers[d * SOLVER_WORDS :],
    )


def _product(system: System, row: int) -> float:
    total = 0.0
    for at in range(system.row_starts[row], system.row_starts[row + 1]):
        total += system.entries[at] * system.now[system.columns[at]]
    return total


def _record(system: System, tape: Tape, row: int) -> None:
    width = system.states + system.inputs + system.dampers
    for lane in range(tape.lanes):
        for i in range(width):
            tape.rows[(lane * tape.length + row) * width + i] = system.now[i][lane]


@by_address
def _step_model(address: int, p: Lanes, s: Lanes, solver: Lanes) -> None:
    """One that `compiled_step` made."""


@functools.cache
def compiled_step(model: Model) -> MachineCode:
    step: Any = model.step

    def step_model(p: Lanes, s: Lanes, solver: Lanes) -> None:
        x = solver[TRIAL_MM]
        v = solver[TRIAL_MM_S]
        solver[MODEL_N] = step(p, s, x, v, solver[DRIVE], solver[STEP_S])

    fields = {"Parameters": model.parameter_names, "State": model.states}
    return MachineCode(step_model, VectorModule(fields), level=2)


@functools.cache
def compiled_advance() -> MachineCode:
    return MachineCode(advance, VectorModule({"State": force_solver.FIELDS}), level=2)
