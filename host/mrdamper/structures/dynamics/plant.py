"""A structure with its dampers, under its loading: drives in, strokes and forces out."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mrdamper.arrays import Floats, Indices
from mrdamper.errors import InputError
from mrdamper.models.damper import DamperModel
from mrdamper.models.vectorised import in_lanes
from mrdamper.structures.dynamics import force_solver, integrator
from mrdamper.structures.dynamics.history import History
from mrdamper.structures.dynamics.integrator import System, Tape, compiled_advance, compiled_step
from mrdamper.structures.dynamics.state_space import (
    StateSpace,
    decoupling_basis,
    first_order_hold,
    state_space,
)
from mrdamper.structures.system.excitation import Loading, loading_rows
from mrdamper.structures.system.structure import Structure
from mrdamper.toolchain.vector_ir import LANES

#: Of a whole run: its steps, times its states, inputs and dampers.
MOST_NUMBERS = 40_000_000
STEPS_AT_ONCE = 20_000  # Ctrl-C waits for the compiled loop

_LAST_DRIVE = "last_u"
#: What one mode hands to another in a step, where that is only rounding.
_NEGLIGIBLE = 1e-12


class Variant(NamedTuple):
    """How one run's system differs from the structure as it was described.

    `factors` are the structure's, `strength` multiplies every damper's force, and `models` take
    the place of the dampers' own, with the same equations. Every coil goes off at `power_cut_s`.
    """

    factors: Floats | None = None
    strength: float = 1.0
    models: tuple[DamperModel, ...] = ()
    power_cut_s: float = math.inf


class SteadyRun(NamedTuple):
    """A drive for each damper, and the system that it is held on."""

    drives: Floats
    variant: Variant = Variant()


class Plants:
    """Up to `LANES` variants of a system, which start from rest and are stepped together.

    Eight take little longer than one. A row of the histories is kept every `stride` steps.
    Unless the run `is_watched` as it goes, the tape's states may be in another basis.
    """

    def __init__(
        self,
        structure: Structure,
        loading: Loading,
        step_s: float,
        variants: Sequence[Variant],
        stride: int = 1,
        *,
        is_watched: bool = False,
    ) -> None:
        if not 0 < step_s < math.inf:
            raise InputError(f"The step is {step_s:g} s. Give one above 0.")
        self.step_s, self.variants = step_s, variants
        factors = np.array([structure.factors_or_ones(each.factors) for each in variants])
        is_one = (factors == factors[0]).all()
        spaces = state_space(structure, factors[:1] if is_one else factors)
        self.spaces = [spaces.of(0 if is_one else lane) for lane in range(len(variants))]
        width = spaces.states + spaces.b.shape[-1]
        #: The whole steps that the loading lasts.
        self.steps = _steps(loading, structure, step_s, width)
        given = loading_rows(structure, loading)
        places = np.arange(self.steps + 1) * (step_s * loading.rate_hz)
        inputs = np.column_stack([np.interp(places, np.arange(len(u)), u) for u in given])
        rows = np.empty((len(variants), self.steps // stride + 1, width))
        self.tape = Tape(inputs, rows, len(rows), rows.shape[1], stride)
        self._models = [damper.model for damper in structure.dampers]
        self._basis = None if is_watched else decoupling_basis(spaces.a)
        self.system = _system(structure, spaces, step_s, variants, factors, self._basis)

    def start(self, drives: ArrayLike) -> None:
        """Place the dampers, with their coils settled: a drive for each variant and each damper."""
        system = self.system
        system.solvers[:, integrator.DRIVE] = self.in_lanes(drives)
        for place, model in enumerate(self._models):
            solver = system.solvers[place]
            compiled_step(model.equations)(
                system.parameters[place], system.model_states[place], solver
            )
            force_n = solver[integrator.MODEL_N] * solver[integrator.STRENGTH]
            system.now[system.states + system.inputs + place] = force_n
            solver[integrator.FORCE_N] = force_n

    def start_tape(self, drives: ArrayLike) -> None:
        """`start`, with the loading's first instant, which makes the first row."""
        self.start(drives)
        system, rows = self.system, self.tape.rows
        system.now[system.states : system.states + system.inputs] = self.tape.loading[0, :, None]
        rows[:, 0] = system.now[: rows.shape[2], : len(rows)].T

    def run_steady(self, drives: ArrayLike) -> list[History]:
        """Through the whole loading, at a drive for each variant and each damper."""
        self.start_tape(drives)
        held = self.in_lanes(drives)
        cuts = self.power_cuts(self.step_s)
        edges = sorted({*range(0, self.steps, STEPS_AT_ONCE), *cuts[cuts < self.steps].tolist()})
        for first, stop in zip(edges, [*edges[1:], self.steps], strict=True):
            held[:, cuts <= first] = 0
            compiled_advance()(self.system, self.tape, first, stop - first, held, 0)
        return self.histories()

    def power_cuts(self, interval_s: float) -> Indices:
        """For each lane, the first interval with no power."""
        cuts_s = _filled(np.array([each.power_cut_s for each in self.variants]))
        return np.rint(np.minimum(cuts_s / interval_s, 2**53)).astype(np.int64)

    def histories(self) -> list[History]:
        """Once, at the run's end."""
        step_s = self.step_s * self.tape.stride
        if self._basis is not None:
            states = self.tape.rows[..., : self.system.states]
            states[:] = states @ self._basis.mT
        return [History(*pair, step_s) for pair in zip(self.spaces, self.tape.rows, strict=True)]

    def in_lanes(self, drives: ArrayLike) -> Floats:
        return _lanes(np.broadcast_to(drives, (len(self.variants), self.system.dampers)))


