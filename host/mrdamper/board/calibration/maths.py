"""Works out a calibration from known loads and positions, a certificate, or a moving specimen."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mrdamper.board.device.readings import Reading
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.description import Channel
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import Scale
from mrdamper.messages import option
from mrdamper.records import direction
from mrdamper.records.units import find_unit, split_factor

UNITS = {"displacement": "mm", "force": "N"}

#: The gain must be known to this, at two standard errors.
GAIN_TOLERANCE = 0.005
# Below this share of the converter's range, a span says too little about the rest of it.
_SMALLEST_SPAN_SHARE = 0.005
_WORST_NONLINEARITY = 0.02
_WORST_SPRING_MISFIT = 0.03
_LONGEST_DELAY_S = 0.02
# The sign is stored for good, and a delay that is not yet calibrated opens a spring's loop.
_THINNEST_LOOP = 0.25


def parse_quantity(text: str, *bases: str) -> tuple[float, str]:
    """`2kg` as (19.6133, "N"). A bare number is in the first of `bases`."""
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number, bases[0]
    factor, spelling = split_factor(text)
    if not (unit := find_unit(spelling, bases)):
        raise InputError(
            f"{text!r} is not understood. Give a number with a unit such as {bases[0]}."
        )
    return factor * unit.factor, unit.base


def parse_sensitivity(text: str, *bases: str) -> tuple[float, str]:
    """`2kN/V`, `500N/10mV` or `40mV/mm`, as so many of one of `bases` for each volt."""
    above, slash, below = map(str.strip, text.partition("/"))
    for value, volts in ((above, below), (below, above)) if slash else ():
        try:
            amount, base = parse_quantity(value, *bases)
            amount_v, _ = parse_quantity(volts, "V")
        except InputError:
            continue
        if amount and amount_v and (value[-1] + volts[-1]).isalpha():
            return amount / amount_v, base
    raise InputError(
        f"The sensitivity {text!r} is not understood. Write it like 2{bases[0]}/V, or like "
        f"500{bases[0]}/10mV for a bridge that gives 10 mV at its rated 500 {bases[0]}."
    )


def parse_count_size(text: str) -> float:
    """`5um/count` or `200counts/mm`, as the mm in one of an encoder's counts."""
    above, _, below = map(str.strip, text.partition("/"))
    for length, counts in ((above, below), (below, above)):
        if (number := re.fullmatch(r"(.*?)\s*counts?", counts, re.I)) and length[-1:].isalpha():
            with suppress(ValueError, ZeroDivisionError):
                if size_mm := parse_quantity(length, "mm")[0] / float(number[1] or 1):
                    return size_mm
    raise InputError(
        f"The displacement is an encoder, and {text!r} is not the size of its count. Write it like "
        "5um/count or 200counts/mm. There are four counts to each of its lines."
    )


def thermometer(text: str, channel: Channel) -> Scale:
    """The line through two points of a datasheet, such as `0C=500mV,25C=750mV`."""
    try:
        points = [point.split("=") for point in text.split(",")]
        first_c, second_c = (float(degrees.strip().rstrip("°C")) for degrees, _ in points)
        first_v, second_v = (parse_quantity(volts, "V")[0] for _, volts in points)
        per_volt = (second_c - first_c) / (second_v - first_v)
        zero_v = first_v - first_c / per_volt
    except (ValueError, ZeroDivisionError, InputError):
        raise InputError(
            f"The thermometer {text!r} is not understood. Give two different points in degrees "
            "Celsius, like 0C=500mV,25C=750mV."
        ) from None
    return Scale(per_volt * channel.volts_per_count, zero_v / channel.volts_per_count)


def spanned(scale: Scale, points: Sequence[tuple[float, Reading]]) -> tuple[Scale, float]:
    """The gain that takes the zero through these known values, and their worst miss of that line.

    The miss is a share of the largest value.
    """
    for _, reading in points:
        check_steady(reading)
    values = np.array([value for value, _ in points])
    counts = np.array([reading.mean - scale.zero_counts for _, reading in points])
    value, reading = points[int(np.argmax(np.abs(values)))]
    _check_span(value, reading, abs(reading.mean - scale.zero_counts))
    per_count = float(values @ values / (values @ counts))
    nonlinearity = float(np.abs(counts * per_count - values).max() / abs(value))
    if nonlinearity > _WORST_NONLINEARITY:
        raise InputError(
            f"The {reading.name} readings miss a straight line by {nonlinearity:.1%}. Look for a "
            "mistyped value or something that binds, and measure again."
        )
    return replace(scale, per_count=per_count), nonlinearity


