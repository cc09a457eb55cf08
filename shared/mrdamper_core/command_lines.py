"""Commands from host to board: `#`, words and their CRC-32 in hex, and a carriage return.

Should the firmware have stopped, such a line is a comment to the REPL, and it holds no Ctrl-C.
Words have no leading zeros, since MicroPython's USB driver spends 480 cycles on each byte that it
receives. The parser does a little for each character, so that a line never holds up a sample.

A wanted force may come with every sample, and a character costs 5,000 cycles to read. So it has a
short form: `#`, 24 bits of counts and a check byte in eight digits, and `=`.
"""

from __future__ import annotations

from array import array

from mrdamper_core.crc import CRC_START, TABLE_WORDS, fill_table, shift_word
from mrdamper_core.messages import COMMAND_HEADER_WORDS, MAX_COMMAND_WORDS, PING, WANT_FORCE
from mrdamper_core.native import Words, inline, kernel

CTRL_C = 0x03
LINE_END = 0x0D
SPACE = 0x20
LINE_START = 0x23  # "#"
FORCE_END = 0x3D  # "="
DIGIT_0 = 0x30
DIGIT_9 = 0x39
DIGIT_A = 0x61
DIGIT_F = 0x66
WORD_DIGITS = 8
SIGN_OF_7_DIGITS = 1 << 27

# The parser's words, after its CRC table.
WORDS = TABLE_WORDS  # how many whole ones the line has had, or OUTSIDE
DIGITS = WORDS + 1  # of the word after those
CRC = WORDS + 2
BAD_LINES = WORDS + 3
KIND = WORDS + 4
SEQUENCE = KIND + 1
FIELDS = KIND + COMMAND_HEADER_WORDS

OUTSIDE = -1
INCOMPLETE = -1
PINGED = -2
INTERRUPTED = -3  # for a reader to return at Ctrl-C


def new_parser() -> array[int]:
    parser = array("i", bytearray(4 * (KIND + MAX_COMMAND_WORDS + 1)))
    fill_table(parser)
    parser[WORDS] = OUTSIDE
    return parser


@kernel
def parse(parser: Words, character: int) -> int:
    """The number of fields once a good line is whole, or `PINGED`. Until then, `INCOMPLETE`."""
    words = parser[WORDS]
    digits = parser[DIGITS]
    value = _digit_value(character)
    if character == LINE_START:
        parser[WORDS] = parser[DIGITS] = 0
        parser[CRC] = CRC_START
    elif words == OUTSIDE:
        pass
    elif value >= 0 and digits < WORD_DIGITS:
        if digits:
            value |= ((parser[KIND + words] ^ SIGN_OF_7_DIGITS) - SIGN_OF_7_DIGITS) << 4
        parser[KIND + words] = value
        parser[DIGITS] = digits + 1
    elif character == SPACE and digits and words < MAX_COMMAND_WORDS:
        parser[CRC] = shift_word(parser, parser[CRC] ^ parser[KIND + words])
        parser[WORDS] = words + 1
        parser[DIGITS] = 0
    else:
        parser[WORDS] = OUTSIDE
        if character == LINE_END and digits:
            if words == 0 and parser[KIND] == PING:
                return PINGED
            if words >= COMMAND_HEADER_WORDS and parser[KIND + words] == parser[CRC] ^ CRC_START:
                return words - COMMAND_HEADER_WORDS
        elif character == FORCE_END and words == 0 and digits == WORD_DIGITS:
            counts = parser[KIND] >> 8
            if parser[KIND] & 0xFF == check_byte(counts):
                parser[KIND] = WANT_FORCE
                parser[FIELDS] = counts
                return 1
        parser[BAD_LINES] = (parser[BAD_LINES] + 1) & 0xFFFFFF
    return INCOMPLETE


@inline
def check_byte(counts: int) -> int:
    """It changes with any one digit."""
    return (counts ^ (counts >> 8) ^ (counts >> 16) ^ 0xA5) & 0xFF


def wanted_force_line(counts: int) -> bytes:
    return b"#%06x%02x=" % (counts & 0xFFFFFF, check_byte(counts))


@inline
def _digit_value(character: int) -> int:
    value = -1
    if character >= DIGIT_0 and character <= DIGIT_9:
        value = character - DIGIT_0
    elif character >= DIGIT_A and character <= DIGIT_F:
        value = character - DIGIT_A + 10
    return value
