"""Checks a board or a recording for what would spoil a test, and says what to do about each."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from mrdamper.board.calibration.maths import UNITS, is_reversed
from mrdamper.board.device.connection import Connection
from mrdamper.board.device.readings import Reading, read_channels
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.damage import Damage
from mrdamper.board.stream.description import Description
from mrdamper.board.stream.events import ControlStarted, Triggered
from mrdamper.board.stream.recording import Recording
from mrdamper.board.stream.warnings import StreamWarnings, clipping_remedy, unscaled_channels
from mrdamper.display import Displayed
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import Scale
from mrdamper.tables import Column, by_key
from mrdamper.warning import CodedWarning
from mrdamper_core.state import LAYOUT_VERSION

if TYPE_CHECKING:
    from mrdamper.board.stream.replay_check import ReplayCheck

_SHORTEST_S = 0.5
_RATE_TOLERANCE = 0.002
# The host sees blocks late by a time that varies, by about this much even at its best.
_ARRIVAL_JITTER_S = 0.03
_FEWEST_EFFECTIVE_BITS = 8
_SMALLEST_RANGE_SHARE = 0.02
_LARGEST_RANGE_SHARE = 0.9
_MAINS_HZ = (50, 60)
_HUM_IN_NOISE = 2
_UNSCALED = "V at the converter"


@dataclass(frozen=True, kw_only=True)
class ChannelReport:
    """Values are in `unit`. `range_used` is the share of the converter's span that was swept."""

    name: Annotated[str, Column("channel", lambda it: f"{it.name}, {it.unit}")]
    unit: str
    mean: Annotated[float, Column("mean")]
    peak_to_peak: Annotated[float, Column("peak to peak")]
    noise: Annotated[float, Column("noise RMS")]
    effective_bits: Annotated[float, Column("bits", lambda it: f"{it.effective_bits:.1f}")]
    range_used: Annotated[float, Column("range", lambda it: f"{it.range_used:.1%}")]
    clipped_samples: Annotated[int, Column("clipped")]
    moves: bool


@dataclass(frozen=True, kw_only=True)
class Diagnosis(Displayed):
    """`true_rate_hz` is by the board's clock, and `host_rate_hz` by this computer's, or NaN.

    Each of `warnings` names a problem and its remedy. Only a recording has a `replay` of its
    estimators, a `control_replay` if it was controlled, and any `damage`.
    """

    board: Description
    rate_hz: float
    true_rate_hz: float
    host_rate_hz: float
    samples: int
    lost_samples: int
    worst_step_us: int
    channels: tuple[ChannelReport, ...]
    warnings: tuple[str, ...]
    replay: "ReplayCheck | None" = None
    control_replay: "ReplayCheck | None" = None
    damage: tuple[Damage, ...] = ()
    triggers: tuple[Triggered, ...] = ()
    _figure, _index = "results.diagnosis_figure", ("name",)

    def summary(self) -> str:
        found = f"{len(self.warnings)} problems" if self.warnings else "no problem"
        return f"{found} in {self.samples} samples from {self.board.board}"

    def columns(self) -> dict[str, Any]:
        return by_key(ChannelReport, self.channels)

    def _computed(self) -> dict[str, Any]:
        return {"ok": not self.warnings}


def diagnose(source: Connection | Recording, seconds: float = 3.0) -> Diagnosis:
    """Check a board or a recording for noise, clipping, dead channels and a wrong rate.

    A recording is also checked for damage, and replayed bit for bit.

    Args:
        source: A connected board, or a `Recording`.
        seconds: How long to listen to a board, in s.

    Returns:
        A `Diagnosis`, with figures for its `channels`. Each of its `warnings` names a remedy.

    Example:
        >>> mrdamper.diagnose(mrdamper.open_recording("run.mrd")).replay.is_exact
        True
    """
    if isinstance(source, Recording):
        return _diagnose_recording(source)
    if not _SHORTEST_S <= seconds < math.inf:
        raise InputError(f"Listen for {_SHORTEST_S:g} s or more, not {seconds:g}. Try 10.")
    source.stop()  # Samples that have been waiting would spoil the timing.
    source.start()
    arrivals = [(block, time.perf_counter()) for block in source.stream(seconds)]
    source.stop()
    found = diagnose_blocks(source.description, *zip(*arrivals, strict=True))
    return replace(found, warnings=tuple(dict.fromkeys((*source.warnings, *found.warnings))))


