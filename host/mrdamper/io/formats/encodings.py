"""Tells text from binary, and finds its encoding."""

import codecs
import re

from mrdamper.io.names import ROLES

# Windows' code pages for western Europe, China, Japan, Korea and Cyrillic.
_CODE_PAGES = ("cp1252", "gb18030", "cp932", "cp949", "cp1251")


def text_encoding(start: bytes) -> str | None:
    """The encoding of a file that begins with `start`, or None if it is not text."""
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    start = start.rstrip(b"\0")
    for encoding, high, low in (("utf-16-le", 1, 0), ("utf-16-be", 0, 1)):
        if start[high::2].count(0) > 0.4 * len(start) and 0 not in start[low::2]:
            return encoding
    if len(re.findall(rb"[\0-\x08\x0e-\x19]", start)) > len(start) / 100:
        return None
    try:
        codecs.getincrementaldecoder("utf-8")().decode(start)
    except UnicodeDecodeError:
        return max(_CODE_PAGES, key=lambda page: _quantities_named(start, page))
    return "utf-8-sig"


def _quantities_named(start: bytes, encoding: str) -> int:
    """A header is too short for statistics, but only its own code page makes it name things."""
    text = start[:8192].decode(encoding, errors="replace")
    return sum(role.is_spelled_in(text) for role in ROLES)
