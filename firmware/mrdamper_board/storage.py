"""The calibration, kept so that a power cut leaves either the old one or the new one.

Two files alternate, each with a CRC and a count of the saves so far. A save overwrites only the
older. Renaming a scratch file would do on littlefs, but not on the FAT that pyboards have.
The text belongs to the host, and carries its own version.
"""

from __future__ import annotations

from array import array

from mrdamper_core.crc import TABLE_WORDS, checksum, fill_table

FILE_NAMES = ("mrdamper-a.cal", "mrdamper-b.cal")


def encode(generation: int, text: bytes) -> bytes:
    """A file's contents: three parts with a newline between them, the first a CRC of the rest."""
    body = str(generation).encode() + b"\n" + text
    table = array("i", bytearray(4 * TABLE_WORDS))
    fill_table(table)
    crc = checksum(table, bytearray(body), len(body))
    return f"{crc >> 16 & 0xFFFF:04x}{crc & 0xFFFF:04x}\n".encode() + body


class Storage:
    def __init__(self, folder: str) -> None:
        self._paths = [folder + name for name in FILE_NAMES]

    def load(self) -> bytes:
        """The newest text that is whole, or nothing."""
        return self._newest()[1]

    def save(self, text: bytes) -> None:
        """Raises OSError unless the text reads back."""
        generation = self._newest()[0] + 1
        with open(self._paths[generation % 2], "wb") as file:
            file.write(encode(generation, text))
        if self._newest() != (generation, text):
            raise OSError("the file did not read back")

    def _newest(self) -> tuple[int, bytes]:
        return max(_read(path) for path in self._paths)


def _read(path: str) -> tuple[int, bytes]:
    try:
        with open(path, "rb") as file:
            contents = file.read()
        _, generation, text = contents.split(b"\n", 2)
        if contents == encode(int(generation), text):
            return int(generation), text
    except (OSError, ValueError):
        pass
    return -1, b""
