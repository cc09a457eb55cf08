"""The demo of a structure: the board takes control, and then the table shakes."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.stream.block import Block
from mrdamper.errors import InputError
from mrdamper.views.monitor.control_switch import ControlSwitch
from mrdamper.warning import CodedWarning

if TYPE_CHECKING:
    from mrdamper_hil.shake_table import ShakeTable


class Shaking:
    """A run's steering. If `control` has a law, the board follows it.

    The first motion waits for that control to start, and the run then ends after `seconds`.
    """

    def __init__(
        self,
        run: LiveRun,
        table: "ShakeTable",
        seconds: float | None,
        control: ControlSwitch,
        *,
        fast: bool,
    ) -> None:
        self._run, self._table, self._seconds, self._fast = run, table, seconds, fast
        self._epoch = run.board.coil.epoch
        self.control = control if control.law else None
        self._has_begun = self._has_shaken = False
        self._reports: list[str] = []
        table.tell = self._report
        table.wait_for_shake()

    def __call__(self, block: Block) -> bool:
        if control := self.control:
            if control.law and not self._has_begun:
                self._has_begun = True
                control.start(control.law, self._epoch, control.limits)
            if self._fast:
                control.wait_while_busy()
        if not (self._has_shaken or (control and control.stage)):
            self._has_shaken = True
            self._table.shake()
            if control and (samples := self._run.board.samples_in(self._seconds)):
                began = control.session and control.session.first_sample
                self._run.end_at((began or block.first + len(block)) + samples)
        return True

    def summary(self) -> list[str]:
        session = self.control and self.control.session
        return [*([session.summary()] if session else []), *self._reports]

    def warnings(self) -> list[str]:
        warnings = []
        if control := self.control:
            warnings += control.session.warnings if control.session else []
            if control.error:
                warnings.append(CodedWarning("control-failed", str(control.error)))
        if not self._reports:
            said = "The run ended before the motion did, so there are no peaks. Raise --seconds."
            warnings.append(CodedWarning("motion-unfinished", said))
        return warnings

    def as_dict(self) -> dict[str, Any]:
        session, table = self.control and self.control.session, self._table
        return {
            **(session.as_dict() if session else {}),
            "motions": [peaks.as_dict() for peaks in table.peaks],
            "passive": {name: peaks.as_dict() for name, peaks in table.passive.items()},
        }

    def _report(self, text: str) -> None:
        """A board may run on a little after the recording has ended."""
        with suppress(InputError):
            self._run.note(text)
        self._reports.append(text)