class Plant:
    """One system, which keeps its state between calls. After the loading, all is still.

    With `shaking` false, the loading waits for `restart_motion`.
    """

    def __init__(
        self, structure: Structure, loading: Loading, step_s: float, *, shaking: bool = True
    ) -> None:
        self._plants = Plants(structure, loading, step_s, [Variant()], is_watched=True)
        self.step_s, self.steps = step_s, self._plants.steps
        self._step, self._has_started = self.steps, False
        if shaking:
            self.restart_motion()

    @property
    def motion_ended(self) -> bool:
        return self._step >= self.steps

    def restart_motion(self) -> None:
        """Play the loading again from its start, on the structure as it now moves."""
        system, first = self._plants.system, self._plants.tape.loading[0]
        system.now[system.states : system.states + system.inputs] = first[:, None]
        self._step = 0

    def run(self, drive: ArrayLike) -> History:
        """A step for each row of `drive`: held through the step, for each damper or for all.

        The coils start settled at the very first drive.
        """
        plants, system = self._plants, self._plants.system
        given = np.asarray(drive, dtype=np.float64)
        steps = len(given)
        drives = np.broadcast_to(given.reshape(steps, -1), (steps, system.dampers))
        if not self._has_started:
            self._has_started = True
            plants.start(drives[0])
        loading = np.zeros((steps + 1, system.inputs))
        left = plants.tape.loading[self._step :][: steps + 1]
        loading[: len(left)] = left
        rows = np.empty((steps + 1, plants.tape.rows.shape[2]))
        tape = Tape(loading, rows, 1, len(rows), 1)
        compiled_advance()(system, tape, 0, steps, _lanes(drives[None]), system.dampers)
        self._step += steps
        return History(plants.spaces[0], rows[1:], self.step_s)

    def run_steady(self, drive: ArrayLike) -> History:
        """From rest through the whole loading, at one drive for each damper. Row 0 is the start."""
        return self._plants.run_steady(drive)[0]


def run_steadily(
    structure: Structure,
    loading: Loading,
    step_s: float,
    runs: Sequence[SteadyRun],
    stride: int = 1,
) -> Iterator[History]:
    """Any number of runs, through the whole loading."""
    for batch in batches(len(runs), structure, loading, stride * step_s):
        drives, variants = zip(*runs[batch], strict=True)
        yield from Plants(structure, loading, step_s, variants, stride).run_steady(drives)


def batches(
    count: int, structure: Structure, loading: Loading, interval_s: float
) -> Iterator[slice]:
    """`count` runs, by as many at a time as there are lanes for, and room for their rows."""
    samples = loading_rows(structure, loading).shape[1]
    numbers = samples / loading.rate_hz / interval_s * 2 * structure.modes
    size = int(np.clip(MOST_NUMBERS / numbers, 1, LANES))
    return (slice(first, first + size) for first in range(0, count, size))


