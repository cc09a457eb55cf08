"""The virtual rig's text commands, as `mrdamper rig` takes them in its flags and on its input."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import cast, get_args

from mrdamper.errors import InputError
from mrdamper_hil import signals
from mrdamper_hil.actuator import Mounted
from mrdamper_hil.benches import Bench
from mrdamper_hil.rig import Rig
from mrdamper_hil.signals import Signal

HELP = """\
move hold MM | sine MM HZ | triangle MM HZ | chirp MM HZ HZ S | noise MM HZ HZ SEED | file PATH
supply hold V | ramp V V S | steps V V S | off
mount damper | spring | nothing
load N
strength FACTOR
shake
enable on | off
unplug | plug | reset | quit
Numbers left off the end take usual values."""

# For each kind of signal: what builds it, and the numbers to use where none are given.
_Kinds = Mapping[str, tuple[Callable[..., Signal], Sequence[float]]]


def parse_motion(text: str, bench: Bench) -> Signal:
    """A motion in mm, from words such as "sine 0.25 12"."""
    kind, _, path = text.strip().partition(" ")
    if kind == "file":
        return _measured_motion(path.strip())
    amplitude, frequency, band = bench.amplitude_mm, bench.frequency_hz, bench.band_hz
    kinds: _Kinds = {
        "hold": (signals.constant, [0]),
        "sine": (signals.sine, [amplitude, frequency]),
        "triangle": (signals.triangle, [amplitude, frequency]),
        "chirp": (
            lambda mm, start_hz, end_hz, s: signals.chirp(mm, start_hz, end_hz, _time(s)),
            [amplitude, *band, 10],
        ),
        "noise": (
            lambda mm, low_hz, high_hz, seed: signals.noise(mm, low_hz, high_hz, abs(int(seed))),
            [1.5 * amplitude, *band, 0],
        ),
    }
    return _parse_signal(text, kinds)


def parse_supply(text: str, bench: Bench) -> Signal | None:
    """A bench supply's programme in the coil's unit, from words such as "ramp 0 10 20"."""
    if text.strip() == "off":
        return None
    coil = bench.coil
    kinds: _Kinds = {
        "hold": (signals.constant, [coil.maximum]),
        "ramp": (lambda start, end, s: signals.ramp(start, end, _time(s)), [0, coil.maximum, 20]),
        "steps": (lambda low, high, s: signals.steps([low, high], _time(s)), [0, coil.maximum, 1]),
    }
    supply = _parse_signal(text, kinds)
    if not all(0 <= float(word) <= coil.full_duty for word in text.split()[1:3]):
        raise InputError(f"The supply gives 0 to {coil.full_duty:g} {coil.unit}, not {text!r}.")
    return supply


def dispatch(line: str, rig: Rig) -> None:
    """Carry out one of the commands in `HELP` that concern the rig itself."""
    verb, _, rest = line.strip().partition(" ")
    if verb == "move":
        rig.move(parse_motion(rest, rig.bench))
    elif verb == "supply":
        rig.supply = parse_supply(rest, rig.bench)
    elif verb == "mount" and rest.strip() in get_args(Mounted):
        rig.actuator.mounted = cast(Mounted, rest.strip())
    elif verb == "load":
        rig.load_n = _number(rest)
    elif verb == "shake":
        rig.shake_table.shake()
    elif verb == "strength":
        rig.actuator.strength = _number(rest)
    else:
        raise InputError(f"The rig does not understand {line.strip()!r}. It takes:\n{HELP}")


def _measured_motion(path: str) -> Signal:
    from mrdamper.io.read import read_record  # brings in pandas

    record = read_record(path, need_force=False)
    return signals.looped(record.displacement_mm - record.displacement_mm.mean(), record.rate_hz)


def _parse_signal(text: str, kinds: _Kinds) -> Signal:
    kind, *words = text.split() or [""]
    if kind not in kinds:
        raise InputError(f"There is no signal {kind!r}. Choose from {', '.join(kinds)}.")
    build, usual = kinds[kind]
    if len(words) > len(usual):
        example = " ".join(f"{number:g}" for number in usual)
        raise InputError(f"{text!r} has too many numbers. Write it like '{kind} {example}'.")
    return build(*map(_number, words), *usual[len(words) :])


def _number(word: str) -> float:
    try:
        if math.isfinite(number := float(word)):
            return number
    except ValueError:
        pass
    raise InputError(f"{word!r} is not a number. Give plain numbers, in mm, Hz, s, V or N.")


def _time(seconds: float) -> float:
    if seconds <= 0:
        raise InputError(f"A signal's time must be above 0 s, not {seconds:g}.")
    return seconds
