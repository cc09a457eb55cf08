"""A structure with its dampers, under its loading: drives in, strokes and forces out."""

import ctypes
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.models.simulator import Simulator
from mrdamper.structures.dynamics.integrator import FULL_DRIVE, INERTIA, MEMORY, advance
from mrdamper.structures.dynamics.state_space import StateSpace, first_order_hold, state_space
from mrdamper.structures.system.excitation import Loading, loading_rows
from mrdamper.structures.system.structure import Structure

#: Of a whole run: its steps, times its states, inputs and dampers.
MOST_NUMBERS = 40_000_000
HISTORIES = ("displacement_m", "acceleration_m_s2", "stroke_mm", "velocity_mm_s", "force_n")

_LAST_DRIVE = "last_u"
_STEPS_AT_ONCE = 20_000  # Ctrl-C waits for the compiled loop


@dataclass(frozen=True, eq=False)
class History:
    """A row for each step, and a column for each of the structure's points, or of its dampers.

    Displacements and velocities are relative to the ground, and accelerations absolute. Stroke and
    force are those of one damper, as its own sensors see them.
    """

    space: StateSpace
    rows: Floats
    step_s: float

    @property
    def inputs(self) -> Floats:
        """The ground's acceleration, or each applied force."""
        return self.rows[:, self.space.states : self.space.states + self.space.inputs]

    @property
    def force_n(self) -> Floats:
        return self.rows[:, self.space.states + self.space.inputs :]

    @cached_property
    def stroke_mm(self) -> Floats:
        return self.rows @ self.space.stroke_mm.T

    @cached_property
    def velocity_mm_s(self) -> Floats:
        return self.rows @ self.space.velocity_mm_s.T

    @cached_property
    def displacement_m(self) -> Floats:
        return self.rows @ self.space.displacement_m.T

    @cached_property
    def velocity_m_s(self) -> Floats:
        return self.rows @ self.space.velocity_m_s.T

    @cached_property
    def acceleration_m_s2(self) -> Floats:
        return self.rows @ self.space.acceleration_m_s2.T

    @cached_property
    def energy_j(self) -> Floats:
        """The structure's own, kinetic and elastic."""
        z = self.rows[:, : self.space.states]
        return np.asarray(np.einsum("ti,ti->t", z, z) / 2)

    def peaks(self, name: str) -> Floats:
        """Of each column of one of the `HISTORIES`."""
        return np.array([np.abs(column).max() for column in getattr(self, name).T])

    def rms(self, name: str) -> Floats:
        return np.sqrt([np.mean(column**2) for column in getattr(self, name).T])


