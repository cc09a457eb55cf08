"""Getting to MicroPython's prompt and back. These run on a physical board too."""

import serial

from mrdamper.board.device.wire import PING_LINE, FrameDecoder, command_line
from mrdamper_core import messages
from tests.hil.streams import wait_until


def read_until(line, is_enough):
    heard = bytearray()
    wait_until(lambda: heard.extend(line.read(4096)) or is_enough(bytes(heard)))
    return bytes(heard)


def test_ctrl_c_gives_the_prompt_where_commands_are_harmless_and_connect_restarts_it(port, connect):
    connect(port).close()
    with serial.serial_for_url(port, timeout=0.01) as line:
        line.write(command_line(messages.HELLO, 1, [77]))
        line.write(command_line(messages.START, 2, [1, 0, 1]))
        read_until(line, lambda it: messages.HEALTH in [f.kind for f in FrameDecoder().feed(it)])
        line.write(b"#8 3 1\r\x03\x03\x03")  # in the middle of a command, as often as Thonny does
        read_until(line, lambda heard: heard.endswith(b">>> "))
        line.write(command_line(messages.DRIVE, 4, [3, 4]) + PING_LINE)
        answer = read_until(line, lambda heard: heard.count(b">>> ") >= 2)
        assert b"Error" not in answer and b"reboot" not in answer
    assert sum(map(len, connect(port).feed([[1, 2, 3]] * 5))) == 5


def test_a_new_host_takes_over_from_one_that_was_killed(port, connect):
    connect(port).close()
    with serial.serial_for_url(port, timeout=0.01) as line:
        line.write(command_line(messages.HELLO, 1, [77]))
        line.write(command_line(messages.START, 2, [1, 0, 1]) + b"#f 3 12")
        read_until(line, bool)
    (block,) = filter(len, connect(port).feed([[1, 2, 3]]))
    assert block.counts.tolist() == [[1, 2, 3, 0]]


def test_malformed_commands_are_refused_and_a_repeat_is_not_obeyed_twice(port, connect):
    connect(port).close()
    commands = [
        (messages.HELLO, 1, [77]),
        (99, 2, []),
        (messages.SET_RATE, 3, []),
        (messages.PATCH, 4, [100_000, 1, 5]),
        (messages.PATCH, 5, [0, 2**31 - 1, 5]),
        (messages.UPLOAD, 6, [0, messages.MOST_STORED_WORDS[0], 5]),
        (messages.START, 7, [1, 0, 1]),
        (messages.FEED, 8, [1, 2, 3]),
        (messages.FEED, 8, [1, 2, 3]),
        (messages.START, 9, [1, 0, 1]),
        (messages.GOODBYE, 10, []),
    ]

    decoder, acks = FrameDecoder(), []

    def ask(command):
        earlier = len(acks)
        line.write(command_line(*command))
        while len(acks) == earlier:
            acks.extend(it for it in decoder.feed(line.read(4096)) if it.kind == messages.ACK)

    with serial.serial_for_url(port, timeout=0.01) as line:
        for command in commands:
            ask(command)
    refusals = [0, *[messages.MALFORMED] * 5, 0, 0, 0, messages.NOT_WHILE_SAMPLING, 0]
    assert [ack.body[1] for ack in acks] == refusals
    assert acks[-1].index == 1
