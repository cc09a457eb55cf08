"""A board whose sensor, coil and serial line are all at the far end of two pipes."""

from __future__ import annotations

import json
import sys
from array import array
from collections.abc import Callable
from typing import Any

from mrdamper_board import ring as slots
from mrdamper_board.hardware import PACKET_BYTES, READABLE, WRITABLE, Board, Port, Sensor
from mrdamper_board.loop import run
from mrdamper_board.ring import reject, room, store
from mrdamper_core.messages import SENSOR_BAD_CRC, WRAP_MASK
from mrdamper_core.native import Bytes, Volatile, Words, kernel
from mrdamper_hil.guest import exchange as at

ON_MICROPYTHON = sys.implementation.name == "micropython"
# Untyped, since MicroPython's modules have functions that CPython's lack.
gc: Any = __import__("gc")
time: Any = __import__("time")
micropython: Any = __import__("micropython") if ON_MICROPYTHON else None

# The clock wraps this soon after boot, and not after 18 minutes, so that every run crosses a wrap.
FIRST_WRAP_US = 1_000_000
# A command is carried out within this many samples of its last character.
COMMAND_SAMPLES = 4
MOST_TICKS_AT_ONCE = 32
CTRL_D = 4
CARRIAGE_RETURN = 13
# Each answer to a poll, since making one would allocate.
_POLLED: list[list[tuple[object, int]]] = [[(None, bits)] for bits in range(8)]


@kernel
def push_samples(ring: Volatile, samples: Words, count: int) -> None:
    for sample in range(count):
        row = sample * at.SAMPLE_WORDS
        store(ring, samples[row], samples[row + 1], samples[row + 2], samples[row + 3])


@kernel
def copy_packet(to: Bytes, place: int, data: Bytes, start: int) -> None:
    for offset in range(PACKET_BYTES):
        to[place + offset] = data[start + offset]


def _prefixes(buffer: array[int] | bytearray, unit: int) -> list[memoryview]:
    """A view of each possible length, since slicing would allocate."""
    view = memoryview(buffer)
    return [view[:length] for length in range(0, len(buffer) + 1, unit)]


class PipedSensor(Sensor):
    name = "virtual"
    timeout_ms = 0  # a busy PC may pause for any length of time

    def __init__(self, setup: dict[str, Any], request: array[int]) -> None:
        self.channels = {name: tuple(each) for name, each in setup["channels"].items()}
        self._fixed_rate_hz = setup["fixed_rate_hz"]
        self._request = request
        self.ring: Volatile | None = None

    def set_rate(self, rate_hz: float) -> None:
        self.rate_hz = self._fixed_rate_hz or rate_hz

    def start(self, ring: Volatile) -> None:
        self.ring = ring
        self._request[at.STARTS] += 1
        self._request[at.RATE_MILLIHERTZ] = round(1000 * self.rate_hz)

    def stop(self) -> None:
        self.ring = None
        self._request[at.RATE_MILLIHERTZ] = 0


