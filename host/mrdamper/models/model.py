"""What a damper model is: named parameters, named states, and a step of one sample.

A step is `step(p, s, x, v, u, dt) -> force`:

    p   the parameters by name (`p.damping`), read only
    s   the states by name (`s.w`), all zero before the first sample
    x   displacement from the reference position, mm
    v   velocity at the same instant, mm/s
    u   drive, V or A; zero where there is none
    dt  time since the last sample, s

It returns newtons, without the force offset. The same source is compiled by numba and translated
to other languages, so it keeps to a scalar subset of Python: floats, arithmetic, comparisons,
`and`, `or`, `not`, `if`, `for _ in range(CONSTANT)` with `break`, `abs`, two-argument `min` and
`max`, `math` functions, upper-case module constants, and positional calls to helpers of the same
kind, which return one float or nothing. It never divides by zero for any allowed parameters.
"""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from types import FunctionType
from typing import Protocol

from mrdamper.errors import InputError


class Parameters(Protocol):
    def __getattr__(self, name: str) -> float: ...


class State(Protocol):
    def __getattr__(self, name: str) -> float: ...
    def __setattr__(self, name: str, value: float) -> None: ...


Step = Callable[[Parameters, State, float, float, float, float], float]

#: A state of this name counts the work done on the damper, in J. It alone does not forget its past,
#: so an excerpt of a record starts it at the work measured before.
WORK_STATE = "work"


class Needs(Enum):
    """What records must show for a parameter to be fitted. Otherwise it keeps its default."""

    MOTION = auto()
    TWO_DRIVE_LEVELS = auto()
    THREE_DRIVE_LEVELS = auto()
    FOUR_DRIVE_LEVELS = auto()
    DRIVE_CHANGES = auto()
    MANY_FREQUENCIES = auto()
    WARM_UP = auto()
    NEVER_FITTED = auto()


@dataclass(frozen=True)
class Parameter:
    """One constant of a model. The unit "drive" stands for the record's V or A.

    `limits` are what the equations allow. `search` is where a fit looks, and `start` where its
    first guesses lie, both in multiples of the records' own scale for `unit`. A search range above
    zero is searched in logarithms. The force is proportional to a `linear` parameter's term.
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

    def unit_with(self, drive_unit: str | None) -> str:
        return self.unit.replace("drive", drive_unit or "1")

    def check(self, value: float) -> None:
        low, high = self.limits
        if not (math.isfinite(value) and low <= value <= high):
            raise InputError(
                f"{self.name} cannot be {value:g}. Give a finite value from {low:g} to {high:g}."
            )


@dataclass(frozen=True)
class Model:
    """A model's equations. A module of this package that defines `MODEL` is found by its name."""

    name: str
    summary: str
    parameters: tuple[Parameter, ...]
    states: tuple[str, ...]
    step: Step
    fittable: bool = True
    #: A model whose parameters mean the same here. A fit starts from that one's.
    extends: str | None = None

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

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

    def functions(self) -> list[FunctionType]:
        """The step and every helper that it reaches, each after those that it calls."""
        found: list[FunctionType] = []

        def visit(function: FunctionType) -> None:
            for name in function.__code__.co_names:
                callee = function.__globals__.get(name)
                if inspect.isfunction(callee) and callee not in found:
                    visit(callee)
            found.append(function)

        assert inspect.isfunction(self.step)
        visit(self.step)
        return found