def _steps(loading: Loading, structure: Structure, step_s: float, width: int) -> int:
    steps = int((loading_rows(structure, loading).shape[1] - 1) / loading.rate_hz / step_s + 1e-6)
    if not steps:
        raise InputError(f"{loading.origin} is shorter than a step. Check its time scale.")
    if steps * width > MOST_NUMBERS:
        raise InputError(
            f"{loading.origin} takes {steps:,} steps of {step_s:.3g} s, and this system "
            f"up to {MOST_NUMBERS // width:,}. Keep fewer seconds, or fewer modes."
        )
    return steps


def _system(
    structure: Structure,
    spaces: StateSpace,
    step_s: float,
    variants: Sequence[Variant],
    factors: Floats,
    basis: Floats | None,
) -> System:
    states, inputs, dampers = spaces.states, spaces.inputs, structure.dampers
    transition, early, late = first_order_hold(spaces.a, spaces.b, step_s)
    senses = np.stack([spaces.stroke_mm, spaces.velocity_mm_s], axis=2)[..., :states]
    if basis is not None:
        transition, early, late = (
            np.linalg.solve(basis, it).astype(float) for it in (transition @ basis, early, late)
        )
        senses = senses @ basis[:, None]
    transition[np.abs(transition) < _NEGLIGIBLE] = 0
    stepping = np.concatenate([transition, early, late], axis=-1)
    matrix = np.hstack([stepping, senses.reshape(len(senses), -1, states) @ stepping])
    rows, columns = np.nonzero(matrix.any(axis=0))

    models = [each.models or [damper.model for damper in dampers] for each in variants]
    sizes = (max(len(it.model.parameters), len(it.model.equations.states)) for it in dampers)
    parameters = np.zeros((len(variants), len(dampers), max(sizes, default=0)))
    solvers = np.zeros((len(variants), len(dampers), integrator.SOLVER_WORDS))
    last_drive_places = np.full(len(dampers), -1, dtype=np.int64)
    for place, damper in enumerate(dampers):
        model = damper.model
        parameters[:, place, : len(model.parameters)] = [each[place].values() for each in models]
        by_early, by_late = (senses[:, place] @ w[..., inputs + place, None] for w in (early, late))
        scaling = 1.0 if damper.factor is None else factors[:, damper.factor]
        constants = {
            "step_s": step_s,
            "strength": scaling * np.array([each.strength for each in variants]),
            "full_drive": model.parameters.get("full_drive", 1.0),
            "inertia": by_early[:, 1, 0] / by_late[:, 1, 0],
            "early_mm": by_early[:, 0, 0],
            "late_mm": by_late[:, 0, 0],
            "early_mm_s": by_early[:, 1, 0],
            "late_mm_s": by_late[:, 1, 0],
        }
        for name, values in constants.items():
            solvers[:, place, force_solver.FIELDS.index(name)] = values
        if model.needs_drive and _LAST_DRIVE in model.equations.states:
            last_drive_places[place] = model.equations.states.index(_LAST_DRIVE)
    addresses = [compiled_step(damper.model.equations).address for damper in dampers]
    return System(
        states=states,
        inputs=inputs,
        dampers=len(dampers),
        now=_lanes(np.zeros((1, matrix.shape[2]))),
        next_states=_lanes(np.zeros((1, states))),
        row_starts=np.searchsorted(rows, np.arange(matrix.shape[1] + 1)).astype(np.int64),
        columns=columns.astype(np.int64),
        entries=_lanes(matrix[:, rows, columns]),
        solvers=_lanes(solvers),
        model_addresses=np.array(addresses, dtype=np.int64),
        last_drive_places=last_drive_places,
        model_words=parameters.shape[2],
        parameters=_lanes(parameters),
        model_states=_lanes(0 * parameters),
        trial_states=_lanes(0 * parameters),
    )


def _filled(by_variant: Floats) -> Floats:
    """Spare lanes repeat the last variant."""
    return by_variant[np.minimum(np.arange(LANES), len(by_variant) - 1)]


def _lanes(by_variant: Floats) -> Floats:
    """With the first axis last, as the kernels take it."""
    flat = _filled(by_variant).reshape(LANES, by_variant[0].size)
    return in_lanes(flat).reshape(*by_variant.shape[1:], LANES)
