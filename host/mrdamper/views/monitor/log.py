"""The stream's events and the host's marks, as lines of the page's log."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from mrdamper.board.stream.block import Block
from mrdamper.board.stream.events import (
    ControlStarted,
    ControlStopped,
    DriveSet,
    Event,
    Fault,
    Loss,
    Patched,
    Reconnected,
    Trip,
    TripCleared,
)
from mrdamper.board.stream.marks import Note, StageBegan
from mrdamper.estimators.settings import EstimatorSettings

GAINS = {
    "forgetting": "RLS forgetting",
    "lms_gain": "LMS gain",
    "projection_gain": "Projection gain",
    "projection_alpha": "Projection alpha",
}
ALARMS = ("fault", "trip", "outage")
_ACTIONS = {
    "freeze": "Estimators frozen.",
    "resume": "Estimators learning again.",
    "reset": "Estimators reset.",
    "configure": "Estimators set up anew.",
}
# Changes of drive that follow one another this fast, and this often, are no person's.
_BURST_GAP_S, _SHORTEST_BURST = 0.5, 8


@dataclass(frozen=True)
class Entry:
    """What happened just before `sample`. Those of `ALARMS` also get a banner."""

    sample: int
    text: str
    kind: Literal["note", "action", "drive", "loss", "fault", "trip", "outage"] = "action"


def entry_of_event(event: Event, block: Block) -> Entry | None:
    """None for an event that no person would want to know of."""
    sample = event.sample
    match event:
        case Trip():
            return Entry(sample, event.message, "trip")
        case Fault():
            return Entry(sample, event.message, "fault")
        case Reconnected():
            cause = "The board restarted" if event.was_reset else "The link broke and is back"
            return Entry(
                sample, f"{cause}, with the coil off unless the board is deployed.", "outage"
            )
        case Loss() if event.is_outage(block.rate_hz):
            down = f"The link went down for {event.missing / block.rate_hz:.1f} s"
            return Entry(event.first, f"{down}: {event.missing} samples lost.", "loss")
        case Loss():
            return Entry(event.first, f"{event.missing} samples lost: {event.cause}.", "loss")
        case TripCleared():
            return Entry(sample, "Trip cleared.")
        case DriveSet() if event.level and (coil := block.calibration.coil):
            ramp = f" over {event.ramp_s:g} s" if event.ramp_s else ""
            return Entry(sample, f"Drive set to {event.level:.4g} {coil.unit}{ramp}.", "drive")
        case DriveSet():
            ramp = f"ramping off over {event.ramp_s:g} s" if event.ramp_s else "off"
            return Entry(sample, f"Output {ramp}.", "drive")
        case Patched(action=None):
            gains = (f"{GAINS[name]} {gain:g}" for name, gain in gains_of(block.settings).items())
            return Entry(sample, f"{', '.join(gains)}.")
        case Patched(action=str(action)):
            return Entry(sample, _ACTIONS[action])
        case ControlStarted():
            return Entry(sample, f"Control started: {event.law['description']}.")
        case ControlStopped() if any(_ends_at(sample, other) for other in block.events):
            return Entry(sample, "Control stopped while no samples came.")
        case ControlStopped():
            return Entry(sample, "Control stopped.")
    return None


def _ends_at(sample: int, event: Event) -> bool:
    return isinstance(event, Loss) and event.sample == sample


def entry_of_mark(mark: Note | StageBegan) -> Entry:
    if isinstance(mark, Note):
        return Entry(mark.sample, mark.text, "note")
    return Entry(mark.sample, f"{mark.name[:1].upper()}{mark.name[1:]}.")


def condensed(entries: Iterable[Entry], rate_hz: float) -> list[Entry]:
    """With one line for each burst of changes of drive, of which a sweep makes thousands."""
    groups: list[list[Entry]] = []
    for entry in entries:
        last = groups[-1][-1] if groups else None
        is_close = last and entry.sample - last.sample < _BURST_GAP_S * rate_hz
        if last and is_close and entry.kind == last.kind == "drive":
            groups[-1].append(entry)
        else:
            groups.append([entry])
    lines = []
    for group in groups:
        if len(group) >= _SHORTEST_BURST:
            text = f"{len(group) - 1} changes of drive."
            lines += [Entry(group[0].sample, text, "drive"), group[-1]]
        else:
            lines += group
    return lines


def gains_of(settings: EstimatorSettings) -> dict[str, float]:
    gains = {name: getattr(settings, name) for name in GAINS}
    return gains | {"forgetting": settings.forgetting_factor}
