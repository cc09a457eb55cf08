"""Refuses a record whose times are in another unit than its file says, as the others show."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median_high

from mrdamper.analysis.fitting.screening import first_fit
from mrdamper.analysis.fitting.training_set import TrainingSet
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.records.record import Record
from mrdamper.scores import Score

#: Milliseconds for seconds, or the reverse.
_SLIP = 1000
#: A rate this many times from the usual one is suspect. A quasi-static test may have it too.
_SUSPECT = 100
#: Of the error, once the unit is put right.
_LEFT_IF_WRONG = 0.7


def check_time_units(records: Sequence[Record]) -> None:
    usual_hz = median_high(record.rate_hz for record in records)
    others = [record for record in records if 1 / _SUSPECT < record.rate_hz / usual_hz < _SUSPECT]
    if len(others) == len(records):
        return
    problem, point = first_fit(TrainingSet.of(others, 0.0, [None] * len(others), None))
    damper = problem.damper_at(point)
    for record in (record for record in records if record not in others):
        factor, unit = (_SLIP, "ms") if record.rate_hz < usual_hz else (1 / _SLIP, "s")
        stated, mended = (
            Score.of(damper.simulate(each), record.force_n).shape_error_percent
            for each in (record, replace(record, rate_hz=record.rate_hz * factor))
        )
        if mended < _LEFT_IF_WRONG * stated:
            raise InputError(
                f"{record.origin} has a rate of {record.rate_hz:.3g} Hz, and its force is that of "
                f"the same motion at {record.rate_hz * factor:.3g} Hz. Its times seem to be in "
                f"{unit}: say so with {option('time', f'COLUMN:{unit}')}, or leave it out."
            )
