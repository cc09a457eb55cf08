"""Commands from host to board: `#`, words and their CRC-32 in hex, and a carriage return.

Should the firmware have stopped, such a line is a comment to the REPL, and it holds no Ctrl-C.
Words have no leading zeros, since MicroPython's USB driver spends 480 cycles on each byte that it
receives. The parser does a little for each character, so that a line never holds up a sample.

A wanted force may come with every sample, and a character costs 4,000 cycles to read. So it is no
line, but five bytes that the REPL ignores: four with six bits of counts each, and then their check.
"""

from __future__ import annotations

from array import array

from mrdamper_core.crc import CRC_START, TABLE_WORDS, fill_table, shift_word
from mrdamper_core.messages import COMMAND_HEADER_WORDS, MAX_COMMAND_WORDS, PING
from mrdamper_core.native import Words, inline, kernel
from mrdamper_core.words import zeros

CTRL_C = 0x03
LINE_END = 0x0D
SPACE = 0x20
LINE_START = 0x23  # "#"
DIGIT_0 = 0x30
DIGIT_9 = 0x39
DIGIT_A = 0x61
DIGIT_F = 0x66
WORD_DIGITS = 8
SIGN_OF_7_DIGITS = 1 << 27

# A wanted force's bytes: two bits that say which kind, and a part of six.
FORCE_PART = 0x80
FORCE_CHECK = 0xC0
PART_BITS = 6
PART_MASK = (1 << PART_BITS) - 1
FORCE_CHARACTERS = 5
SIGN_OF_COUNTS = 1 << 23

# The parser's words, after its CRC table.
WORDS = TABLE_WORDS  # how many whole ones the line has had, or OUTSIDE
DIGITS = WORDS + 1  # of the word after those
CRC = WORDS + 2
BAD_LINES = WORDS + 3
FORCE = WORDS + 4
FORCE_PARTS = WORDS + 5
KIND = WORDS + 6
SEQUENCE = KIND + 1
FIELDS = KIND + COMMAND_HEADER_WORDS

OUTSIDE = -1
INCOMPLETE = -1
PINGED = -2
FORCE_WANTED = -3
INTERRUPTED = -4  # for a reader to return at Ctrl-C


def new_parser() -> array[int]:
    parser = zeros(KIND + MAX_COMMAND_WORDS + 1)
    fill_table(parser)
    parser[WORDS] = OUTSIDE
    return parser


@kernel
def parse(parser: Words, character: int) -> int:
    """A good line's number of fields, `PINGED` or `FORCE_WANTED`. Until then, `INCOMPLETE`."""
    if character >= FORCE_PART:
        return _parse_force(parser, character)
    parser[FORCE_PARTS] = 0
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
        _count_bad_line(parser)
    return INCOMPLETE


@kernel
def _parse_force(parser: Words, character: int) -> int:
    parts = parser[FORCE_PARTS]
    if character < FORCE_CHECK:
        counts = (parser[FORCE] & 0x3FFFF) << PART_BITS | character & PART_MASK
        parser[FORCE] = (counts ^ SIGN_OF_COUNTS) - SIGN_OF_COUNTS
        parser[FORCE_PARTS] = min(parts + 1, FORCE_CHARACTERS)
        return INCOMPLETE
    parser[FORCE_PARTS] = 0
    if parts == FORCE_CHARACTERS - 1 and character == _check_character(parser[FORCE]):
        return FORCE_WANTED
    _count_bad_line(parser)
    return INCOMPLETE


@inline
def _count_bad_line(parser: Words) -> None:
    parser[BAD_LINES] = (parser[BAD_LINES] + 1) & 0xFFFFFF


@inline
def _check_character(counts: int) -> int:
    """It changes with any one part."""
    return FORCE_CHECK | (counts ^ counts >> 6 ^ counts >> 12 ^ counts >> 18 ^ 0x15) & PART_MASK


def wanted_force_bytes(counts: int) -> bytes:
    parts = [FORCE_PART | counts >> shift & PART_MASK for shift in (18, 12, 6, 0)]
    return bytes(parts) + bytes([_check_character(counts)])


@inline
def _digit_value(character: int) -> int:
    value = -1
    if character >= DIGIT_0 and character <= DIGIT_9:
        value = character - DIGIT_0
    elif character >= DIGIT_A and character <= DIGIT_F:
        value = character - DIGIT_A + 10
    return value