def _diagnose_recording(recording: Recording) -> Diagnosis:
    from mrdamper.board.stream.control_replay import check_control_replay  # brings in LLVM
    from mrdamper.board.stream.replay_check import check_replay

    blocks = list(recording.blocks())
    found = diagnose_blocks(recording.description, blocks)
    warnings = [*recording.warnings, *found.warnings]
    replay = control_replay = None
    if recording.description.state_version != LAYOUT_VERSION:
        message = (
            "Another release's estimators made this recording, so it is not replayed. Its samples "
            f"are good; for a replay, use mrdamper {recording.about['mrdamper']}."
        )
        warnings.append(CodedWarning("not-replayed", message))
    else:
        replay = check_replay(blocks)
    try:
        if recording.events(ControlStarted):
            control_replay = check_control_replay(blocks)
    except InputError as error:
        warnings.append(CodedWarning("not-replayed", error))
    if any(it and (it.different or it.states_different) for it in (replay, control_replay)):
        message = (
            "The replay differs from what the board computed. Either the file was altered, or the "
            "firmware is not this release's: run `mrdamper flash`."
        )
        if any(damage.events for damage in recording.damage):
            message = "The replay differs, as it must if a damaged event changed the estimators."
        warnings.append(CodedWarning("replay-differs", message))
    found = replace(found, replay=replay, control_replay=control_replay, damage=recording.damage)
    return replace(found, warnings=tuple(warnings))


def diagnose_blocks(
    description: Description, blocks: Sequence[Block], arrivals_s: Sequence[float] = ()
) -> Diagnosis:
    """`arrivals_s` is when each block came, by this computer's clock."""
    readings = read_channels(blocks, description.channels)
    last = blocks[-1]
    stream_warnings = StreamWarnings(description)
    for block in blocks:
        stream_warnings.add(block)
    clocks_s = {it.health.sample: it.health.clock_s for it in blocks if it.health.sample}
    true_rate_hz = _rate_from_stamps(list(clocks_s), list(clocks_s.values()), last.rate_hz)
    host_rate_hz, host_tolerance = _rate_by_host(blocks, arrivals_s)
    in_volts = unscaled_channels(description, last.calibration)
    reports = tuple(_report(each, last.calibration, in_volts) for each in readings.values())
    rate_warnings = _rate_warnings(last, true_rate_hz, host_rate_hz, host_tolerance)
    warnings = [
        # A simulated converter has no clock of its own, and may be run as fast as the host reads.
        *(() if description.sensor == "virtual" else rate_warnings),
        *stream_warnings.warnings(),
        *(warning for report in reports for warning in _channel_warnings(report, readings)),
        *_pair_warnings(readings, last.calibration),
    ]
    return Diagnosis(
        board=description,
        rate_hz=last.rate_hz,
        true_rate_hz=true_rate_hz,
        host_rate_hz=host_rate_hz,
        samples=sum(map(len, blocks)),
        lost_samples=stream_warnings.lost_samples,
        worst_step_us=last.health.worst_step_us,
        channels=reports,
        triggers=tuple(it for block in blocks for it in block.events if isinstance(it, Triggered)),
        warnings=tuple(warnings),
    )


def _rate_by_host(blocks: Sequence[Block], arrivals_s: Sequence[float]) -> tuple[float, float]:
    """The rate, and the share by which it may be out."""
    if len(arrivals_s) < 3:
        return math.nan, math.nan
    ends = [block.first + len(block) for block in blocks]
    tolerance = _RATE_TOLERANCE + 3 * _ARRIVAL_JITTER_S / (arrivals_s[-1] - arrivals_s[0] + 1e-9)
    return _rate_from_stamps(ends, arrivals_s, blocks[-1].rate_hz), tolerance


def _rate_from_stamps(samples: Sequence[int], times_s: Sequence[float], about_hz: float) -> float:
    """A time stamp is only ever late, so take the promptest of the first and of the last third."""
    if len(samples) < 3:
        return math.nan
    lateness_s = np.array(times_s) - np.array(samples) / about_hz
    third = len(samples) // 3
    first, last = int(lateness_s[:third].argmin()), int(lateness_s[-third:].argmin()) - third
    elapsed_s = times_s[last] - times_s[first]
    return (samples[last] - samples[first]) / elapsed_s if elapsed_s > 0 else math.nan


def _rate_warnings(
    last: Block, true_rate_hz: float, host_rate_hz: float, host_tolerance: float
) -> Iterator[str]:
    if abs(true_rate_hz / last.rate_hz - 1) > _RATE_TOLERANCE:
        yield CodedWarning(
            "wrong-rate",
            f"The converter gives {true_rate_hz:.5g} samples a second, not {last.rate_hz:g}, so "
            "every velocity would be wrong. Check its clock against the board's settings.",
        )
    elif abs(host_rate_hz / last.rate_hz - 1) > host_tolerance:
        yield CodedWarning(
            "wrong-host-rate",
            f"By this computer's clock, {host_rate_hz:.4g} samples came each second, not "
            f"{last.rate_hz:g}. Close other programs and try again; if it stays so, the board's "
            "clock is wrong.",
        )
    if (busy := last.health.worst_step_us * 1e-6 * last.rate_hz) > 1 and last.health.overruns:
        yield CodedWarning(
            "board-overloaded",
            f"The board's worst step took {busy:.0%} of a sample's time. Lower the rate.",
        )


