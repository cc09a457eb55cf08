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
    """In mm, s and N. Force is positive where it resists extension. On each sample of the stroke x,
    from its rest position, and of the force F:

        s ← transition·s + inputs·[x, F]
        wanted = outputs·s + damping·ẋ + stiffness·x + friction·tanh(ẋ / friction_velocity)

    That is the force wanted at the instant of the readings. `name` says what the filter is.
    The drive never falls below `least_drive`, in V or A. A law with no force holds that drive.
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

    def describe(self) -> str:
        if self.is_steady:
            return f"a steady drive of {self.least_drive:.4g}"
        terms = [self.name] if len(self.outputs) else []
        for key, unit in TERMS.items():
            if value := getattr(self, key):
                terms.append(f"{key.partition('_')[0]} {value:.4g} {unit}")
        if self.least_drive:
            terms.append(f"least drive {self.least_drive:.4g}")
        return ", ".join(terms)
