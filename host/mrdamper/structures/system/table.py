"""What the tables of a structure's file share."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Self, TypeVar

import msgspec

from mrdamper.errors import InputError
from mrdamper.schema import checked

# The bounds keep out TOML's inf and nan.
Number = Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e30)]
Positive = Annotated[float, msgspec.Meta(ge=1e-30, le=1e30)]
Name = int | str

_Value = TypeVar("_Value")


class TomlTable(msgspec.Struct, forbid_unknown_fields=True):
    remedy: ClassVar[str]

    @classmethod
    def of(cls, values: object, place: str) -> Self:
        return checked(values, cls, place, cls.remedy)


def listed(value: _Value | list[_Value]) -> list[_Value]:
    """A lone value stands for a list of one."""
    return value if isinstance(value, list) else [value]


def look_up(known: Mapping[str, _Value], name: object, noun: str) -> _Value:
    if str(name) not in known:
        choices = ", ".join(list(known)[:12]) + (", ..." if len(known) > 12 else "")
        raise InputError(f"there is no {noun} {name!r}. Choose from: {choices}.")
    return known[str(name)]
