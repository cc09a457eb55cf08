"""What a page shows at one instant, whether it comes from a board or from a recording."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Protocol

from mrdamper.arrays import Floats
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.description import Description
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.board.stream.run_view import ControlSpell, Status
from mrdamper.estimators.regressor import Regressor
from mrdamper.views.monitor.coil_output import CoilOutput
from mrdamper.views.monitor.log import Entry

MOMENT_PERIOD_S = 0.1
STOPS = ("coil_off", "stop_control")

#: What was typed into a form, by the name of each field.
Fields = Mapping[str, str]
Phase = Literal["waiting", "live", "silent", "ended", "playing", "paused", "gap"]
#: A page has been asked for, has drawn its first frame, or has drawn another.
SignOfLife = Literal["loading", "loaded", "answered"]


@dataclass(frozen=True, eq=False)
class Moment:
    """One point of the histories. Moments are numbered in order, and `block` is the newest."""

    number: int
    status: Status
    block: Block

    @property
    def sample(self) -> int:
        return self.block.end_sample

    @property
    def time_s(self) -> float:
        return self.sample / self.block.rate_hz

    @property
    def lost_samples(self) -> int:
        return self.sample - self.status.first_sample - self.status.samples

    @cached_property
    def theta(self) -> dict[str, Floats] | None:
        return self.block.theta

    @cached_property
    def drive(self) -> float | None:
        drive = self.block.drive
        return None if drive is None else float(drive[-1])


@dataclass(frozen=True, kw_only=True)
class Scene:
    """The stream as it stood at `end_sample`. Before the first sample, there are no `moments`.

    The last of the `blocks` may reach beyond it, and a replay has `later_entries` in its log.
    `facts` are whatever else the source's own controls show.
    """

    phase: Phase
    regressor: Regressor
    end_sample: int
    blocks: Sequence[Block]
    moments: Sequence[Moment]
    entries: Sequence[Entry]
    later_entries: Sequence[Entry]
    output: CoilOutput
    lost_samples: int
    is_frozen: bool
    warnings: Sequence[str]
    facts: Mapping[str, Any]

    @property
    def rate_hz(self) -> float:
        return self.regressor.front.rate_hz

    @property
    def time_s(self) -> float:
        return self.end_sample / self.rate_hz

    @property
    def has_data(self) -> bool:
        """Whether the board was heard at this instant."""
        is_sampled = bool(self.blocks) and self.blocks[-1].end_sample >= self.end_sample
        return is_sampled and self.phase != "silent"

    @property
    def control(self) -> ControlSpell | None:
        """The latest, if there has been one."""
        return self.moments[-1].status.control if self.moments else None

    @property
    def drive(self) -> float | None:
        """Of the newest sample."""
        if not self.has_data or (drive := self.blocks[-1].drive) is None:
            return None
        return float(drive[: self.end_sample - self.blocks[-1].first][-1])

    def last_blocks(self, span_s: float) -> list[Block]:
        """Joined where they can be, and cut to just that span."""
        first = self.end_sample - round(span_s * self.rate_hz)
        begin = bisect_right(self.blocks, first, key=lambda block: block.end_sample)
        return [run.cut(first, self.end_sample) for run in unbroken_runs(self.blocks[begin:])]

    def recent_moments(self, span_s: float, most: int) -> list[Moment | None]:
        """With None wherever samples were lost, so that no line is drawn across.

        They are thinned by their numbers, so that a history does not shimmer as it scrolls.
        """
        first = bisect_left(self.moments, self.time_s - span_s, key=lambda moment: moment.time_s)
        moments = self.moments[first:]
        stride = 1 << (len(moments) // most).bit_length()
        shown: list[Moment | None] = []
        for moment in moments:
            if moment.number % stride == 0 or moment is moments[-1]:
                if shown and (last := shown[-1]) and last.lost_samples != moment.lost_samples:
                    shown.append(None)
                shown.append(moment)
        return shown


class SceneSource(Protocol):
    """Shared by all pages. Nothing here may wait: the server has one thread."""

    @property
    def description(self) -> Description: ...

    @property
    def has_ended(self) -> bool: ...

    def scene(self) -> Scene: ...

    def dispatch(self, control: str, fields: Fields) -> Future[str]:
        """Carry out a control.

        The outcome is a few words for the user, or a `CodedWarning`, or a `MrdamperError`.
        """

    def keep_alive(self, sign: SignOfLife = "answered") -> None:
        """Of a page with controls."""

    def close(self) -> None: ...


def answered(text: str) -> Future[str]:
    outcome = Future[str]()
    outcome.set_result(text)
    return outcome
