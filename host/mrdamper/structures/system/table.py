"""What the tables of a structure's file share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, ClassVar, Self, TypeVar

import msgspec

from mrdamper.errors import InputError
from mrdamper.messages import Option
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

    @classmethod
    def with_file(cls, values: object, place: str, folder: Path) -> Self:
        """For a table with a `file`, which is named from the system file's `folder`."""
        table = cls.of(values, place)
        file = getattr(table, "file", None)
        if isinstance(file, list):
            return msgspec.structs.replace(table, file=[str(folder / each) for each in file])
        return msgspec.structs.replace(table, file=file and str(folder / file))

    @classmethod
    def spell(cls, advised: Option) -> str:
        """A reader's option as this table's key. Empty if it has none."""
        key = {"rate": "rate_hz"}.get(advised.name, advised.name)
        value = advised.value if key == "rate_hz" else f'"{advised.value}"'
        spelt = f"`{key} = {value}`" if advised.value else f"`{key}`"
        return f"{spelt} in the system file" if key in cls.__struct_fields__ else ""


def name_text(name: Name | None) -> str | None:
    return None if name is None else str(name)


def listed(value: _Value | list[_Value]) -> list[_Value]:
    """A lone value stands for a list of one."""
    return value if isinstance(value, list) else [value]


def look_up(known: Mapping[str, _Value], name: object, noun: str) -> _Value:
    if str(name) not in known:
        choices = ", ".join(list(known)[:12]) + (", ..." if len(known) > 12 else "")
        raise InputError(f"there is no {noun} {name!r}. Choose from: {choices}.")
    return known[str(name)]
