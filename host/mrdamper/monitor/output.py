"""What the board gives the coil at any sample, by the stream's own account."""

from collections.abc import Iterable
from dataclasses import dataclass

from mrdamper.stream.calibration import CoilCalibration
from mrdamper.stream.events import (
    ControlStarted,
    ControlStopped,
    DriveSet,
    Health,
    Reconnected,
    Trip,
    TripCause,
    TripCleared,
)

CoilEvent = DriveSet | Trip | TripCleared | Reconnected | ControlStarted | ControlStopped


@dataclass(frozen=True)
class Output:
    """`level` is in the coil's unit. `cause` is the last event that changed it, if one is known."""

    level: float
    trip: TripCause | None
    cause: CoilEvent | None
    is_ramping: bool

    @property
    def is_on(self) -> bool:
        return self.level > 0 or self.is_ramping or isinstance(self.cause, ControlStarted)


def output_at(
    sample: int,
    health: Health,
    events: Iterable[CoilEvent],
    coil: CoilCalibration | None,
    rate_hz: float,
) -> Output:
    """The board's last `health`, brought up to date by the `events` so far, which are in order.

    Health comes only ten times a second, and not at all through an outage.
    """
    level, trip, cause = health.duty * coil.full_duty if coil else 0.0, health.trip, None
    for event in events:
        cause = cause if isinstance(event, TripCleared) else event
        if event.sample < health.sample:
            continue
        match event:
            case DriveSet(ramp_s=0):
                level = event.level
            case Trip():
                level, trip = 0.0, event.cause
            case TripCleared():
                trip = None
            case Reconnected(was_reset=True):
                level, trip = 0.0, None
            case Reconnected() | ControlStopped():
                level = 0.0
    is_ramping = isinstance(cause, DriveSet) and sample < cause.sample + cause.ramp_s * rate_hz
    return Output(level, trip, cause, is_ramping)
