"""Checked reading of a TOML table, so that a slip names its key instead of changing the model."""

import difflib
from collections.abc import Mapping
from typing import Any

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError


class Table:
    def __init__(self, values: Any, place: str, keys: tuple[str, ...] | None = None) -> None:
        """With `keys`, no others are allowed."""
        if not isinstance(values, dict):
            raise InputError(f"{place} must be a table, such as [{place}].")
        self.values: Mapping[str, Any] = values
        self._place = place
        for key in values:
            if keys is not None and key not in keys:
                near = difflib.get_close_matches(key, keys, 1)
                remedy = f"Did you mean {near[0]}?" if near else f"Use: {', '.join(keys)}."
                raise InputError(f"{self.name(key)} is not a known key. {remedy}")

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def __getitem__(self, key: str) -> Any:
        if key not in self.values:
            raise InputError(f"{self.name(key)} is missing. Add it.")
        return self.values[key]

    def name(self, key: str) -> str:
        return f"{self._place}.{key}" if self._place else key

    def table(self, key: str, keys: tuple[str, ...] | None = None) -> "Table":
        return Table(self[key], self.name(key), keys)

    def entries(self, key: str) -> list[Any]:
        """A list, of which a lone value is the only entry."""
        return self[key] if isinstance(self[key], list) else [self[key]]

    def numbers(self, key: str, count: int | None = None) -> Floats:
        entries = self.entries(key)
        if not entries or not all(type(x) in (int, float) and np.isfinite(x) for x in entries):
            raise InputError(f"{self.name(key)} is {self[key]!r}. Give finite numbers, unquoted.")
        if count is not None and len(entries) != count:
            raise InputError(f"{self.name(key)} has {len(entries)} numbers. Give {count}.")
        return np.array(entries, dtype=np.float64)

    def amounts(self, key: str, count: int | None = None) -> Floats:
        """Numbers that cannot be negative."""
        numbers = self.numbers(key, count)
        if (numbers < 0).any():
            raise InputError(f"{self.name(key)} is {self[key]!r}. It cannot be negative.")
        return numbers

    def amount(self, key: str) -> float:
        return float(self.amounts(key, 1)[0])


def look_up(known: Mapping[str, Any], name: Any, noun: str) -> Any:
    if str(name) not in known:
        listed = ", ".join(list(known)[:12]) + (", ..." if len(known) > 12 else "")
        raise InputError(f"there is no {noun} {name!r}. Choose from: {listed}.")
    return known[str(name)]