def _report(reading: Reading, calibration: Calibration, in_volts: list[str]) -> ChannelReport:
    scale, unit = getattr(calibration, reading.name), UNITS.get(reading.name)
    if scale is None or reading.name in in_volts:
        scale, unit = scale or Scale(reading.channel.volts_per_count), _UNSCALED
        unit = "counts" if reading.channel.is_encoder else unit
    per_count = abs(scale.per_count)
    swept = float(np.ptp(reading.counts))
    return ChannelReport(
        name=reading.name,
        unit=unit or str(calibration.drive_unit),
        mean=float(scale.to_units(reading.mean)),
        peak_to_peak=swept * per_count,
        noise=reading.noise * per_count,
        effective_bits=math.log2(reading.span / max(reading.noise * 12**0.5, 1)),
        range_used=swept / reading.span,
        clipped_samples=reading.clipped,
        moves=reading.moves,
    )


def _channel_warnings(report: ChannelReport, readings: dict[str, Reading]) -> Iterator[str]:
    name, reading = report.name, readings[report.name]
    if reading.channel.is_encoder:  # It has no noise and no range, and at rest is quite still.
        return
    if name == "drive" and report.unit == _UNSCALED:
        yield CodedWarning(
            "not-calibrated",
            "The drive channel is not calibrated. Run `mrdamper calibrate --drive-sensitivity`.",
        )
    if report.peak_to_peak == 0 and (name != "drive" or reading.clipped):
        yield CodedWarning(
            "dead-channel",
            f"The {name} is dead: it stays at {reading.mean:.0f} counts, without even noise. "
            "Check its wiring and its amplifier's power.",
        )
        return
    if report.effective_bits < _FEWEST_EFFECTIVE_BITS and not reading.clipped:
        yield CodedWarning(
            "noisy-channel",
            f"The {name} is noisy: {report.noise:.3g} {report.unit} RMS leaves "
            f"{report.effective_bits:.1f} bits. Look for a loose wire; use shielded, twisted "
            "pairs, away from the coil's."
            + " Sharp changes count as noise too, so check again at rest."
            * report.moves,
        )
    if hum_hz := _hum_hz(reading):
        yield CodedWarning(
            "mains-hum",
            f"The {name} picks up {hum_hz} Hz mains hum. Ground its shield at one end only.",
        )
    middle = (reading.channel.low + reading.channel.high) / 2
    reach = np.abs(reading.counts - middle).max() / (reading.span / 2)
    if name != "drive" and not reading.clipped and reach > _LARGEST_RANGE_SHARE:
        yield CodedWarning(
            "near-clipping",
            f"The {name} is within {1 - reach:.0%} of clipping. {clipping_remedy(name)}",
        )
    if name != "drive" and report.moves and report.range_used < _SMALLEST_RANGE_SHARE:
        yield CodedWarning(
            "small-range",
            f"The {name} uses only {report.range_used:.1%} of the converter's range. If this is "
            "the test's motion, raise its amplifier's gain.",
        )


def _hum_hz(reading: Reading) -> int | None:
    """Only a channel at rest can tell: under motion, a harmonic may fall on the mains."""
    frequency_hz, power = reading.spectrum()
    for mains_hz in _MAINS_HZ:
        seen_hz = abs(mains_hz - reading.rate_hz * round(mains_hz / reading.rate_hz))
        near = np.abs(frequency_hz - seen_hz) <= max(0.5, 2 * frequency_hz[1])
        hum = power[near].sum() / len(power)
        if seen_hz > 5 and hum > max(_HUM_IN_NOISE**2 * reading.noise**2, power.mean() / 2, 1):
            return mains_hz
    return None


def _pair_warnings(readings: dict[str, Reading], calibration: Calibration) -> Iterator[str]:
    x, force = readings["displacement"], readings["force"]
    for moving, still in ((x, force), (force, x)):
        is_alive = np.ptp(still.counts) > 0 and still.counts.std() < 2 * still.noise
        if not moving.moves or _hum_hz(moving):
            continue
        if still.channel.is_encoder and not still.moves:
            yield CodedWarning(
                "channel-still",
                "The force changes, but the encoder does not count. If the damper is moving, check "
                "the encoder's supply, and both of its wires.",
            )
        elif is_alive:
            yield CodedWarning(
                "channel-still",
                f"The {moving.name} changes, but the {still.name} shows only noise. If the damper "
                f"is mounted, check the {still.name} sensor's wiring and excitation.",
            )
    with suppress(InputError):  # At rest, there is no sign to check.
        if is_reversed(readings, calibration):
            yield CodedWarning(
                "sign-reversed",
                "The damper seems to give energy, so the force or the displacement is reversed. "
                "Run `mrdamper calibrate --check-sign` while it moves.",
            )
