"""Commands from host to board: `#`, words and their CRC-32 in hex, and a carriage return.

Should the firmware have stopped, such a line is a comment to the REPL, and it holds no Ctrl-C.
The parser does a little for each character, so that a long line never holds up a sample.
"""

from __future__ import annotations

from array import array

from mrdamper_core.crc import CRC_START, TABLE_WORDS, fill_table, shift_byte
from mrdamper_core.messages import COMMAND_HEADER_WORDS, MAX_COMMAND_WORDS
from mrdamper_core.native import Words, kernel

CTRL_C = 0x03
LINE_START = 0x23  # "#"
LINE_END = 0x0D
DIGIT_0 = 0x30
DIGIT_9 = 0x39
DIGIT_A = 0x61
DIGIT_F = 0x66

# The parser's words, after its CRC table.
DIGITS = TABLE_WORDS  # how many the line has had, or OUTSIDE
CRC = DIGITS + 1
CRC_BEFORE_LAST_WORD = DIGITS + 2
BAD_LINES = DIGITS + 3
KIND = DIGITS + 4
SEQUENCE = KIND + 1
FIELDS = KIND + COMMAND_HEADER_WORDS

OUTSIDE = -1
INCOMPLETE = -1


def new_parser() -> array[int]:
    parser = array("i", bytearray(4 * (KIND + MAX_COMMAND_WORDS + 1)))
    fill_table(parser)
    parser[DIGITS] = OUTSIDE
    return parser


@kernel
def parse(parser: Words, character: int) -> int:
    """The number of fields once a good line is whole, and until then `INCOMPLETE`."""
    digits = parser[DIGITS]
    if character == LINE_START:
        parser[DIGITS] = 0
        parser[CRC] = CRC_START
        return INCOMPLETE
    if digits == OUTSIDE:
        return INCOMPLETE
    at = KIND + (digits >> 3)
    value = -1
    if character >= DIGIT_0 and character <= DIGIT_9:
        value = character - DIGIT_0
    elif character >= DIGIT_A and character <= DIGIT_F:
        value = character - DIGIT_A + 10

    if value < 0 or at > KIND + MAX_COMMAND_WORDS:
        parser[DIGITS] = OUTSIDE
        if character == LINE_END and at > FIELDS and (digits & 7) == 0:  # noqa: SIM102
            if parser[at - 1] == parser[CRC_BEFORE_LAST_WORD] ^ CRC_START:
                return at - 1 - FIELDS
        parser[BAD_LINES] = (parser[BAD_LINES] + 1) & 0xFFFFFF
        return INCOMPLETE

    parser[DIGITS] = digits + 1
    if digits & 7:
        parser[at] = (parser[at] << 4) | value
    else:
        parser[at] = (value ^ 8) - 8  # the first digit holds the sign
    if (digits & 7) == 7:
        crc = parser[CRC]
        parser[CRC_BEFORE_LAST_WORD] = crc
        crc ^= parser[at]
        for _ in range(4):
            crc = shift_byte(parser, crc)
        parser[CRC] = crc
    return INCOMPLETE
