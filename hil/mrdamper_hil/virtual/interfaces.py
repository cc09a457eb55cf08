"""The two things that a virtual board is made of: a source of samples, and a machine."""

from typing import Protocol

from mrdamper.arrays import Int32s
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.description import Channel


class SourceFault(Exception):
    """Raised by `Source.read` to break the sensor, with a fault from `mrdamper_core.messages`."""


class Source(Protocol):
    """What the board's converter sees. Its methods are called from the board's own thread."""

    @property
    def channels(self) -> dict[str, Channel]:
        """Has "displacement" and "force", and may have "drive" and "temperature"."""

    @property
    def calibration(self) -> Calibration | None:
        """What the board has in store at first. It may be wrong, or missing."""

    @property
    def fixed_rate_hz(self) -> float | None:
        """A replayed record's own rate. None leaves the rate to the host."""

    def start(self, rate_hz: float) -> None:
        """The host has started a stream. A replay goes back to its first sample."""

    def read(self, count: int, duty: float) -> Int32s:
        """The next `count` samples, with the coil's PWM at `duty`, from 0 to 1, all the while.

        Rows of displacement, force, drive and temperature, in signed counts of up to 24 bits, with
        0 for an absent channel. Fewer rows than `count` end the stream.
        """


class Machine(Protocol):
    """Something that runs the firmware, and takes its samples from a `Source`."""

    @property
    def duty(self) -> float:
        """What the coil's pin is doing, from 0 to 1."""

    @property
    def trip_output(self) -> bool:
        """Whether that pin is high."""

    @property
    def led(self) -> bool:
        """Whether it is lit."""

    @property
    def running_s(self) -> float:
        """For how long, by its own clock, the firmware has been up. It is below 0 before that."""

    def set_enable(self, is_closed: bool) -> None:
        """Work the enable switch. It starts open, and stays as it is through a reset."""

    def advance(self, received: bytes, room: int) -> bytes:
        """Take bytes from the host, run for some milliseconds, and return bytes for the host.

        `room` is about how many bytes the host can take. When it is 0, a machine in real time goes
        on sampling with its serial line blocked, and a fast one waits. The machine paces itself.
        """

    def reset(self) -> None:
        """Cut the power and restore it. Stored files stay."""

    def close(self) -> None: ...
