"""The Raspberry Pi Pico 2 and Pico 2 W (RP2350): the Pico's pins, with registers elsewhere."""

from mrdamper_board.boards.pico import Pico

ADDRESSES = {
    "adc": 0x400A0000,
    "spi0": 0x40080000,
    "spi1": 0x40088000,
    "microseconds": 0x400B0028,
    "pio0": 0x50200000,
    "watchdog": 0x400D8000,
    "set_pins": 0xD0000018,
    "clear_pins": 0xD0000020,
}


class Pico2(Pico):
    name = "Pico 2"
    addresses = ADDRESSES
