"""A run's keys in a campaign file. Those for reading follow the reader's own options."""

import datetime
import difflib
from collections.abc import Collection, Mapping
from typing import Any, Literal, get_args, get_type_hints

from mrdamper.errors import InputError
from mrdamper.io.options import ReadOptions
from mrdamper.messages import Message, Option, option_for
from mrdamper.schema import checked

Role = Literal["fit", "validate"]

_OPTION_TYPES = get_type_hints(ReadOptions)
KEYWORDS = {option_for(keyword): keyword for keyword in _OPTION_TYPES}
_TYPES: dict[str, Any] = {
    "file": str,
    "role": Role,
    "day": str,
    "damper": str,
    **{key: _OPTION_TYPES[keyword] for key, keyword in KEYWORDS.items()},
}


def checked_keys(table: object, where: str) -> dict[str, Any]:
    """A run's table, or that of the defaults, with every value of its key's type."""
    given = checked(table, dict[str, Any], where, 'Write its keys one a line, as file = "a.csv".')
    keys = {key.replace("-", "_"): value for key, value in given.items()}
    if len(keys) < len(given):
        raise InputError(f"{where} has one key twice, with - and with _. Keep one.")
    refuse_unknown(keys, _TYPES, where)
    return {key: _checked_value(key, value, where) for key, value in keys.items()}


def refuse_unknown(table: Mapping[str, Any], known: Collection[str], where: str) -> None:
    for key in table:
        if key not in known:
            near = difflib.get_close_matches(key.lower(), known, n=1)
            hint = f"Did you mean `{near[0]}`? " if near else ""
            raise InputError(f"{where}: there is no key `{key}`. {hint}Use: {', '.join(known)}.")


def _checked_value(key: str, value: object, where: str) -> Any:
    kind, remedy = _TYPES[key], "Give a number, with no quotes and no unit."
    if str in (kind, *get_args(kind)):
        kind, remedy = str, "Give text, in quotes."
        # A column's number, a date and a list of levels are text that people write unquoted.
        if key.endswith("_level") and isinstance(value, list):
            value = ",".join(map(str, value))
        elif type(value) in (int, float, datetime.date):
            value = str(value)
    elif kind is Role:
        remedy = 'Give "fit" or "validate".'
    return checked(value, kind, f"{where}, key `{key}`", remedy)


def with_keys(message: str | InputError) -> str:
    """The reader's advice, with each option as it would be written in a campaign."""
    return Message(message).spelt(_as_key)


def _as_key(advised: Option) -> str:
    if advised.name not in KEYWORDS:
        return str(advised)
    kind = _TYPES[advised.name]
    value = f'"{advised.value}"' if str in (kind, *get_args(kind)) else advised.value
    return f"`{advised.name} = {value}`" if advised.value else f"`{advised.name}`"
