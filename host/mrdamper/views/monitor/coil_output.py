"""What the board gives the coil at any sample, by the stream's own account."""

from collections.abc import Iterable
from dataclasses import dataclass

from mrdamper.board.stream.block import Block
from mrdamper.board.stream.events import (
    ControlStarted,
    ControlStopped,
    DriveSet,
    Health,
    Reconnected,
    Trip,
    TripCause,
    TripCleared,
)


@dataclass(frozen=True)
class FoundOff:
    """The first samples after an outage have no drive. The board says why a little later."""

    sample: int


CoilEvent = DriveSet | Trip | TripCleared | Reconnected | ControlStarted | ControlStopped | FoundOff


@dataclass(frozen=True)
class CoilOutput:
    """`level` is in the coil's unit. `cause` is the last event that changed it, if one is known.

    `driven_at` is the sample of the last command that energised the coil.
    """

    level: float
    trip: TripCause | None
    cause: CoilEvent | None
    is_ramping: bool = False
    is_controlled: bool = False
    driven_at: int = -1

    @property
    def is_on(self) -> bool:
        return self.level > 0 or self.is_ramping or self.is_controlled


def drive_has_gone(before: Block, after: Block) -> bool:
    """Whether it is under half of what it was, across an outage, and no controller chose that."""
    if before.drive is None or after.drive is None or after.control_counts is not None:
        return False
    return bool(abs(after.drive[0]) < abs(before.drive[-1]) / 2)


def output_at(
    sample: int,
    health: Health,
    events: Iterable[CoilEvent],
    block: Block,
) -> CoilOutput:
    """The board's last `health`, brought up to date by the `events` so far, which are in order.

    `block` is the newest. Health comes only ten times a second, and not at all through an outage.
    """
    coil, rate_hz = block.calibration.coil, block.rate_hz
    level, trip, cause = health.duty * coil.full_duty if coil else 0.0, health.trip, None
    driven_at = -1
    for event in events:
        if isinstance(event, ControlStarted) or (isinstance(event, DriveSet) and event.level):
            driven_at = event.sample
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
            case Reconnected() | ControlStopped() | FoundOff():
                level = 0.0
    is_ramping = isinstance(cause, DriveSet) and sample < cause.sample + cause.ramp_s * rate_hz
    # A recording may begin under control.
    is_controlled = isinstance(cause, ControlStarted) if cause else block.control_counts is not None
    return CoilOutput(level, trip, cause, is_ramping, is_controlled, driven_at)
