"""The samples that come before control starts, and the first use of them: listening to the rig."""

from bisect import bisect_right

from mrdamper.board.force_control.commissioning import is_moving
from mrdamper.board.runs.programme import Programme, Waiting
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.events import Trip
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.errors import InputError, RunError
from mrdamper.estimators.front_end import FrontEnd
from mrdamper.messages import option
from mrdamper.records.record import Record

_LISTENING_S = 1.0
_LONGEST_WAIT_FOR_MOTION_S = 5.0


class Survey:
    def __init__(self, programme: Programme, front: FrontEnd) -> None:
        self._programme, self._front = programme, front
        self._blocks: list[Block] = []

    def add(self, block: Block) -> None:
        trips = [event.cause for event in block.events if isinstance(event, Trip)]
        if block.clipped[:, :2].any() or "sensor clipped" in trips:
            raise InputError(
                "The displacement or the force is clipped, so control does not start. Use a "
                f"smaller motion, a lower {option('max_drive')}, or a sensor with a wider range."
            )
        if len(block):
            self._blocks.append(block)

    def listen(self, began: int, needs_motion: bool) -> Waiting[Record]:
        first = began
        while True:
            end = yield from self._programme.until(first, _LISTENING_S)
            record = self.record(first, end)
            if not needs_motion or is_moving(record, self._front):
                return record
            if end - began >= _LONGEST_WAIT_FOR_MOTION_S * record.rate_hz:
                raise InputError(
                    "The damper is not moving, so it cannot be identified. Start the actuator "
                    f"first, or give its model: {option('model', 'MODEL.json')}."
                )
            first = end

    def runs(self, first: int, end: int) -> list[Block]:
        """The samples from `first` up to `end`, in as few pieces as their losses allow."""
        blocks = self._blocks
        earlier = bisect_right(blocks, first, key=lambda block: block.first + len(block))
        return [run.cut(first, end) for run in unbroken_runs(blocks[earlier:])]

    def record(self, first: int, end: int) -> Record:
        """The longest of those pieces."""
        run = max(self.runs(first, end), key=len)
        if len(run) < (end - first) / 4:
            raise RunError("Too many samples were lost to start control. Check the cable.")
        return Record(
            rate_hz=run.rate_hz,
            displacement_mm=run.displacement_mm,
            force_n=run.force_n,
            start_s=run.first / run.rate_hz,
        )
