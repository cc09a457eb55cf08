"""What the firmware needs from a sensor, a serial port and a board. Subclasses supply it.

Nothing that is called while sampling may allocate: the heap is locked then.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mrdamper_core.messages import SENSOR_ABSENT

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from mrdamper_core.native import Volatile

PACKET_BYTES = 64
READABLE = 1
WRITABLE = 4
USB_SUSPENDED = 1 << 4


class SensorError(Exception):
    """A sensor cannot start. Its one argument is a fault from `mrdamper_core.messages`."""


class Sensor:
    """Puts a sample in the ring every period. It touches no hardware until `start`."""

    name = "sensor"
    # For each of `messages.CHANNELS` that it has: the counts at or beyond which the channel is
    # clipped, low and high, and the volts at the input for one count.
    channels: dict[str, tuple[int, int, float]]
    rate_hz = 500.0
    # With no good sample for this long the sensor has failed. 0 lets it pause for ever.
    timeout_ms = 100

    def set_rate(self, rate_hz: float) -> None:
        """Set `rate_hz` to the nearest rate that the sensor can keep. It is stopped."""
        self.rate_hz = rate_hz

    def start(self, ring: Volatile) -> None:
        """Begin to call `ring.store` or `ring.reject` every period, or raise `SensorError`.

        Either may latch a trip. An interrupt then calls `coil.cut_coil`, rather than wait.
        """
        raise NotImplementedError

    def stop(self) -> None:
        """Stop sampling. Harmless if it never began."""
        raise NotImplementedError


class Port:
    """The serial line to the host. Its methods are shaped as MicroPython's own, which a real board
    puts in their place: a wrapper would cost as much as they do.
    """

    # The address of a register that has the bit USB_SUSPENDED, or 0.
    usb_status_register: Any = 0

    def poll(self, timeout_ms: int) -> Iterable[tuple[object, int]]:
        """At most one pair, whose second has the bits READABLE and WRITABLE."""
        raise NotImplementedError

    def read_into(self, byte: bytearray) -> object:
        """One byte from the host. It does not wait if the port is readable."""
        raise NotImplementedError

    def write(self, data: memoryview, start: int, length: int) -> object:
        """One packet. It does not wait if the port is writable, and USB is not suspended."""
        raise NotImplementedError


class Board:
    """One board with its sensor. `microcontroller.Microcontroller` has what real ones share."""

    name = "board"
    runtime = "micropython"
    sensor: Sensor
    port: Port
    has_coil = has_trip_output = False
    # For the description: the pins that its settings add.
    features: tuple[str, ...] = ()
    # The settings on which a deployed controller depends, as text.
    wiring = ""
    # The address of a register that counts as `ticks_us` does, and is far quicker to read, or 0.
    clock_register: Any = 0
    # Stored files are named by adding to this, so it is empty or ends with a slash.
    folder = ""

    def ticks_us(self) -> int:
        """A clock that wraps at 2**30."""
        raise NotImplementedError

    def idle(self) -> None:
        """There is nothing to do. May sleep until the next interrupt, but 20 ms at most."""

    def wait_for_interrupt(self) -> None:
        """`idle`, between two samples. With a `clock_register`, the planner sleeps by itself."""
        for _ in range(1):  # soft interrupts run only at a jump in bytecode, which the loop is not
            self.idle()

    def start_ticker(self, rate_hz: int, handler: Callable[[object], None]) -> None:
        """Call `handler` at a steady rate, beginning one period from now."""
        raise SensorError(SENSOR_ABSENT)

    def stop_ticker(self) -> None:
        """Harmless if it never began."""

    def collect_garbage(self) -> int:
        """Before a stream. Returns the heap's free bytes."""
        raise NotImplementedError

    def let_ctrl_c_interrupt(self, may_interrupt: bool) -> None:
        """While it may not, it is a character like any other, which the loop reads in order.

        MicroPython raises KeyboardInterrupt wherever it happens to be: inside the sensor's handler,
        which swallows it, or halfway through turning the coil off.
        """

    def lock_heap(self) -> None:
        """Make any allocation raise `MemoryError`."""

    def unlock_heap(self) -> None:
        """Harmless if it is not locked."""

    def enter_real_time(self) -> None:
        """Sampling has begun."""
        self.lock_heap()

    def leave_real_time(self) -> None:
        """Undo `enter_real_time`."""
        self.unlock_heap()

    def set_duty(self, duty: int) -> None:
        """Set the coil's PWM, from 0 to 65535. With no coil, do nothing."""

    def set_trip_output(self, is_well: int) -> None:
        """With no such pin, do nothing."""

    def open_enable_input(self, on_opening: Callable[[object], None]) -> None:
        """And the LED. `on_opening` is called from an interrupt. Needs the feature "enable"."""
        raise NotImplementedError

    def close_enable_input(self) -> None:
        """Undo `open_enable_input`."""
        raise NotImplementedError

    def is_enabled(self) -> bool:
        """Whether the enable input is closed."""
        raise NotImplementedError

    def set_led(self, is_lit: bool) -> None:
        """With no LED, do nothing."""

    def arm_watchdog(self) -> None:
        """From now on, reset the board unless it is fed. Called with the heap unlocked."""

    def feed_watchdog(self) -> None:
        """Called at least every 50 ms once the watchdog has been armed."""

    def stop_watchdog(self) -> None:
        """The loop is about to leave for the REPL, where nothing will feed the watchdog."""

    def note_deployed_watchdog(self) -> None:
        """It is being armed for a deployment, which must learn of a reset that it causes."""

    def take_watchdog_reset(self) -> bool:
        """Whether this start is the watchdog's doing. It says so once."""
        return False

    def take_repl_request(self) -> bool:
        """Whether `stop_watchdog` had to reset the board on its way there. It says so once."""
        return False
