"""Decides when a test has gone on long enough. It sees only the record, and knows no board.

Each model is judged on the samples that came after those that it was fitted to. No amount of data
brings that error below the one on the fitted samples. Once the two are close, more would not help.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np

from mrdamper.analysis.fitting.fit import fit, models_to_fit
from mrdamper.analysis.fitting.result import Fit
from mrdamper.messages import option
from mrdamper.models.batch import prepare
from mrdamper.models.damper import FittedRange
from mrdamper.models.rig import with_rig
from mrdamper.models.validity import is_outside
from mrdamper.procedures.drive_choice import DriveChoice
from mrdamper.procedures.strokes import Strokes
from mrdamper.records.record import Record
from mrdamper.scores import Score
from mrdamper.structures.simulation.reach import Reach, reach_in
from mrdamper.tables import Column, number_text
from mrdamper.warning import CodedWarning

#: The least that a model is fitted to, or judged on.
_LEAST_S, _LEAST_CYCLES, _LEAST_SAMPLES = 3.5, 5, 400
#: And it is judged on this share of what it was fitted to, so a long test has few fits.
_JUDGED_SHARE = 1 / 3
#: More would not help once the later error is within this factor and these points of the fit's.
_CLOSE, _CLOSE_POINTS = 1.2, 0.5
#: A motion that limits the model gets this many times as long, in case it is about to change.
_PATIENCE = 1.5
#: The actuator has stopped after so long with no stroke.
_STILL_S, _STILL_PERIODS = 3.0, 4
#: Of a test that ends before a model has settled, this share is fitted and the rest judges.
_FITTED_SHARE = 0.6

_NO_DRIVE_EFFECT = CodedWarning(
    "no-drive-effect",
    "The force did not change with the drive, so the model is of a passive damper. Check the coil, "
    "its leads and its driver's power.",
)


@dataclass(frozen=True)
class Judgement:
    """A model that was fitted up to `fitted_s`, and its error from there to `judged_s`."""

    model: Annotated[str, Column("model")]
    fitted_s: Annotated[float, Column("fitted up to (s)")]
    error_percent: Annotated[float, Column("error (%)")]
    judged_s: Annotated[float, Column("judged up to (s)")]
    later_error_percent: Annotated[float, Column("error there (%)")]


@dataclass(frozen=True, eq=False)
class Conclusion:
    """`fit` is to the whole record. Its model has the error to expect, and the test's warnings."""

    fit: Fit
    enough: bool
    expected_error_percent: float
    judgements: tuple[Judgement, ...]


