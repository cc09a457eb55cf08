"""CRC-32 as zlib computes it, in signed words. MicroPython's own allocates its result."""

from __future__ import annotations

from mrdamper_core.native import Bytes, Words, inline, kernel

TABLE_WORDS = 256
CRC_START = -1
POLYNOMIAL = -0x12477CE0  # 0xEDB88320


@kernel
def fill_table(table: Words) -> None:
    """Write the look-up table into the first `TABLE_WORDS` words."""
    for byte in range(TABLE_WORDS):
        crc = byte
        for _ in range(8):
            crc = (((crc >> 1) & 0xFFFF) | (((crc >> 17) & 0x7FFF) << 16)) ^ (
                (crc & 1) * POLYNOMIAL
            )
        table[byte] = crc


@inline
def shift_byte(table: Words, crc: int) -> int:
    """Advance past the low byte, into which the data has already been XORed."""
    return table[crc & 0xFF] ^ ((crc >> 8) & 0xFFFFFF)


@inline
def shift_word(table: Words, crc: int) -> int:
    """Likewise past all four bytes."""
    for _ in range(4):
        crc = shift_byte(table, crc)
    return crc


@kernel
def checksum(table: Words, data: Bytes, length: int) -> int:
    """The CRC of `length` bytes."""
    crc = CRC_START
    for at in range(length):
        crc ^= data[at]
        crc = shift_byte(table, crc)
    return crc ^ CRC_START
