"""Flags that constrain a model's parameters."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

from mrdamper.cli.options.flags import flag
from mrdamper.errors import InputError

Value = TypeVar("Value")


@dataclass(frozen=True)
class ConstraintFlags:
    """What is known of the parameters beforehand, in the units that `fit` prints."""

    fix: Annotated[
        list[str] | None, flag("Hold a parameter at a value: n=2. May be repeated.", "NAME=VALUE")
    ] = None
    bound: Annotated[
        list[str] | None,
        flag(
            "Keep a parameter in a range: mass=0:5, or mass=0: for no top. May be repeated.",
            "NAME=LOW:HIGH",
        ),
    ] = None

    def fixed(self) -> dict[str, float]:
        return _by_name("--fix", self.fix, float, "n=2")

    def bounds(self) -> dict[str, tuple[float, float]]:
        return _by_name("--bound", self.bound, interval, "n=1:3")


def interval(text: str) -> tuple[float, float]:
    """LOW:HIGH, with an end that is left out open. Raises ValueError for anything else."""
    low, high = (end.strip() for end in text.split(":"))
    return float(low or -math.inf), float(high or math.inf)


def _by_name(
    flag: str, given: list[str] | None, parse: Callable[[str], Value], example: str
) -> dict[str, Value]:
    found = {}
    for text in given or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if name in found:
            raise InputError(f"{flag} names {name} twice. Keep one.")
        try:
            found[name] = parse(value)
        except ValueError:
            raise InputError(
                f"Cannot read {flag} {text}. Write it as {flag} {example}, with no unit."
            ) from None
    return found
