"""What a page shows at one instant, whether it comes from a board or from a recording."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

from mrdamper.arrays import Floats
from mrdamper.estimators.regressor import Regressor
from mrdamper.stream.block import Block
from mrdamper.stream.description import Description
from mrdamper.stream.events import DriveSet, Fault, Loss, Reconnected, Trip
from mrdamper.stream.run_view import Status

MOMENT_PERIOD_S = 0.1

#: What was typed into a form, by the name of each field.
Fields = Mapping[str, str]
Phase = Literal["waiting", "live", "silent", "ended", "playing", "paused"]


@dataclass(frozen=True, eq=False)
class Moment:
    """One point of the histories. Moments are numbered in order, and `block` is the newest."""

    number: int
    status: Status
    block: Block

    @property
    def time_s(self) -> float:
        return self.status.next_sample / self.block.rate_hz

    @cached_property
    def theta(self) -> dict[str, Floats] | None:
        return self.block.theta

    @cached_property
    def drive(self) -> float | None:
        drive = self.block.drive
        return None if drive is None else float(drive[-1])


@dataclass(frozen=True)
class Entry:
    """A line of the log."""

    time_s: float
    text: str
    kind: Literal["note", "action", "trouble"] = "action"


@dataclass(frozen=True, kw_only=True)
class Scene:
    """Everything up to `end_sample`. Before the first sample, there are no `moments`.

    `facts` are whatever else the source's own controls show.
    """

    phase: Phase
    regressor: Regressor
    end_sample: int
    blocks: Sequence[Block]
    moments: Sequence[Moment]
    entries: Sequence[Entry]
    facts: Mapping[str, Any] = field(default_factory=dict)

    @property
    def time_s(self) -> float:
        return self.end_sample / self.regressor.front.rate_hz

    def recent_moments(self, span_s: float, most: int) -> list[Moment]:
        """Thinned by their numbers, so that a history does not shimmer as it scrolls."""
        first = bisect_left(self.moments, self.time_s - span_s, key=lambda moment: moment.time_s)
        moments = self.moments[first:]
        stride = 1 << (len(moments) // most).bit_length()
        return [*(each for each in moments[:-1] if each.number % stride == 0), *moments[-1:]]


class Source(Protocol):
    """Shared by all pages. Nothing here may wait: the server has one thread."""

    @property
    def description(self) -> Description: ...

    def scene(self) -> Scene: ...

    def dispatch(self, control: str, fields: Fields) -> Future[str]:
        """Carry out a control. The outcome is a few words for the user, or a `MrdamperError`."""

    def keep_alive(self) -> None:
        """A page with controls has shown a sign of life."""

    def close(self) -> None: ...


def entries_of(block: Block) -> Iterator[Entry]:
    """Those of the board's events that a person would want to know of."""
    for event in block.events:
        time_s = event.sample / block.rate_hz
        match event:
            case Trip() | Fault():
                yield Entry(time_s, event.message, "trouble")
            case Loss():
                yield Entry(time_s, f"{event.missing} samples lost: {event.cause}.", "trouble")
            case Reconnected():
                cause = "The board restarted" if event.was_reset else "The link is back"
                yield Entry(time_s, f"{cause}, with the coil off.", "trouble")
            case DriveSet() if event.level and (coil := block.calibration.coil):
                ramp = f" over {event.ramp_s:g} s" if event.ramp_s else ""
                yield Entry(time_s, f"Drive set to {event.level:.4g} {coil.unit}{ramp}.")
            case DriveSet():
                ramp = f"ramping off over {event.ramp_s:g} s" if event.ramp_s else "off"
                yield Entry(time_s, f"Coil {ramp}.")
