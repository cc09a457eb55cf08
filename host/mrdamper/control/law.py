"""The force that a damper is asked for: a linear filter of its stroke and force, plus friction."""

import math
from dataclasses import dataclass, field

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.tables import Result

BOARD_RATE_HZ = 500.0
MOST_STATES = 8

TERMS = {"damping_n_s_mm": "N s/mm", "stiffness_n_mm": "N/mm", "friction_n": "N"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Law(Result):
    """The force that a damper is asked for, from its stroke x and its force F (docs/control.md).

    On each sample, s ← transition·s + inputs·[x, F]. The wanted force is then outputs·s + damping·ẋ
    + stiffness·x + friction·tanh(ẋ / friction_velocity). x is measured from the rest position, and
    force is positive where it resists extension.

    Args:
        rate_hz: The sample rate that the filter is designed for, in Hz.
        damping_n_s_mm: A dashpot, in N s/mm.
        stiffness_n_mm: A spring, in N/mm. It may be negative.
        friction_n: A friction force, in N.
        friction_velocity_mm_s: The speed over which the friction builds up, in mm/s.
        least_drive: The drive never falls below this, in V or A. A law with no force holds it.
        transition: The filter's square matrix, for up to 8 states s.
        inputs: A row for each state, with its weights for x in mm and F in N.
        outputs: The force for a unit of each state, in N.
        name: What the filter is, in words.

    Example:
        >>> law = mrdamper.Law(damping_n_s_mm=9, least_drive=0.2)
        >>> run = mrdamper.simulate_system("examples/three-storey.toml", law=law)
    """

    rate_hz: float = BOARD_RATE_HZ
    damping_n_s_mm: float = 0.0
    stiffness_n_mm: float = 0.0
    friction_n: float = 0.0
    friction_velocity_mm_s: float = 10.0
    least_drive: float = 0.0
    transition: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    inputs: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    outputs: Floats = field(default_factory=lambda: np.zeros(0))
    name: str = "a filter"

    def __post_init__(self) -> None:
        states = np.size(self.outputs)
        shapes = {"transition": (states, states), "inputs": (states, 2), "outputs": (states,)}
        for name, shape in shapes.items():
            matrix = np.array(getattr(self, name), dtype=np.float64)
            if matrix.shape != shape and (states or matrix.size):
                raise InputError(f"The law's {name} has the shape {matrix.shape}. Give {shape}.")
            object.__setattr__(self, name, matrix.reshape(shape))
        for name in (*TERMS, *shapes):
            if not np.isfinite(getattr(self, name)).all():
                raise InputError(f"The law's {name} is not finite. Give finite numbers.")
        for name in ("rate_hz", "friction_velocity_mm_s"):
            if not 0 < getattr(self, name) < math.inf:
                raise InputError(f"The law's {name} is {getattr(self, name):g}. Give one above 0.")
        if not 0 <= self.least_drive < math.inf:
            raise InputError(f"The law's least_drive is {self.least_drive:g}. Give one from 0 up.")
        if states > MOST_STATES:
            raise InputError(f"The law has {states} states. The board runs up to {MOST_STATES}.")
        if states and np.abs(np.linalg.eigvals(self.transition)).max() >= 1:
            raise InputError("The law's filter is unstable. Give it poles inside the unit circle.")

    @property
    def is_steady(self) -> bool:
        return not (len(self.outputs) or any(getattr(self, key) for key in TERMS))

    def describe(self, drive_unit: str = "") -> str:
        least = f"{self.least_drive:.4g} {drive_unit}".strip()
        if self.is_steady:
            return f"a steady drive of {least}"
        terms = [self.name] if len(self.outputs) else []
        for key, unit in TERMS.items():
            if value := getattr(self, key):
                terms.append(f"{key.partition('_')[0]} {value:.4g} {unit}")
        if self.least_drive:
            terms.append(f"least drive {least}")
        return ", ".join(terms)
