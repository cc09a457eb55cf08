"""ESP32-S3 boards such as the DevKitC-1. Pins are GPIO numbers.

MicroPython has no hard interrupts here: a handler runs between two bytecodes of the loop. The
ADS131M0x keeps its own time regardless, but the board's ADC jitters by as much as a step takes.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import machine
import uctypes
from machine import Pin

from mrdamper_board.boards.wired import NO_ENCODER, WiredBoard
from mrdamper_board.hardware import PACKET_BYTES
from mrdamper_board.microcontroller import ReplPort
from mrdamper_core.native import kernel

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# None is a strapping, USB, flash or PSRAM pin. The analog ones are on ADC1, apart from Wi-Fi.
PINS = {
    "spi": 1,
    "cs": 10,
    "mosi": 11,
    "sck": 12,
    "miso": 13,
    "drdy": 9,
    "reset": 14,
    "coil": 21,
    "trigger": False,
    "analog": [4, 5, 6, 7],
}

IDLE_WATCHDOG_MS = 24 * 60 * 60 * 1000

# MicroPython copies all output to UART0, and waits for it. At the REPL's rate that is 11.5 kB/s.
REPL_BAUD = 115_200
STREAMING_BAUD = 2_000_000

USB_CONTROLLER = 0x60080000  # a Synopsys DWC2, which must be read in whole words
_ONE_BIT = uctypes.BFUINT32 | 1 << uctypes.BF_LEN
_USB_BITS: Any = {
    "is_suspended": 0x808 | _ONE_BIT,  # DSTS.SuspSts
    "is_sending": 0x940 | _ONE_BIT | 31 << uctypes.BF_POS,  # DIEPCTL2.EPEna: the serial port's
}


class Esp32Port(ReplPort):
    """`poll` always says writable here, and a write that finds the buffer full blocks for 500 ms.

    So a packet is written only when the last has left the chip. `poll` still runs the USB stack.
    """

    def __init__(self) -> None:
        super().__init__()
        self._usb = uctypes.struct(USB_CONTROLLER, _USB_BITS)

    @kernel
    def write_packet(self, data: memoryview, start: int) -> int:
        for _ in self._poll_output(0):
            if not (self._usb.is_sending or self._usb.is_suspended):
                self._write(data, start, PACKET_BYTES)
                return 1
        return 0


class Esp32S3(WiredBoard):
    name = "ESP32-S3"
    limits = (
        "It has no hard interrupts, so a trip, a trigger's edge and a reading of its own ADC can "
        "each be late by as long as a sample's work takes.",
        "It streams through its USB socket only, not through the one marked UART.",
        "Once the coil has been driven, it resets after a day at the REPL.",
        NO_ENCODER,
    )
    port_class = Esp32Port
    default_pins = PINS
    adc_full_scale_v = 3.1
    _ticker: machine.Timer | None = None
    _armed = False

    def __init__(self, overrides: dict[str, Any]) -> None:
        super().__init__(overrides)
        self._console = machine.UART(0, REPL_BAUD)

    def enter_real_time(self) -> None:
        self._console.init(STREAMING_BAUD)
        super().enter_real_time()

    def leave_real_time(self) -> None:
        super().leave_real_time()
        self._console.init(REPL_BAUD)

    def open_adc(self, pin: Any) -> machine.ADC:
        return machine.ADC(Pin(pin), atten=machine.ADC.ATTN_11DB)

    def on_edge(self, pin: Pin, handler: Callable[[Pin], None], edges: int) -> None:
        pin.irq(handler, edges)

    def start_ticker(self, rate_hz: int, handler: Callable[[object], None]) -> None:
        self._ticker = machine.Timer(0)
        self._ticker.init(freq=rate_hz, callback=handler)

    def stop_ticker(self) -> None:
        if self._ticker is not None:
            self._ticker.deinit()
            self._ticker = None

    def arm_watchdog(self) -> None:
        self._armed = True
        super().arm_watchdog()

    def stop_watchdog(self) -> None:
        """It cannot be stopped, so its timeout becomes a day."""
        if self._armed:
            machine.WDT(timeout=IDLE_WATCHDOG_MS).feed()
