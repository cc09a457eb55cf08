"""The Raspberry Pi Pico 2 and Pico 2 W (RP2350): the Pico's pins, with registers elsewhere."""

from mrdamper_board.boards.pico import Pico


class Pico2(Pico):
    name = "Pico 2"
    adc_address = 0x400A0000
    watchdog_address = 0x400D8000
