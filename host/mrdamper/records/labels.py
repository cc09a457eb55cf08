"""What records and methods are called in tables, legends and sentences."""

import math
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
from numpy.typing import ArrayLike

from mrdamper.records.record import Record
from mrdamper.tables import number_text

METHOD_TITLES = {"rls": "RLS", "lms": "LMS", "projection": "Projection", "bls": "batch LS"}
_SMALLEST_DRIVE = 0.005


def record_names(records: Sequence[Record]) -> list[str]:
    """File names without their folders, numbered where two are alike."""
    return distinct([PurePath(r.origin).name.encode(errors="replace").decode() for r in records])


def distinct(names: Sequence[str]) -> list[str]:
    return [f"{name} ({at})" if names.count(name) > 1 else name for at, name in enumerate(names, 1)]


def drive_text(drive: float, unit: str | None) -> str:
    """To a thousandth, but a measured 0.003 V reads as 0 V. Empty where there is no drive."""
    shown = round(drive, 3) if abs(drive) >= _SMALLEST_DRIVE else 0
    return "" if math.isnan(drive) else f"{shown:.3g} {unit}"


def range_text(values: ArrayLike, digits: int = 3) -> str:
    """As in "3 to 5", or one number where both ends read alike."""
    ends = float(np.min(values)), float(np.max(values))
    return " to ".join(dict.fromkeys(number_text(end, digits) for end in ends))


def joined(*parts: str | None) -> str:
    """Those that are not empty, with commas between."""
    return ", ".join(filter(None, parts))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
