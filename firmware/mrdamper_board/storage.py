"""A text, kept so that a power cut leaves either the old one or the new one.

Two files alternate, each with a CRC and a count of the saves so far. A save overwrites only the
older. Renaming a scratch file would do on littlefs, but not on the FAT that pyboards have.
The text belongs to the host, and carries its own version.
"""

from __future__ import annotations

import os
from typing import Any

from mrdamper_core.crc import TABLE_WORDS, checksum, fill_table
from mrdamper_core.words import zeros

CALIBRATION_FILES = ("mrdamper-a.cal", "mrdamper-b.cal")
CONTROLLER_FILES = ("mrdamper-a.ctl", "mrdamper-b.ctl")


def crc_of(text: Any) -> bytes:
    """Of bytes, or a view of them. In hex."""
    table = zeros(TABLE_WORDS)
    fill_table(table)
    crc = checksum(table, text, len(text))
    return f"{crc >> 16 & 0xFFFF:04x}{crc & 0xFFFF:04x}".encode()


def encode(generation: int, *texts: bytes) -> tuple[bytes, bytes]:
    """A file's first line, which is a CRC of the rest; and that rest, with the texts as lines."""
    body = b"\n".join((str(generation).encode(),) + texts)  # noqa: RUF005
    return crc_of(body) + b"\n", body


class Storage:
    """A text may be a tenth of the free heap, so few copies of it are ever alive."""

    def __init__(self, folder: str, names: tuple[str, str]) -> None:
        self._paths = [folder + name for name in names]

    def load(self) -> bytes:
        """The newest text that is whole, or nothing."""
        generation, path = self._newest()
        return b"" if generation < 0 else _contents(path).split(b"\n", 2)[2]

    def is_damaged(self) -> bool:
        """Whether something was stored, and none of it is whole."""
        return self._newest()[0] < 0 and any(_contents(path) for path in self._paths)

    def save(self, *lines: bytes) -> None:
        """Raises OSError unless they read back."""
        generation, newest = self._newest()
        path = self._other_than(newest)
        with open(path, "wb") as file:
            for part in encode(generation + 1, *lines):
                file.write(part)
        if _generation(path) != generation + 1:
            raise OSError("the file did not read back")

    def erase_older(self) -> None:
        """So that damage to the newer can never bring it back."""
        older = self._other_than(self._newest()[1])
        if _contents(older):
            os.remove(older)

    def _newest(self) -> tuple[int, str]:
        return max((_generation(path), path) for path in self._paths)

    def _other_than(self, path: str) -> str:
        return self._paths[path == self._paths[0]]


def _contents(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            contents: bytes = file.read(os.stat(path)[6])
            return contents
    except OSError:
        return b""


def _generation(path: str) -> int:
    """-1 unless the file is whole."""
    contents = _contents(path)
    try:
        crc, generation, _ = contents[:32].split(b"\n", 2)
        return int(generation) if crc == crc_of(memoryview(contents)[len(crc) + 1 :]) else -1
    except ValueError:
        return -1
