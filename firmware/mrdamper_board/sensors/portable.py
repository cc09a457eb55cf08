"""Both sensors' interrupt handlers for any board, through MicroPython's `machine` module."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mrdamper_board.sensors.adc import Adc
from mrdamper_board.sensors.ads131m0x import CHECKED_BYTES, Ads131m0x, accept_frame, crc_of
from mrdamper_board.sensors.conversions import SUMS, count_missed, end_conversion, lose
from mrdamper_core.messages import CHANNELS, NO_FAULT
from mrdamper_core.native import Bytes, Words, kernel

if TYPE_CHECKING:
    from collections.abc import Callable

    from machine import Pin


@kernel
def take_frame(ring: Words, tally: Words, frame: Bytes, now_us: int) -> int:
    crc = crc_of(frame, tally[CHECKED_BYTES])
    return accept_frame(ring, tally, frame, crc, now_us)


class PortableAds131m0x(Ads131m0x):
    def _handler(self, ring: Words, tally: Words) -> Callable[[Pin], None]:
        def on_data_ready(_: Pin) -> None:  # a closure of more than four variables would allocate
            self._read_frame()
            if lost := take_frame(ring, tally, self._frame, self._board.ticks_us()):
                self._give_up(ring, tally, lost)

        return on_data_ready


@kernel
def begin_burst(ring: Words, tally: Words, now_us: int) -> int:
    """Returns 1 if this is the time to take readings."""
    missed = count_missed(tally, now_us)
    if missed > 0:
        lose(ring, tally, missed + 1, NO_FAULT)
    return 1 if missed == 0 else 0


@kernel
def end_burst(ring: Words, tally: Words) -> None:
    end_conversion(ring, tally)


class PortableAdc(Adc):
    def _handler(self, ring: Words, tally: Words, order: list[str]) -> Callable[[object], None]:
        readers = {name: self._board.open_adc(pin).read_u16 for name, pin in self._pins.items()}
        burst = [(SUMS + CHANNELS.index(name), readers[name]) for name in order]

        def on_tick(_: object) -> None:
            if begin_burst(ring, tally, self._board.ticks_us()):
                for word, read in burst:
                    tally[word] += read()
                end_burst(ring, tally)

        return on_tick
