"""Text for the user that holds its options as data, so that each front end spells them its way.

Write f"Name its column with {option('force')}." and hand that to a `Message`, an error or a
warning. The command line then shows a flag, a campaign its key, and the page a field's label.
"""

import re
from collections.abc import Callable
from typing import NamedTuple, Self

# Unicode keeps these two for a program's own use, so no file name or heading has them.
_AROUND, _BEFORE_VALUE = "\ufdd0", "\ufdd1"


class Option(NamedTuple):
    """An option, such as `drive_level`, and perhaps a value for it. It prints as a flag."""

    name: str
    value: str = ""

    def __str__(self) -> str:
        is_bare = re.fullmatch(r"(\w[\w:./+=-]*)?", self.value)
        value = self.value if is_bare else f'"{self.value}"'
        return f"--{self.name.replace('_', '-')} {value}".rstrip()


def option(name: str, value: object = "") -> str:
    """Stands for an `Option` in text that is on its way to a `Message`."""
    return f"{_AROUND}{name}{_BEFORE_VALUE}{value}{_AROUND}"


def option_for(keyword: str) -> str:
    """An option is named as the library's keyword is, without the unit that ends that."""
    return re.sub(r"_(hz|s|kg|n_mm|mm|n)$", "", keyword)


class Message(str):
    """Its texts, joined. To quote a message or an error with its options, give it as one text."""

    parts: tuple[str | Option, ...]

    def __new__(cls, *texts: str | BaseException) -> Self:
        parts = tuple(part for text in texts for part in _parts(text))
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message

    @property
    def options(self) -> tuple[Option, ...]:
        return tuple(part for part in self.parts if isinstance(part, Option))

    def spelt(self, spell: Callable[[Option], str]) -> str:
        return "".join(spell(part) if isinstance(part, Option) else part for part in self.parts)


def _parts(text: str | BaseException) -> tuple[str | Option, ...]:
    if isinstance(text, BaseException):
        text = getattr(text, "message", str(text))
    if isinstance(text, Message):
        return text.parts
    return tuple(
        Option(*piece.split(_BEFORE_VALUE, 1)) if _BEFORE_VALUE in piece else piece
        for piece in text.split(_AROUND)
    )