class Learner:
    """Give `review` the record so far, again and again, and then `conclude` the whole of it."""

    def __init__(self, system: Path | str | None = None, seed: int = 0) -> None:
        self.drives = DriveChoice(seed)
        self.judgements: list[Judgement] = []
        self._system = system
        self._reach = None if system is None else reach_in(system)
        self._unjudged: Fit | None = None
        self._has_settled = False
        self._patient_until = math.inf
        for model in models_to_fit(None):  # Compiled now, while the rig need not wait for it.
            prepare(with_rig(model))

    @property
    def progress(self) -> str:
        if not self.judgements:
            return "No model has been judged yet."
        error = number_text(self.judgements[-1].later_error_percent, 2)
        return f"The last model missed what came after it by {error}%."

    def review(self, record: Record) -> bool:
        """Whether the test should stop. It may fit, which takes seconds."""
        strokes = Strokes.of(record)
        self.drives.period_s = strokes.period_s
        if _has_stopped(record, strokes):
            return True
        if self._can_judge(record, strokes):
            self._judge(record, strokes)
        if self._unjudged:
            return False
        if self._has_settled:
            if any(_motion_limits(record, strokes, self._reach)):
                self._patient_until = min(self._patient_until, _PATIENCE * len(record))
                is_changing = strokes.after(len(record) / _PATIENCE).vary and not strokes.vary
                return len(record) >= self._patient_until and not is_changing
            if self._patient_until == math.inf:
                return True
            # The motion has changed, and has yet to be learnt.
            self._has_settled, self._patient_until = False, math.inf
        if _is_long(record, strokes, 0):
            self._unjudged = fit(record)
            self.drives.aim_at(self._unjudged)
        return False

    def conclude(self, record: Record) -> Conclusion:
        strokes = Strokes.of(record)
        if _has_stopped(record, strokes):
            record = record.cut(0, int(strokes.ends[-1]))
        if self._can_judge(record, strokes):
            self._judge(record, strokes)
        elif not self._has_settled:
            self._unjudged = fit(record.cut(0, round(_FITTED_SHARE * len(record))))
            self._judge(record, strokes)
        last, final = self.judgements[-1], fit(record)
        reach = self._reach
        if self._system and final.trusted:
            reach = reach_in(self._system, final.model)
        limits = [*_motion_limits(record, strokes, reach)]
        if not self._has_settled:
            limits.append(_unsettled(last))
        if not final.model.needs_drive:
            limits.append(_NO_DRIVE_EFFECT)
        # The judged samples may have lacked a kind of stroke that no model follows.
        expected_percent = max(last.later_error_percent, final.error_percent)
        model = replace(
            final.model,
            expected_error_percent=expected_percent,
            warnings=(*final.model.warnings, *(it for it in limits if it.code == "one-motion")),
        )
        # A fit's other warnings are about its parameters, and advise options that a test lacks.
        final = replace(final, model=model, warnings=(*final.model.warnings, *limits))
        enough = final.trusted and not limits
        return Conclusion(final, enough, expected_percent, tuple(self.judgements))

    def _can_judge(self, record: Record, strokes: Strokes) -> bool:
        return bool(self._unjudged and _is_long(record, strokes, len(self._unjudged.records[0])))

    def _judge(self, record: Record, strokes: Strokes) -> None:
        assert self._unjudged
        found, self._unjudged = self._unjudged, None
        first, force_n = len(found.records[0]), found.model.simulate(record)
        # The model's state at the start is a guess, whose error the later samples do not have.
        own, later = (
            Score.of(force_n[span], record.force_n[span]).error_percent
            for span in (slice(first // 5, first), slice(first, None))
        )
        fitted_s, judged_s = record.time_s[[first, -1]].tolist()
        self.judgements.append(Judgement(found.model.name, fitted_s, own, judged_s, later))
        is_close = later <= _CLOSE * own + _CLOSE_POINTS
        self._has_settled = is_close and _is_long(record, strokes, first)


def _is_long(record: Record, strokes: Strokes, first: int) -> bool:
    """Whether there is enough from sample `first` on, to fit a model or to judge one."""
    least = max(_LEAST_S * record.rate_hz, _LEAST_SAMPLES, _JUDGED_SHARE * first)
    return len(record) - first >= least and strokes.after(first).cycles >= _LEAST_CYCLES


def _has_stopped(record: Record, strokes: Strokes) -> bool:
    if not len(strokes.ends):
        return False
    still_s = (len(record) - strokes.ends[-1]) / record.rate_hz
    return bool(still_s > max(_STILL_S, _STILL_PERIODS * strokes.period_s))


def _motion_limits(record: Record, strokes: Strokes, reach: Reach | None) -> Iterator[CodedWarning]:
    remedy = f"`mrdamper sweep auto {option('write_motion', 'FILE')}` writes"
    if not strokes.vary:
        yield CodedWarning(
            "one-motion",
            "The motion limits the model: its strokes all have about one speed, so the error to "
            f"expect holds for that motion alone. Run a random motion, such as {remedy}.",
        )
    if reach:
        seen = FittedRange.of([record], 0.0)
        stroke_mm, speed_mm_s = (np.ptp(it) / 2 for it in (seen.position_mm, seen.velocity_mm_s))
        pairs = (reach.stroke_mm, stroke_mm), (reach.speed_mm_s, speed_mm_s)
        if any(is_outside((-asked, asked), (-run, run)) for asked, run in pairs):
            yield CodedWarning(
                "system-not-covered",
                f"The motion limits the model: it reached ±{number_text(stroke_mm)} mm and "
                f"{number_text(speed_mm_s)} mm/s, and {reach.in_words()}. Run the motion that "
                f"{remedy} from {option('system')}, with this model as its {option('damper')}.",
            )


def _unsettled(last: Judgement) -> CodedWarning:
    return CodedWarning(
        "more-would-help",
        "The test ended before the model was known to be good enough. It missed what it was "
        f"fitted to by {number_text(last.error_percent, 2)}%, and what came after by "
        f"{number_text(last.later_error_percent, 2)}%. Keep the actuator running, and allow more "
        f"{option('seconds')}.",
    )