class Plant:
    """It starts from rest, and keeps its state between calls. After the loading, all is still.

    With `shaking` false, the loading waits for `restart_motion`.
    """

    def __init__(
        self,
        structure: Structure,
        loading: Loading,
        step_s: float,
        factors: Floats | None = None,
        *,
        shaking: bool = True,
    ) -> None:
        if not 0 < step_s < math.inf:
            raise InputError(f"The step is {step_s:g} s. Give one above 0.")
        factors = structure.factors_or_ones(factors)
        self.step_s = step_s
        self.space = space = state_space(structure, factors)
        transition, early, late = first_order_hold(space.a, space.b, step_s)
        self._step_matrix = np.hstack([transition, early, late])
        self._senses = np.array([space.stroke_mm, space.velocity_mm_s])[..., : space.states].copy()
        self._now = np.zeros(space.states + space.b.shape[1])

        given = loading_rows(structure, loading)
        #: The whole steps that the loading lasts.
        self.steps = int((given.shape[1] - 1) / loading.rate_hz / step_s + 1e-6)
        if not self.steps:
            raise InputError(f"{loading.origin} is shorter than a step. Check its time scale.")
        if self.steps * len(self._now) > MOST_NUMBERS:
            raise InputError(
                f"{loading.origin} takes {self.steps:,} steps of {step_s:.3g} s, and this system "
                f"up to {MOST_NUMBERS // len(self._now):,}. Keep fewer seconds, or fewer modes."
            )
        places = np.arange(self.steps + 1) * (step_s * loading.rate_hz)
        self._inputs = np.column_stack([np.interp(places, np.arange(len(u)), u) for u in given])
        self._next = len(self._inputs)
        if shaking:
            self.restart_motion()

        self._dampers = [Simulator(damper.at(factors)) for damper in structure.dampers]
        addresses = [ctypes.cast(each.kernel, ctypes.c_void_p).value for each in self._dampers]  # type: ignore[arg-type]
        self._kernels = np.array(addresses, dtype=np.int64)
        self._parameters = _padded([each.parameters for each in self._dampers])
        self._states: Floats | None = None
        self._memory = np.zeros((len(self._dampers), MEMORY))
        by_early, by_late = (np.diag(self._senses[1] @ w[:, space.inputs :]) for w in (early, late))
        self._memory[:, INERTIA] = by_early / by_late
        self._last_drives = np.full(len(self._dampers), -1)
        for place, model in enumerate(each.model for each in self._dampers):
            if model.needs_drive and _LAST_DRIVE in model.equations.states:
                self._last_drives[place] = model.equations.states.index(_LAST_DRIVE)
                self._memory[place, FULL_DRIVE] = model.parameters["full_drive"]

    @property
    def now(self) -> History:
        """The present instant, as one row."""
        return History(self.space, self._now[None].copy(), self.step_s)

    @property
    def motion_ended(self) -> bool:
        return self._next >= len(self._inputs)

    def restart_motion(self) -> None:
        """Play the loading again from its start, on the structure as it now moves."""
        self._now[self.space.states : self.space.states + self.space.inputs] = self._inputs[0]
        self._next = 1

    def run(self, drive: ArrayLike) -> History:
        """A step for each row of `drive`: held through the step, for each damper or for all.

        The coils start settled at the very first drive.
        """
        given = np.asarray(drive, dtype=np.float64)
        drives = np.empty((len(given), len(self._dampers)))
        drives[:] = given[:, None] if given.ndim == 1 else given
        if self._states is None:
            self._states = self._start_dampers(drives[0])
        inputs = self._inputs[self._next : self._next + len(drives)]
        if len(inputs) < len(drives):
            inputs = np.vstack([inputs, np.zeros((len(drives) - len(inputs), inputs.shape[1]))])
        rows = np.empty((len(drives), len(self._now)))
        advance(
            self._step_matrix,
            self._senses,
            self._kernels,
            self._parameters,
            self._states,
            self._memory,
            self._last_drives,
            inputs,
            drives,
            self.step_s,
            self._now,
            rows,
        )
        self._next += len(drives)
        return History(self.space, rows, self.step_s)

    def run_steady(self, drive: ArrayLike) -> History:
        """From rest through the whole loading, at one drive for each damper. Row 0 is the start."""
        drives = np.broadcast_to(drive, (self.steps, len(self._dampers)))
        pieces = [self.now.rows]
        for first in range(0, self.steps, _STEPS_AT_ONCE):
            pieces.append(self.run(drives[first : first + _STEPS_AT_ONCE]).rows)
        return History(self.space, np.vstack(pieces), self.step_s)

    def _start_dampers(self, drives: Floats) -> Floats:
        first_force = len(self._now) - len(drives)
        for place, (damper, drive) in enumerate(zip(self._dampers, drives, strict=True)):
            self._now[first_force + place] = damper.step(0.0, 0.0, drive, dt_s=self.step_s)
        return _padded([each.state for each in self._dampers])


def _padded(rows: Sequence[Floats]) -> Floats:
    table = np.zeros((len(rows), max(map(len, rows), default=0)))
    for padded, row in zip(table, rows, strict=True):
        padded[: len(row)] = row
    return table
