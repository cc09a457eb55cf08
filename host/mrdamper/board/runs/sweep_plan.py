"""What a sweep does to the coil, stage by stage, and reading that from a TOML file."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import msgspec

from mrdamper.board.stream.calibration import CoilCalibration
from mrdamper.errors import InputError
from mrdamper.schema import check_version, checked, read_toml

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Ramp:
    """A stage of a `Plan`, in which the drive changes evenly.

    Args:
        start: The first drive, in the coil's V or A.
        end: The last drive, in the coil's V or A.
        seconds: How long it takes, in s.

    Example:
        >>> plan = mrdamper.Plan((mrdamper.Ramp(0, 2, seconds=10),))
    """

    start: float
    end: float
    seconds: float = 20.0


@dataclass(frozen=True)
class Steps:
    """A stage of a `Plan`, in which the drive steps up and down. It shows the response time.

    Args:
        low: The drive at which it begins and ends, in the coil's V or A.
        high: The drive to which it steps, in the coil's V or A.
        hold_s: How long each is held, in s.
        count: How many rises there are, and as many falls.

    Example:
        >>> plan = mrdamper.Plan((mrdamper.Steps(0, 2, hold_s=0.5, count=4),))
    """

    low: float
    high: float
    hold_s: float = 1.0
    count: int = 5


@dataclass(frozen=True)
class RandomDrive:
    """A stage of a `Plan`, in which the drive jumps between levels that are drawn evenly.

    Args:
        low: The lowest drive, in the coil's V or A.
        high: The highest drive, in the coil's V or A.
        seconds: How long the stage lasts, in s.
        hold_s: About how long each level is held, in s.
        seed: The same seed gives the same levels.

    Example:
        >>> plan = mrdamper.Plan((mrdamper.RandomDrive(0, 2, seconds=10),))
    """

    low: float
    high: float
    seconds: float = 20.0
    hold_s: float = 0.25
    seed: int = 0


@dataclass(frozen=True)
class Levels:
    """A stage of a `Plan`, in which each of several drives is held. It gives a data sheet's loops.

    Args:
        levels: The drives, in the coil's V or A.
        settle_s: How long each settles before it counts, in s.
        cycles: For how many whole cycles of the motion each is then held.
        hold_s: Hold each for this time instead, in s. That suits a random motion.

    Example:
        >>> plan = mrdamper.Plan((mrdamper.Levels((0, 1, 2), cycles=5),))
    """

    levels: tuple[float, ...]
    settle_s: float = 1.0
    cycles: int = 10
    hold_s: float | None = None


Stage = Ramp | Steps | RandomDrive | Levels
KINDS: dict[str, type[Stage]] = {
    "ramp": Ramp,
    "steps": Steps,
    "random": RandomDrive,
    "levels": Levels,
}

_LEVEL_KEYS = ("start", "end", "low", "high", "levels")
_WHOLE_KEYS = ("count", "cycles", "seed")
_MAY_BE_ZERO = (*_LEVEL_KEYS, "settle_s", "seed")


@dataclass(frozen=True)
class Plan:
    """What a `sweep` does to the coil, one stage after another.

    Args:
        stages: Each is a `Ramp`, `Steps`, `RandomDrive` or `Levels`, in the coil's V or A.
        unit: "V" or "A". The plan is then refused on a coil that is calibrated in the other.
        force_limit_n: The coil goes off beyond this force, in N.

    Example:
        >>> stages = mrdamper.Levels((0, 1, 2)), mrdamper.Steps(0, 2)
        >>> plan = mrdamper.Plan(stages, unit="V", force_limit_n=2000)
    """

    stages: tuple[Stage, ...]
    unit: str | None = None
    force_limit_n: float | None = None

    def __post_init__(self) -> None:
        if self.force_limit_n is not None:
            _check_number("force_limit_n", self.force_limit_n)
        for key, number in self._numbers():
            _check_number(key, number)

    def _numbers(self) -> Iterator[tuple[str, Any]]:
        for stage in self.stages:
            for key, value in vars(stage).items():
                if value is not None:
                    yield from ((key, number) for number in (value if key == "levels" else [value]))

    def check_against(self, coil: CoilCalibration) -> None:
        if self.unit not in (None, coil.unit):
            raise InputError(
                f"The sweep is in {self.unit}, and the coil is calibrated in {coil.unit}. "
                f"Give the levels in {coil.unit}."
            )
        highest = max(number for key, number in self._numbers() if key in _LEVEL_KEYS)
        if highest > coil.maximum:
            raise InputError(
                f"The sweep reaches {highest:g} {coil.unit}, above the coil's maximum of "
                f"{coil.maximum:g}. Lower it, or raise that with `mrdamper calibrate --coil-max`."
            )


def make_stage(kind: object, given: Mapping[str, Any], maximum: float) -> Stage:
    """A stage from a plan's table. Levels that are left out span 0 to `maximum`."""
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"A stage's kind is one of {', '.join(KINDS)}, not {kind!r}.")
    keys = [field.name for field in fields(KINDS[kind])]
    if unknown := [key for key in given if key not in keys]:
        raise InputError(f"A {kind} stage has no {unknown[0]}. It takes {', '.join(keys)}.")
    if "cycles" in given and "hold_s" in given:
        raise InputError("Levels are held for whole cycles or for a time. Give only one of them.")
    usual = {"start": 0.0, "end": maximum, "low": 0.0, "high": maximum}
    values: dict[str, Any] = {key: usual[key] for key in keys if key in usual} | dict(given)
    if kind == "levels":
        levels = given.get("levels", [maximum * (fifths / 5) for fifths in range(6)])
        if not (isinstance(levels, list | tuple) and levels):
            raise InputError(f"levels must be a list, such as [0, 2, 4], not {levels!r}.")
        values["levels"] = tuple(levels)
    return KINDS[kind](**values)


class _PlanFile(msgspec.Struct, forbid_unknown_fields=True):
    stage: Annotated[list[dict[str, Any]], msgspec.Meta(min_length=1)]
    version: int = FORMAT_VERSION
    unit: str | None = None
    force_limit_n: float | None = None


def read_plan(path: Path, maximum: float) -> Plan:
    if not path.exists():
        raise InputError(
            f"Cannot read the plan {path}. Give a TOML file, or one of {', '.join(KINDS)}."
        )
    document = read_toml(path)
    check_version(document, FORMAT_VERSION, str(path), default=FORMAT_VERSION)
    remedy = 'A plan has unit, force_limit_n, and stages that begin [[stage]] and kind = "levels".'
    plan = checked(document, _PlanFile, str(path), remedy)
    try:
        stages = tuple(make_stage(each.pop("kind", None), each, maximum) for each in plan.stage)
        return Plan(stages, plan.unit, plan.force_limit_n)
    except InputError as error:
        raise InputError(f"{path}: ", error) from error


def _check_number(key: str, value: Any) -> None:
    whole, may_be_zero = key in _WHOLE_KEYS, key in _MAY_BE_ZERO
    is_number = isinstance(value, int if whole else int | float) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and (value > 0 or (may_be_zero and value == 0))):
        what = f"a {'whole ' * whole}number {'of 0 or more' if may_be_zero else 'above 0'}"
        raise InputError(f"{key} must be {what}, not {value!r}.")
