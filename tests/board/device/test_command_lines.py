import ast
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrdamper.board.device.wire import PING_LINE, command_line, in_pieces
from mrdamper_core import command_lines as at
from mrdamper_core import messages

MOST_FIELDS = messages.MAX_COMMAND_WORDS - messages.COMMAND_HEADER_WORDS
WORDS = st.integers(-(2**31), 2**31 - 1) | st.sampled_from([0, -1, 2**27, 2**28 - 1, -(2**31)])
COMMANDS = st.tuples(st.integers(1, 15), st.integers(0, 0xFFFF), st.lists(WORDS, max_size=20))


def heard(data):
    """The commands that the board finds, and how many lines it finds bad."""
    parser, commands = at.new_parser(), []
    for character in data:
        count = at.parse(parser, character)
        if count == at.PINGED:
            commands.append("ping")
        elif count == at.FORCE_WANTED:
            commands.append(parser[at.FORCE])
        elif count != at.INCOMPLETE:
            fields = parser[at.FIELDS : at.FIELDS + count].tolist()
            commands.append((parser[at.KIND], parser[at.SEQUENCE], fields))
    return commands, parser[at.BAD_LINES]


def test_a_line_is_as_the_protocol_page_shows():
    crc = zlib.crc32(bytes.fromhex("0b000000 07000000 00800000 f4010000"))
    assert command_line(messages.DRIVE, 7, [32768, 500]) == b"#b 7 8000 1f4 %x\r" % crc
    assert heard(PING_LINE) == (["ping"], 0)


@given(COMMANDS, st.binary())
def test_the_board_hears_a_command_after_any_noise(command, noise):
    commands, _ = heard(noise + b"".join(in_pieces(command_line(*command))))
    assert [it for it in commands if isinstance(it, tuple)] == [command]


@given(COMMANDS, st.data())
def test_a_damaged_line_is_never_another_command(command, data):
    line = bytearray(command_line(*command))
    start = data.draw(st.integers(0, len(line)))
    filling = data.draw(st.text("0123456789abcdef #\rx", max_size=4)).encode()
    line[start : start + data.draw(st.integers(0, 9))] = filling
    assert all(it in (command, "ping") for it in heard(line)[0])


@given(COMMANDS)
def test_a_command_is_only_a_comment_at_the_repl(command):
    for line in (command_line(*command), PING_LINE):
        assert ast.parse(line).body == []
        assert line.removesuffix(b"\r").decode("ascii").isprintable()


@pytest.mark.parametrize(("fields", "is_heard"), [(MOST_FIELDS, True), (MOST_FIELDS + 1, False)])
def test_a_line_that_is_too_long_is_counted_and_dropped(fields, is_heard):
    command = messages.PATCH, 1, [-1] * fields
    assert heard(command_line(*command)) == (([command], 0) if is_heard else ([], 1))


@given(st.integers(-(2**23), 2**23 - 1), st.integers(0, 4), st.binary(max_size=1))
def test_a_wanted_force_is_heard_unless_a_byte_is_changed_or_lost(counts, place, other):
    whole = at.wanted_force_bytes(counts)
    damaged = whole[:place] + other + whole[place + 1 :]
    assert min(whole) > 0x7F  # which the REPL ignores
    assert heard(whole + PING_LINE + whole) == ([counts, "ping", counts], 0)
    assert heard(damaged + whole + whole)[0] in ([counts] * times for times in (1, 2, 3))
    assert bool(heard(damaged)[0]) == (damaged == whole)


@given(st.text())
def test_no_text_is_a_wanted_force(text):
    assert not [it for it in heard(text.encode(errors="ignore"))[0] if isinstance(it, int)]
