"""How soon each cause drops the emulated Pico's trip output, with the coil off."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from mrdamper.board.device.wire import PING_LINE, command_line
from mrdamper.errors import RunError
from mrdamper_core import messages
from mrdamper_hil.pico.emulator import TRIP_PIN
from mrdamper_hil.pico.lockstep import LockstepHost
from mrdamper_hil.rig import Rig

SETTINGS = {"pins": {"trip": TRIP_PIN}}
_LIMIT_N = 20


def _overload(host: LockstepHost, rig: Rig) -> float:
    """The time counts from the conversion that has it."""
    rig.load_n, first = 2 * _LIMIT_N, len(host.conversions)
    host.run(0.003)
    rig.load_n = 0
    return host.conversions[first].time_s


def _last_words(line: bytes) -> Callable[[LockstepHost, Rig], None]:
    def say(host: LockstepHost, _: Rig) -> None:
        host.is_pinging = False
        host.pico.write(line)

    return say


CAUSES: dict[str, Callable[[LockstepHost, Rig], float | None]] = {
    "force limit": _overload,
    "one bad reading": lambda host, _: host.pico.break_converter("one-bad-crc"),
    "alarm": _last_words(command_line(messages.TRIP, 0xFFFF, [messages.ALARM])),
    "silent host": _last_words(PING_LINE),
    "stopped converter": lambda host, _: host.pico.break_converter("stopped"),
    "hung processor": lambda host, _: host.pico.hang(),
    "Ctrl-C": _last_words(b"\x03"),
}


def time_to_fall_s(host: LockstepHost, rig: Rig, name: str) -> float:
    """On a Pico with `SETTINGS`, which may be used again for the causes that follow."""
    pico = host.pico
    pico.break_converter("none")
    host.is_pinging = True
    host.start()
    host.setup.send_limits(host, replace(host.setup.calibration, force_limit_n=_LIMIT_N))
    host.run(0.05)
    assert pico.is_high(TRIP_PIN)
    began_s = pico.time_s
    began_s = CAUSES[name](host, rig) or began_s
    while pico.is_high(TRIP_PIN) and pico.time_s < began_s + 2:
        with suppress(RunError):  # A stream that has ended says why, again and again.
            host.run(0.01)
    changes = len(pico.pin_changes[TRIP_PIN])
    pico.run(1.5 if name == "hung processor" else 0.1)
    assert len(pico.pin_changes[TRIP_PIN]) == changes and not pico.is_high(TRIP_PIN)
    return pico.pin_changes[TRIP_PIN][-1][0] - began_s
