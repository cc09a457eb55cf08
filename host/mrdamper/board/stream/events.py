"""What happens in a stream besides samples.

Samples are numbered from 0 at the start of the stream, lost ones included, so that a number
divided by the rate is a time. An event happens just before its `sample`, and may reach the host a
little after that sample does.
"""

from dataclasses import dataclass
from typing import Any, Literal

from mrdamper.arrays import Int32s
from mrdamper.board.stream.calibration import Calibration
from mrdamper.estimators.patches import Patch
from mrdamper_core.state import FROZEN, REGRESSOR, REQUESTS, RESET, STARTED

LossCause = Literal["link", "host too slow", "overrun", "sensor", "reset", "log", "damage"]
FaultName = Literal["absent", "stopped", "bad CRC", "misconfigured"]
TripCause = Literal[
    "host silent",
    "force limit",
    "sensor failed",
    "wanted force stopped",
    "control overflow",
    "control diverged",
    "sensor clipped",
    "alarm",
    "reset",
    "stopped by host",
    "watchdog",
    "firmware failed",
    "log failed",
]

_SHORTEST_OUTAGE_S = 0.25


@dataclass(frozen=True)
class Loss:
    """The `missing` samples before `sample` never came. Across a reset, that is an estimate."""

    sample: int
    missing: int
    cause: LossCause

    @property
    def first(self) -> int:
        return self.sample - self.missing

    def is_outage(self, rate_hz: float) -> bool:
        """Whether the link was down. Noise on it costs a frame or two."""
        return self.cause == "link" and self.missing >= _SHORTEST_OUTAGE_S * rate_hz


@dataclass(frozen=True)
class Patched:
    """These words of the estimators' state were written."""

    sample: int
    runs: tuple[tuple[int, tuple[int, ...]], ...]

    @classmethod
    def of(cls, sample: int, patch: Patch) -> "Patched":
        return cls(sample, tuple((int(first), tuple(map(int, words))) for first, words in patch))

    @property
    def action(self) -> Literal["configure", "reset", "freeze", "resume"] | None:
        """What the words did. None if they only changed gains."""
        words = {first: values[0] for first, values in self.runs if values}
        if REGRESSOR in words:
            return "configure"
        if words.get(REQUESTS, 0) & RESET:
            return "reset"
        if FROZEN in words:
            return "freeze" if words[FROZEN] else "resume"
        return None


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The estimators' whole state, with the patches of all earlier samples applied."""

    sample: int
    state: Int32s

    @property
    def has_learnt(self) -> bool:
        """False from a reset of the estimators until their first prediction."""
        return bool(self.state[STARTED] and not self.state[REQUESTS] & RESET)


@dataclass(frozen=True)
class Recalibrated:
    """Blocks use this calibration from here on."""

    sample: int
    calibration: Calibration


@dataclass(frozen=True)
class DriveSet:
    """The commanded drive began to move to `level`."""

    sample: int
    level: float
    ramp_s: float


@dataclass(frozen=True)
class Fault:
    """The sensor failed. If it gives no more samples, the stream then raises `RunError`."""

    sample: int
    name: FaultName
    message: str


@dataclass(frozen=True)
class Trip:
    """The board turned the coil off on its own authority."""

    sample: int
    cause: TripCause
    message: str


@dataclass(frozen=True)
class TripCleared:
    """The coil may be driven again."""

    sample: int


@dataclass(frozen=True)
class Reconnected:
    """The link is back. The settings are as they were, but any drive from the host has ended.

    If the board `was_reset`, the estimators begin again.
    """

    sample: int
    was_reset: bool
    message = "The link broke and was restored. That ends any drive that the computer had set."


@dataclass(frozen=True)
class Triggered:
    """The trigger input had an edge between the sample before and this one.

    If it fell `in_gap`, among lost samples, it may have been anywhere in that gap.
    """

    sample: int
    rising: bool
    in_gap: bool = False


@dataclass(frozen=True, eq=False)
class ControlStarted:
    """The board began to make the damper follow `law`, from this `state` of the controller."""

    sample: int
    law: dict[str, Any]
    state: Int32s


@dataclass(frozen=True, eq=False)
class ControlSnapshot:
    """The controller's memory."""

    sample: int
    state: Int32s


@dataclass(frozen=True)
class ControlStopped:
    """The board no longer controls the damper, and the coil is off."""

    sample: int


Event = (
    Loss
    | Patched
    | Snapshot
    | Recalibrated
    | DriveSet
    | Fault
    | Trip
    | TripCleared
    | Reconnected
    | Triggered
    | ControlStarted
    | ControlSnapshot
    | ControlStopped
)


@dataclass(frozen=True, kw_only=True)
class Health:
    """The board's own account, since the stream began. `clock_s` is its clock at `sample`.

    `overruns` are samples that the loop was too slow for, `dropped` those that it estimated but
    the host was too slow for, and `bad_samples` those that the sensor rejected. The recent motion
    determines `excited_terms` directions of θ.
    """

    sample: int = 0
    clock_s: float = 0.0
    worst_step_us: int = 0
    overruns: int = 0
    dropped: int = 0
    bad_samples: int = 0
    clipped: int = 0
    saturations: int = 0
    excited_terms: int = 0
    bad_commands: int = 0
    bad_frames: int = 0
    lost_samples: int = 0
    heap_free_bytes: int = 0
    duty: float = 0.0
    trip: TripCause | None = None
