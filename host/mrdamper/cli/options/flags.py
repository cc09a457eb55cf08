"""How a flag is declared, and single flags that mean the same in every command that has them."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from mrdamper.errors import InputError
from mrdamper.file_kinds import FIGURE
from mrdamper.files import Kind


class Range(NamedTuple):
    """Of a numeric flag. The library narrows some, once it knows the record or the board."""

    low: float
    high: float
    unit: str = ""

    def check(self, flag: typer.CallbackParam, value: Any) -> Any:
        for number in value if isinstance(value, list) else [value]:
            if number is not None and not self.low <= number <= self.high:
                both = f"from {self.low:,.10g} to {self.high:,.10g}"
                bound = f"at least {self.low:g}" if math.isinf(self.high) else both
                allowed = f"{bound} {self.unit}".strip()
                raise InputError(f"{flag.opts[0]} must be {allowed}, not {number}.")
        return value


RATE = Range(0.001, 1e9, "Hz")
FORCE = Range(0, 1e9, "N")


def flag(
    help: str,
    metavar: str | None = None,
    within: Range | None = None,
    *,
    name: str | None = None,
    panel: str | None = None,
    **more: Any,
) -> Any:
    """Unless it is given a `name`, it takes its parameter's: `rate_hz` is --rate."""
    return typer.Option(
        *filter(None, [name]),
        help=help,
        metavar=metavar,
        callback=within.check if within else None,
        rich_help_panel=panel,
        **more,
    )


@dataclass(frozen=True)
class Writes:
    """Marks a flag that names an output. With no `kind`, its writer checks what is there."""

    kind: Kind | None


Json = Annotated[bool, flag("Print one JSON object and nothing else.", name="--json")]
Overwrite = Annotated[bool, flag("Replace an output file that exists, whatever it holds.")]
Holdout = Annotated[
    float,
    flag(
        "Keep back this last share of each record, from 0 to 1, and score on it.", "H", Range(0, 1)
    ),
]
CommonZeros = Annotated[bool, flag("Bring every file to the first one's sensor zeros.")]
AllowUntrusted = Annotated[bool, flag("Use a model even if it is not trusted.")]
ForceLimit = Annotated[float | None, flag("Turn the coil off beyond this force.", "N", FORCE)]
Seed = Annotated[int, flag("The same seed gives the same result.", "N", Range(0, 2**128))]
Plot = Annotated[
    Path | None, flag("Save a figure as .png, .svg or .pdf.", "FIGURE"), Writes(FIGURE)
]
Port = Annotated[
    str | None, flag("The board's serial port, or socket://HOST:PORT. Found if left out.", "PORT")
]
NoLoadCell = Annotated[
    bool, flag("The board has no load cell, and uses the model's force.", name="--no-load-cell")
]
