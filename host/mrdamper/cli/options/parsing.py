"""What a command line means, whichever shell it was typed in."""

import glob
import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mrdamper.cli.console.command_list import CommandHelp
from mrdamper.errors import InputError

if TYPE_CHECKING:
    from mrdamper.records.record import DriveUnit


class StrictCommand(CommandHelp):
    """Refuses an option that takes one value and is given twice. Click would take the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(args=list(args))
        for parameter, times in Counter(given).items():
            if times > 1 and not (parameter.multiple or getattr(parameter, "is_flag", True)):
                raise InputError(f"{parameter.opts[0]} takes one value. Give it once.")
        return super().parse_args(ctx, args)


def expanded(value: Any) -> Any:
    """A file to read, or a list of them, with wildcards expanded. Windows' shells leave them."""
    if isinstance(value, list):
        return [found for each in value for found in _matches(each)]
    first, *others = _matches(value)
    if others:
        raise InputError(f"{value} matches {1 + len(others)} files, where one is needed. Name it.")
    return first


def _matches(value: Any) -> list[Any]:
    """A name that exists is no pattern, and one that matches nothing is left to its reader."""
    if not isinstance(value, Path) or os.path.lexists(value):
        return [value]
    # Brackets are common in names, and mean nothing to Windows.
    pattern = os.path.expanduser(value).replace("[", "[[]")  # noqa: PTH111
    return sorted(map(Path, glob.glob(pattern))) or [value]  # noqa: PTH207


def parse_levels(text: str) -> "tuple[tuple[float, ...], DriveUnit | None]":
    from mrdamper.records.units import parse_drive_levels

    try:
        if text.strip()[-1:].isalpha():
            return parse_drive_levels(text)
        return tuple(map(float, text.split(","))), None
    except ValueError:
        raise InputError(f"--levels {text} is not understood. Write it like 0,2,4V.") from None
