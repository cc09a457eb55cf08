"""What a damper model is: named parameters, named states, and a step of one sample.

A step is `step(p, s, x, v, u, dt) -> force`:

    p   the parameters by name (`p.damping`), read only
    s   the states by name (`s.w`), all zero before the first sample
    x   displacement from the reference position, mm
    v   velocity at the same instant, mm/s
    u   drive, V or A; zero where there is none
    dt  time since the last sample, s

It returns newtons, without the force offset. The same source is compiled by numba and translated
to other languages, so it keeps to a scalar subset of Python: floats, `+ - * /`, `if` on
comparisons with `and`, `or` and `not`, `for _ in range(CONSTANT)` with `break`, `abs`, two-argument
`min` and `max`, `math` functions, upper-case module constants, and positional calls to helpers of
the same kind, which return one float or nothing. It never divides by zero for any allowed
parameters.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Protocol

import numpy as np

from mrdamper.arrays import Indices
from mrdamper.errors import InputError
from mrdamper.toolchain.subset import Source, reached


class Parameters(Protocol):
    def __getattr__(self, name: str) -> float: ...


class State(Protocol):
    def __getattr__(self, name: str) -> float: ...
    def __setattr__(self, name: str, value: float) -> None: ...


Step = Callable[[Parameters, State, float, float, float, float], float]

#: A state of this name counts the work done on the damper, in J. It alone does not forget its past,
#: so an excerpt of a record starts it at the work measured before.
WORK_STATE = "work"
#: To multiply every parameter in these units by a factor is to multiply the force by it.
FORCE_UNITS = ("N", "N/mm", "N s/mm", "kg", "J")
TEMPERATURES_C = (-273.15, 1000.0)


class Needs(Enum):
    """What records must show for a parameter to be fitted. Otherwise it keeps its default."""

    MOTION = auto()
    TWO_DRIVE_LEVELS = auto()
    THREE_DRIVE_LEVELS = auto()
    FOUR_DRIVE_LEVELS = auto()
    DRIVE_CHANGES = auto()
    TWO_TEMPERATURES = auto()
    NEVER_FITTED = auto()


@dataclass(frozen=True)
class Parameter:
    """One constant of a model. The unit "drive" stands for the record's V or A.

    `limits` are what the equations allow. `search` is where a fit looks, and `start` where its
    first guesses lie, both in multiples of the records' own scale for `unit`. A search range above
    zero is searched in logarithms. The force is proportional to a `linear` parameter's term.
    The parameters of one `effect` are fitted only if the records support it, and their defaults
    leave it out. One that is `of_rig` is no part of the damper, and 0 takes it away.
    """

    name: str
    unit: str
    meaning: str
    limits: tuple[float, float] = (-math.inf, math.inf)
    search: tuple[float, float] = (0.0, 0.0)
    start: tuple[float, float] = (0.0, 0.0)
    default: float | None = None
    needs: Needs = Needs.MOTION
    linear: bool = False
    effect: str = ""
    of_rig: bool = False

    def unit_with(self, drive_unit: str | None) -> str:
        return self.unit.replace("drive", drive_unit or "1")

    def check(self, value: float) -> None:
        low, high = self.limits
        if not (math.isfinite(value) and low <= value <= high):
            raise InputError(
                f"{self.name} cannot be {value:g}. Give a finite value from {low:g} to {high:g}."
            )


REBOUND_RATIO = Parameter(
    "rebound_ratio",
    "1",
    "the yield and viscous forces in extension over those in compression",
    limits=(1e-3, 1e3),
    search=(0.1, 10.0),
    start=(0.9, 1.2),
    default=1.0,
    effect="asymmetry",
)

#: A step is given these, and their gains, times exp(slope·(temperature − reference_temperature)).
THERMAL_COEFFICIENTS = ("yield_force", "damping")
THERMAL_PARAMETERS = (
    *(
        Parameter(
            f"{name}_slope",
            "1/K",
            f"the share by which {name} and its gain grow for each kelvin",
            limits=(-1.0, 1.0),
            search=(-2.0, 2.0),
            start=(-0.05, 0.0),
            default=0.0,
            needs=Needs.TWO_TEMPERATURES,
            effect="temperature",
        )
        for name in THERMAL_COEFFICIENTS
    ),
    Parameter(
        "reference_temperature",
        "C",
        "the temperature at which the coefficients have their stated values",
        limits=TEMPERATURES_C,
        default=20.0,
        needs=Needs.NEVER_FITTED,
    ),
)


@dataclass(frozen=True, eq=False)
class Model:
    """A model's equations. A module of this package that defines `MODEL` is found by its name.

    It gains `REBOUND_RATIO` if its step reads that, and `THERMAL_PARAMETERS` if it has the
    coefficients that they act on.
    """

    name: str
    summary: str
    parameters: tuple[Parameter, ...]
    states: tuple[str, ...]
    step: Step
    fittable: bool = True
    #: A model whose parameters mean the same here. A fit starts from that one's.
    extends: str | None = None
    #: A jump in the force shows a search no way to the rig's delay. This smooth model finds it.
    limit_of: str | None = None

    @property
    def starts_from(self) -> str | None:
        return self.extends or self.limit_of

    def __post_init__(self) -> None:
        own = [parameter.name for parameter in self.parameters]
        shared: list[Parameter] = []
        if any(REBOUND_RATIO.name in function.__code__.co_names for function in self.functions()):
            shared.append(REBOUND_RATIO)
        if set(THERMAL_COEFFICIENTS) <= set(own):
            shared += THERMAL_PARAMETERS
        added = (parameter for parameter in shared if parameter.name not in own)
        object.__setattr__(self, "parameters", (*self.parameters, *added))

    @cached_property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    @cached_property
    def slope_names(self) -> dict[str, str]:
        """Each parameter that changes with temperature, and the one that says how fast."""
        return {
            name: f"{base}_slope"
            for base in THERMAL_COEFFICIENTS
            for name in (base, f"{base}_gain")
            if {name, f"{base}_slope", "reference_temperature"} <= set(self.parameter_names)
        }

    @cached_property
    def thermal_columns(self) -> Indices:
        """The same among `parameter_names`: each one's place, its slope's and the reference's."""
        names = [(*pair, "reference_temperature") for pair in self.slope_names.items()]
        columns = [[self.parameter_names.index(name) for name in row] for row in names]
        return np.array(columns, dtype=np.int64).reshape(-1, 3)

    def complete(self, given: Mapping[str, float]) -> dict[str, float]:
        """Every parameter's value in the model's order, checked, with defaults for the rest."""
        for name in given.keys() - set(self.parameter_names):
            raise InputError(
                f"The {self.name} model has no parameter {name!r}. "
                f"It has: {', '.join(self.parameter_names)}."
            )
        values = {}
        for parameter in self.parameters:
            value = given.get(parameter.name, parameter.default)
            if value is None:
                raise InputError(f"The {self.name} model needs a value for {parameter.name}.")
            parameter.check(value)
            values[parameter.name] = float(value)
        return values

    def functions(self) -> list[Source]:
        """The step and every helper that it reaches, each after those that it calls."""
        return reached(self.step)
