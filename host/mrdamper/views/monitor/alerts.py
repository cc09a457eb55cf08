"""The banners above the plots: what an engineer should know before trusting them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from mrdamper.board.stream.description import Description
from mrdamper.board.stream.events import DriveSet
from mrdamper.views.monitor.forms import in_labels
from mrdamper.views.monitor.log import ALARMS, Entry
from mrdamper.views.monitor.scene import Scene
from mrdamper.warning import coded

# The stream words these once, at their first time. The log has every time.
_IN_THE_LOG = ("trip", "sensor-fault", "reconnected")
# Shares of the highest drive: a driver's gain may be a little out, but off is off.
_TOLERANCE_ON, _TOLERANCE_OFF = 0.1, 0.02
_COIL_SETTLING_S, _AVERAGED_S = 0.5, 0.2


@dataclass(frozen=True)
class Alert:
    """`occasion` is the sample at which it happened, if it can happen again."""

    text: str
    status: Literal["hint", "warning", "bad"] = "warning"
    occasion: int | None = None

    @property
    def key(self) -> str:
        """By which a page knows that it was dismissed. The counts in its text may run on."""
        return f"{self.occasion} {re.sub(r'[0-9.]+', '', self.text)}"


def alerts_of(scene: Scene, drive_disagrees: bool) -> Iterator[Alert]:
    yield from (Alert(str(error), "bad") for error in scene.facts["errors"])
    if drive_disagrees and scene.facts["calibration"].coil:
        cause = scene.output.cause
        yield replace(_disagreement(scene), occasion=cause.sample if cause else None)
    alarms = [entry for entry in scene.entries if entry.kind in ALARMS]
    times = Counter(entry.text for entry in alarms)
    for text, entry in {entry.text: entry for entry in alarms}.items():
        if _still_holds(entry, scene):
            again = f" That has happened {times[text]} times." if times[text] > 1 else ""
            said = f"At {entry.sample / scene.rate_hz:.1f} s: {text}{again}"
            yield Alert(said, occasion=entry.sample)
    for warning in scene.warnings:
        if coded(warning).code not in _IN_THE_LOG:
            yield Alert(warning)
    if (control := scene.facts.get("control")) and control.is_on and (session := control.session):
        yield from (Alert(in_labels(warning)) for warning in session.warnings)


def _still_holds(alarm: Entry, scene: Scene) -> bool:
    """A trip holds until it is cleared, and the coil is off after an outage until it is driven."""
    if alarm.kind == "trip" and not scene.output.trip:
        return False
    return alarm.kind == "fault" or alarm.sample >= scene.output.driven_at


def drive_disagrees(scene: Scene, description: Description) -> bool:
    """Whether the measured drive is not what the board has been giving for a while."""
    output = scene.output
    if scene.drive is None or not (scene.blocks[-1].drive_is_measured and description.has_coil):
        return False
    if output.is_controlled:
        return False
    if cause := output.cause:
        ramp_s = cause.ramp_s if isinstance(cause, DriveSet) else 0
        if scene.time_s < cause.sample / scene.rate_hz + ramp_s + _COIL_SETTLING_S:
            return False
    recent = scene.last_blocks(_AVERAGED_S)[-1]
    assert recent.drive is not None
    measured, calibration = abs(recent.drive.mean()), recent.calibration
    if (coil := calibration.coil) and coil.unit == calibration.drive_unit:
        tolerance = _TOLERANCE_ON if output.is_on else _TOLERANCE_OFF
        return bool(abs(measured - output.level) > tolerance * coil.maximum)
    # With no common unit, only on and off can be compared.
    assert calibration.drive
    highest = abs(calibration.drive.per_count * description.channels["drive"].high)
    return not output.is_on and bool(measured > _TOLERANCE_OFF * highest)


def _disagreement(scene: Scene) -> Alert:
    if scene.output.is_on:
        return Alert(
            "The measured drive is not what the board gives. Check the driver's power and wiring, "
            "and `mrdamper calibrate --coil`."
        )
    if scene.facts.get("has_supply"):
        return Alert(
            "The virtual rig's bench supply drives the coil. Coil off disconnects it, and so does "
            "Set drive.",
            "hint",
        )
    return Alert(
        "The board's output is off, but the coil has a drive from elsewhere, such as a bench "
        "supply. Coil off cannot turn that off."
    )