class PipedBoard(Board, Port):
    name = "virtual board"
    has_coil = True
    sensor: PipedSensor

    def __init__(self, setup: dict[str, Any]) -> None:
        self._request = array("i", bytearray(4 * at.REQUEST_WORDS))
        self._reply = array("i", bytearray(4 * at.REPLY_WORDS))
        self.runtime = sys.implementation.name
        self.folder = setup["folder"]
        self.has_trip_output = setup["has_trip_output"]
        self.features = ("enable",) + ("trip output",) * self.has_trip_output
        self._on_opening: Callable[[object], None] | None = None
        self.sensor = PipedSensor(setup, self._request)
        self.port = self
        self._heap_is_locked = self._is_armed = False
        self._input: Any = sys.stdin.buffer
        self._output = sys.stdout.buffer
        self._samples = array("i", bytearray(4 * at.SAMPLE_WORDS * at.MAX_SAMPLES))
        self._sample_views = _prefixes(self._samples, at.SAMPLE_WORDS)
        self._received = bytearray(at.MAX_RECEIVED_BYTES)
        self._received_views = _prefixes(self._received, 1)
        self._read_at = self._received_bytes = self._command_samples = 0
        self._packets = bytearray(PACKET_BYTES * at.MAX_PACKETS)
        self._packet_views = _prefixes(self._packets, PACKET_BYTES)
        self._clock_us = time.ticks_us if ON_MICROPYTHON else lambda: time.perf_counter_ns() // 1000
        self._boot_us = self._clock_us()
        self._on_tick: Callable[[object], None] | None = None
        self._tick_period_us = self._tick_due_us = 0

    def ticks_us(self) -> int:
        return int(self._clock_us() - self._boot_us - FIRST_WRAP_US) & WRAP_MASK

    def start_ticker(self, rate_hz: int, handler: Callable[[object], None]) -> None:
        self._tick_period_us = 1_000_000 // rate_hz
        self._tick_due_us = (self.ticks_us() + self._tick_period_us) & WRAP_MASK
        self._on_tick = handler

    def stop_ticker(self) -> None:
        self._on_tick = None

    def _tick(self, handler: Callable[[object], None]) -> None:
        """By the computer's clock. Ticks that a pause of the whole process missed are left out."""
        late_us = (self.ticks_us() - self._tick_due_us) & WRAP_MASK
        if late_us < WRAP_MASK >> 1:
            due = min(1 + late_us // self._tick_period_us, MOST_TICKS_AT_ONCE)
            passed_us = late_us - late_us % self._tick_period_us + self._tick_period_us
            self._tick_due_us = (self._tick_due_us + passed_us) & WRAP_MASK
            for _ in range(due):
                handler(None)

    def collect_garbage(self) -> int:
        gc.collect()
        return min(gc.mem_free(), WRAP_MASK) if ON_MICROPYTHON else 0

    def lock_heap(self) -> None:
        if ON_MICROPYTHON:
            self._heap_is_locked = True
            micropython.heap_lock()

    def unlock_heap(self) -> None:
        if self._heap_is_locked:
            micropython.heap_unlock()
            self._heap_is_locked = False

    def set_duty(self, duty: int) -> None:
        self._request[at.DUTY] = duty

    def set_trip_output(self, is_well: int) -> None:
        self._request[at.TRIP_OUTPUT] = is_well

    def open_enable_input(self, on_opening: Callable[[object], None]) -> None:
        self._on_opening = on_opening

    def close_enable_input(self) -> None:
        self._on_opening = None

    def is_enabled(self) -> bool:
        return bool(self._reply[at.IS_ENABLED])

    def set_led(self, is_lit: bool) -> None:
        self._request[at.LED] = is_lit

    def arm_watchdog(self) -> None:
        """The firmware does this before it first drives the coil."""
        self._is_armed = True

    def poll(self, timeout_ms: int) -> list[tuple[object, int]]:
        has_room = self._request[at.PACKETS] < self._reply[at.PACKET_ROOM]
        if not has_room:
            self._request[at.BLOCKED] = 1
        return _POLLED[READABLE * (self._read_at < self._received_bytes) + WRITABLE * has_room]

    def read_into(self, byte: bytearray) -> None:
        byte[0] = self._received[self._read_at]
        self._read_at += 1

    def write(self, data: memoryview, start: int, length: int) -> None:
        copy_packet(self._packets, self._request[at.PACKETS] * PACKET_BYTES, data, start)
        self._request[at.PACKETS] += 1

    def idle(self) -> None:
        if self._read_at == self._received_bytes:  # or the firmware first reads what it has
            self.wait_for_interrupt()

    def wait_for_interrupt(self) -> None:
        """One exchange. As on a real board, samples keep coming while a command is being read."""
        request = self._request
        reply = self._reply
        ring = self.sensor.ring
        request[at.RING_ROOM] = room(ring) if ring else 0
        request[at.IS_READING] = self._read_at < self._received_bytes
        if request[at.IS_READING]:
            self._command_samples = COMMAND_SAMPLES
        request[at.MAY_DRIVE] = self._is_armed or self._command_samples > 0
        self._output.write(request)
        self._output.write(self._packet_views[request[at.PACKETS]])
        if not ON_MICROPYTHON:
            self._output.flush()
        request[at.PACKETS] = request[at.BLOCKED] = 0

        if self._input.readinto(reply) != 4 * at.REPLY_WORDS:
            self.leave_real_time()
            sys.exit()  # the supervisor has gone
        if self._on_opening and not reply[at.IS_ENABLED]:
            self._on_opening(None)
        if reply[at.SAMPLES]:
            self._input.readinto(self._sample_views[reply[at.SAMPLES]])
        if reply[at.RECEIVED_BYTES]:
            self._input.readinto(self._received_views[reply[at.RECEIVED_BYTES]])
            self._read_at = 0
            self._received_bytes = reply[at.RECEIVED_BYTES]
            self._command_samples = COMMAND_SAMPLES
        elif self._command_samples:
            self._command_samples -= 1
        if self._on_tick and not request[at.IS_READING]:
            self._tick(self._on_tick)
        if ring:
            push_samples(ring, self._samples, reply[at.SAMPLES])
            if reply[at.FAULT] == SENSOR_BAD_CRC:
                reject(ring, SENSOR_BAD_CRC)
            elif reply[at.FAULT]:
                ring[slots.FAULT] = reply[at.FAULT]

    def say(self, text: bytes) -> None:
        if self.poll(0)[0][1] & WRITABLE:
            self.write(memoryview(b" " * (PACKET_BYTES - len(text)) + text), 0, PACKET_BYTES)

    def wait_at_prompt(self) -> None:
        """As much of a REPL as a host can tell: a prompt for each line, and Ctrl-D to restart."""
        byte = bytearray([CARRIAGE_RETURN])
        while byte[0] != CTRL_D:
            if byte[0] == CARRIAGE_RETURN:
                self.say(b"\r\n>>> ")
            while self._read_at == self._received_bytes:
                self.idle()
            self.read_into(byte)


def main() -> None:
    with open("setup.json", encoding="utf-8") as file:  # noqa: PTH123
        board = PipedBoard(json.load(file))
    board.idle()
    while True:
        board.say(b"MPY: soft reboot\r\n")
        board.sensor.set_rate(Sensor.rate_hz)
        run(board)
        board.wait_at_prompt()
