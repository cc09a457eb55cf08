"""Which of a structure's sensors, or forces, each column of a file belongs to."""

import re
from collections.abc import Sequence


def match_columns(columns: Sequence[str], names: Sequence[str]) -> list[str] | None:
    """One of `names` for each column: by name where every column has one, and otherwise in order.

    None where the order cannot serve: the counts differ, or a named column is out of its place.
    """
    known = {_bare(name): name for name in names}
    named = [known.get(_bare(column), "") for column in columns]
    if all(named) and len(set(named)) == len(named) and len(known) == len(names):
        return named
    in_place = all(name in ("", own) for name, own in zip(named, names, strict=False))
    return list(names) if in_place and len(columns) == len(names) else None


def _bare(name: str) -> str:
    """Without case, spacing or a unit in brackets."""
    return re.sub(r"[(\[].*[)\]]\s*$|[\s_]", "", name).casefold()
