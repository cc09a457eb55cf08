"""The closed loop, for the toolchain to compile: the board's own controller on a stepped system.

Here the lanes are plain floats: the last axis of every array that has them.
"""

from typing import Any, NamedTuple

from mrdamper.arrays import Floats, Indices
from mrdamper.estimators.front_end import COUNT_LIMIT
from mrdamper.models.vectorised import Lanes
from mrdamper.structures.dynamics.integrator import FORCE_N, SOLVER_WORDS, STROKE_MM, System, Tape
from mrdamper.toolchain.lowering import by_address
from mrdamper.toolchain.vector_ir import LANES
from mrdamper_core import control_state as at
from mrdamper_core.controller import control_step

#: An array of 32-bit words, which a kernel may slice.
Words = Any

#: In place of the sample at which a tracker tripped.
TRACKING = -1
#: A damper's `scales`: its counts' sizes, and the drive in a step of duty: 0 with no board.
MM, NEWTONS, DRIVE, SCALES = range(4)
#: What each board is given at a sample, and what it answers.
_IS_LIVE, _STROKE, _FORCE, _TRIP, IO_WORDS = range(5)


class Coils(NamedTuple):
    """`commands` has the axes [sample, damper, lane], from `delayed` − 1 samples before the first.

    The drive through each of a sample's `substeps` is a row of `shares` of the last `delayed`
    commands. A lane has no power from its sample in `cuts`.
    """

    advance_address: int
    substeps: int
    delayed: int
    shares: Floats
    cuts: Indices
    commands: Floats
    drives: Lanes


class Boards(NamedTuple):
    """The axes are [damper, word, lane] for `words`, [word, lane] for `io`, [lane, damper] for
    `trips`, and those of the commands for `wanted_n`.

    All lanes share the `noise` of each sample's strokes, then of its forces.
    """

    step_address: int
    words: Words
    io: Words
    trips: Indices
    scales: Floats
    noise: Floats
    wanted_n: Floats


def run_closed_loop(
    system: System, tape: Tape, coils: Coils, boards: Boards, first: int, stop: int
) -> None:
    for sample in range(first, stop):
        for d in range(system.dampers):
            if boards.scales[SCALES * d + DRIVE] > 0.0:
                _control(system, tape, coils, boards, sample, d)
        if (sample + 1) * coils.substeps < tape.length * tape.stride:
            drive_coils(system, tape, coils, sample)


def _control(system: System, tape: Tape, coils: Coils, boards: Boards, sample: int, d: int) -> None:
    solver = system.solvers[d * SOLVER_WORDS * LANES :]
    noise = boards.noise[2 * sample * system.dampers + d :]
    scales = boards.scales[SCALES * d :]
    words = boards.words[d * at.CONTROL_WORDS * LANES :]
    io = boards.io
    for lane in range(tape.lanes):
        stroke_mm = solver[STROKE_MM * LANES + lane] + noise[0]
        force_n = solver[FORCE_N * LANES + lane] + noise[system.dampers]
        io[_STROKE * LANES + lane] = _counts(stroke_mm / scales[MM])
        io[_FORCE * LANES + lane] = _counts(force_n / scales[NEWTONS])
        is_tracking = boards.trips[lane * system.dampers + d] == TRACKING
        io[_IS_LIVE * LANES + lane] = is_tracking and sample < coils.cuts[lane]
    _step_boards(boards.step_address, words, io)
    for lane in range(tape.lanes):
        if io[_IS_LIVE * LANES + lane] and io[_TRIP * LANES + lane]:
            boards.trips[lane * system.dampers + d] = sample
        elif io[_IS_LIVE * LANES + lane]:
            place = (sample * system.dampers + d) * LANES + lane
            boards.wanted_n[place] = words[at.WANTED * LANES + lane] * scales[NEWTONS]
            place += (coils.delayed - 1) * system.dampers * LANES
            coils.commands[place] = words[at.DUTY * LANES + lane] * scales[DRIVE]


def step_boards(control: Words, io: Words) -> None:
    """For the toolchain to compile with a board in each lane."""
    if io[_IS_LIVE]:
        io[_TRIP] = control_step(control, io[_STROKE], io[_FORCE])


@by_address
def _step_boards(address: int, control: Words, io: Words) -> None:
    """`step_boards`."""


def _counts(value: float) -> int:
    """Rounded, and clipped as a converter clips. NaN is the least."""
    return int(min(max(0.0, value + COUNT_LIMIT + 0.5), 2 * COUNT_LIMIT - 1)) - COUNT_LIMIT


def drive_coils(system: System, tape: Tape, coils: Coils, sample: int) -> None:
    """Step through one sample. Spare lanes repeat the last, so that they add no work."""
    width = system.dampers * LANES
    for step in range(coils.substeps):
        for d in range(system.dampers):
            drive = 0.0
            for lane in range(LANES):
                if lane < tape.lanes:
                    drive = 0.0
                    for age in range(coils.delayed if sample < coils.cuts[lane] else 0):
                        command = coils.commands[(sample + age) * width + d * LANES + lane]
                        drive += coils.shares[step * coils.delayed + age] * command
                coils.drives[step * width + d * LANES + lane] = drive
    first = sample * coils.substeps
    _advance(
        coils.advance_address, system, tape, first, coils.substeps, coils.drives, system.dampers
    )


@by_address
def _advance(
    address: int, system: System, tape: Tape, first: int, steps: int, drives: Lanes, stride: int
) -> None:
    """The integrator's `advance`."""
