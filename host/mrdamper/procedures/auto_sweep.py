"""`sweep auto`: drives the coil, and fits as it goes, until more would not help.

The run's thread only times the drive. Another reads the recording so far, and fits.
"""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mrdamper.analysis.fitting.result import Fit
from mrdamper.board.device.connection import Connection
from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.runs.programme import Waiting, coil_of
from mrdamper.board.runs.recorded_runs import finish
from mrdamper.board.runs.sweep_plan import Plan, RandomDrive
from mrdamper.board.runs.sweeper import Sweep
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.run_summary import RunSummary
from mrdamper.board.stream.to_record import load_record
from mrdamper.display import Displayed
from mrdamper.errors import InputError, RunError
from mrdamper.files import printable
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel
from mrdamper.procedures.learner import Judgement, Learner
from mrdamper.records.record import Record
from mrdamper.tables import number_text, values_of
from mrdamper_core.state import MOVING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

USUAL_LIMIT_S = 120.0
#: By then the recording, which is a little behind its run, has samples to read.
_FIRST_REVIEW_S = 1.0
#: Between reviews, or this share of the time so far, since each reads the whole recording.
_REVIEW_S, _REVIEW_SHARE = 0.2, 0.02


@dataclass(frozen=True, eq=False, kw_only=True)
class AutoSummary(Displayed):
    """`model` was fitted to the whole run, and should miss a fresh one by `expected_error_percent`.

    It is `enough` unless a warning says what limits the model. `judgements` are of the models that
    were fitted on the way, and `run` is as `sweep` returns it.
    """

    enough: bool
    expected_error_percent: float
    judgements: tuple[Judgement, ...]
    fit: Fit = field(repr=False)
    run: RunSummary = field(repr=False)
    warnings: tuple[str, ...]

    @property
    def model(self) -> DamperModel:
        return self.fit.model

    @property
    def seconds(self) -> float:
        return self.run.seconds

    def summary(self) -> str:
        verdict = "Enough" if self.enough else "Not enough"
        return (
            f"{verdict} after {self.seconds:.1f} s. Expect {self.model.name} to miss a fresh run "
            f"of this motion by {number_text(self.expected_error_percent, 2)}%."
        )

    def plot(self, **options: Any) -> "Figure":
        return self.fit.plot(**options)

    def _computed(self) -> dict[str, Any]:
        return values_of(self.run)


class AutoSweep(Sweep):
    """The steering of a `LiveRun` that is being recorded. The coil stays off until it moves."""

    def __init__(
        self,
        run: LiveRun,
        learner: Learner,
        seconds: float = USUAL_LIMIT_S,
        max_drive: float | None = None,
        force_limit_n: float | None = None,
    ) -> None:
        self._max_drive = coil_of(run.board).maximum if max_drive is None else max_drive
        if not run.board.is_calibrated:
            raise InputError(
                "A model needs the force in N and the stroke in mm: `mrdamper calibrate`."
            )
        if not self._max_drive > 0:
            raise InputError(f"The highest drive must be above 0, not {self._max_drive:g}.")
        drawn = RandomDrive(0.0, self._max_drive, seconds)
        super().__init__(run, Plan((drawn,), force_limit_n=force_limit_n))
        self._learner, self._seconds = learner, seconds
        self._has_moved = False
        self._first_driven: int | None = None
        self._reviewer = ThreadPoolExecutor(1, "mrdamper review")

    def conclude(self, name: Path) -> AutoSummary:
        """Once the run has ended, fit the whole recording, which is to have this `name`."""
        self._reviewer.shutdown()
        if self._first_driven is None:
            raise RunError("The test was stopped before the damper moved, so it has no model.")
        found = self._learner.conclude(replace(self._record(), origin=printable(name)))
        summary, of_drive = self._run.summary(), self.warnings()
        return AutoSummary(
            enough=found.enough and not of_drive,
            expected_error_percent=found.expected_error_percent,
            judgements=found.judgements,
            fit=found.fit,
            run=summary,
            warnings=(*summary.warnings, *of_drive, *found.fit.warnings),
        )

    def _take(self, block: Block) -> None:
        super()._take(block)
        self._has_moved = self._has_moved or bool((block.flags >> 8 & MOVING).any())

    def _follow(self) -> Waiting[None]:
        rate_hz = self._board.rate_hz
        end = self._run.view.status().first_sample + round(self._seconds * rate_hz)
        self._run.end_at(end)
        self.begin("waiting for the actuator")
        while not self._has_moved:
            if self.next_sample >= end:
                raise RunError(
                    f"The damper did not move in {self._seconds:g} s, so the coil stayed off. "
                    f"Start the actuator, or allow more {option('seconds')}."
                )
            yield
        first = self._first_driven = self.begin("random")
        review: Future[bool] | None = None
        review_due = first + _FIRST_REVIEW_S * rate_hz
        for share, hold_s in self._learner.drives.holds():
            hold_end = self.drive(share * self._max_drive) + hold_s * rate_hz
            while self.next_sample < hold_end:
                if self.next_sample >= end or (review and review.done() and review.result()):
                    return
                if self.next_sample >= review_due and (not review or review.done()):
                    review = self._reviewer.submit(lambda: self._learner.review(self._record()))
                    wait = max(_REVIEW_S * rate_hz, _REVIEW_SHARE * (self.next_sample - first))
                    review_due = self.next_sample + wait
                yield

    def _record(self) -> Record:
        """From the first drive on. The run's summary has the stream's warnings."""
        assert self._run.last_recording and self._first_driven is not None
        record = load_record(self._run.last_recording)
        first = int(np.searchsorted(record.time_s, self._first_driven / record.rate_hz))
        return replace(record.cut(min(first, len(record) - 1), len(record)), warnings=())


def sweep_auto(
    board: Connection,
    path: Path | str,
    *,
    system: Path | str | None = None,
    seconds: float = USUAL_LIMIT_S,
    max_drive: float | None = None,
    force_limit_n: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    notes: Iterable[str] = (),
) -> AutoSummary:
    """Drive the coil and record until the model is good enough, and return that model.

    Run a random motion meanwhile, such as `write_motion` gives. A trip raises `RunError`, and the
    recording keeps what came before. Nothing stops the actuator.

    Args:
        board: A connected, calibrated board with a coil.
        path: Where to record.
        system: A system file. The test is enough only if its motion covers what that asks.
        seconds: The longest that the test may last, in s.
        max_drive: The highest drive, in the coil's V or A. Left out, it is the coil's maximum.
        force_limit_n: The force beyond which the coil goes off, in N.
        seed: Another seed gives other drives.
        overwrite: Whether to replace a recording.
        notes: Texts to keep in the recording.

    Returns:
        The `model`, its `expected_error_percent`, and whether the test was `enough`.

    Example:
        >>> test = mrdamper.sweep_auto(board, "auto.mrd", seconds=2)
        >>> mrdamper.save_model(test.model, "auto.json")
    """
    run = LiveRun(board)
    steering = AutoSweep(run, Learner(system, seed), seconds, max_drive, force_limit_n)
    with steering, run:  # The run ends first, and so records why.
        run.start_recording(path, overwrite=overwrite, notes=notes, essential=True)
        run.start(steering=steering)
        finish(run)
    return steering.conclude(Path(path))