def check_steady(reading: Reading) -> None:
    if reading.clipped:
        raise InputError(
            f"The {reading.name} is clipped in {reading.clipped} of {len(reading.counts)} samples. "
            "Use a smaller value, or lower the amplifier's gain."
        )
    if reading.moves:
        raise InputError(
            f"The {reading.name} is not steady. Stop the actuator, let everything settle, and "
            "measure again."
        )


def _check_span(value: float, reading: Reading, span_counts: float) -> None:
    # The zero was measured in the same way, and is as uncertain.
    error_counts = 2 * math.sqrt(2) * reading.mean_error
    needed = error_counts / GAIN_TOLERANCE
    if not reading.channel.is_encoder:
        needed = max(needed, _SMALLEST_SPAN_SHARE * reading.span)
    if span_counts >= needed:
        return
    unit = UNITS[reading.name]
    remedy = "Check that it is applied, and that the sensor is wired and powered."
    if span_counts > 5 * error_counts:
        remedy = f"Use {1.1 * abs(value) * needed / span_counts:.2g} {unit} or more."
    moved = f"{span_counts / reading.span:.3%} of its range"
    if reading.channel.is_encoder:
        moved = f"{span_counts:.0f} counts"
    raise InputError(
        f"{value:g} {unit} moves the {reading.name} by only {moved}: too small a span for a gain "
        f"good to {GAIN_TOLERANCE:.1%}. {remedy}"
    )


def delay_on_spring(readings: Mapping[str, Reading]) -> float:
    """How long the force lags the displacement, in seconds, while a spring is being cycled."""
    x, force = _moving(readings, "spring")
    window = np.hanning(len(x.counts))
    x_spectrum, force_spectrum = (
        np.fft.rfft((each.counts - np.average(each.counts, weights=window)) * window)
        for each in (x, force)
    )
    frequency_rad_s = 2 * np.pi * np.fft.rfftfreq(len(window), 1 / x.rate_hz)
    cross = force_spectrum * x_spectrum.conj()
    cross *= np.sign(cross.real.sum())
    # A delay turns each frequency's phase in proportion: fit that slope, where the motion is.
    weights = np.abs(x_spectrum) ** 4 * frequency_rad_s
    delay_s = float(-weights @ np.angle(cross) / (weights @ frequency_rad_s))
    shifted = x_spectrum * np.exp(-1j * frequency_rad_s * delay_s)
    stiffness = np.vdot(shifted, force_spectrum).real / np.vdot(shifted, shifted).real
    misfit = np.linalg.norm(force_spectrum - stiffness * shifted) / np.linalg.norm(force_spectrum)
    noise = math.hypot(*(each.noise / each.counts.std() for each in (x, force)))
    if misfit > _WORST_SPRING_MISFIT + 1.5 * noise or abs(delay_s) > _LONGEST_DELAY_S:
        raise InputError(
            "The force is not that of a spring, so its lag is not the channels' own. Mount a "
            f"steel spring with no slack in place of the damper, or give {option('force_delay')}."
        )
    return delay_s


def is_reversed(readings: Mapping[str, Reading], calibration: Calibration) -> bool:
    """Whether the damper that is being cycled seems to give energy rather than take it."""
    x, force = _moving(readings, "damper")
    at = np.arange(len(x.counts))
    in_step = np.interp(at + calibration.force_delay_s * x.rate_hz, at, force.counts)
    correlation = direction.damping_correlation(
        calibration.displacement.per_count * x.counts,
        calibration.force.per_count * in_step,
        thinnest=_THINNEST_LOOP,
    )
    if abs(correlation) < direction.LEAST_CORRELATION:
        raise InputError(
            "The loop is too thin to tell the force's sign. Mount the damper, give it a longer "
            "stroke or some drive, and check again."
        )
    return direction.is_reversed(correlation)


def _moving(readings: Mapping[str, Reading], specimen: str) -> tuple[Reading, Reading]:
    pair = readings["displacement"], readings["force"]
    for reading in pair:
        if reading.clipped:
            raise InputError(f"The {reading.name} is clipped. Use a shorter stroke.")
        if not reading.moves:
            raise InputError(
                f"The {reading.name} hardly changes. Mount the {specimen}, start the actuator on "
                "a sine, and try again."
            )
    return pair
