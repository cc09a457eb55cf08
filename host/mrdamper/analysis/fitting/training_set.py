"""Records made ready for a fit: faults bridged, sensor zeros shared, and blocks weighted."""

from collections.abc import Hashable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from mrdamper.analysis.fitting.blocks import level_spans
from mrdamper.analysis.fitting.samples import Samples, constant_weights
from mrdamper.analysis.fitting.verdict import about_motion
from mrdamper.arrays import Floats, Mask
from mrdamper.cores import mapped
from mrdamper.errors import InputError
from mrdamper.models.damper import DamperModel, FittedRange, Interval
from mrdamper.models.smoothing import smoothing_for
from mrdamper.records.fault_finder import find_faults
from mrdamper.records.faults import Fault, bridged, merged, usable_samples
from mrdamper.records.holdout import training_parts
from mrdamper.records.noise import is_signal
from mrdamper.records.record import Record
from mrdamper.records.rests import resting_samples
from mrdamper.records.scales import amplitude, centre_of_motion_mm
from mrdamper.records.training import (
    FEWEST_SAMPLES,
    run_spans,
    settled_samples,
    tested_drives,
    training_runs,
    without_untested_rests,
)
from mrdamper.records.zeros import day_zeros, shifted
from mrdamper.warning import CodedWarning, coded

#: A block's weight is its force's spread to this power. At 0, the strongest blocks would decide
#: everything; at -1, every block's error in percent would count alike.
_WEIGHT_POWER = -0.5
_LEAST_SPREAD_SHARE = 0.05
#: The force in a rest depends on the last small motion before it, which the noise hides.
_WEIGHT_AT_REST = 0.2
#: In amplitudes. A smaller move of the position's zero acts as one of the force's does.
_MOVED = 0.5


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    """One record as it was given, with its faults and its zeros against the first day's."""

    given: Record
    faults: tuple[Fault, ...]
    day: int
    zero_mm: float = 0.0
    zero_n: float = 0.0
    #: Of all the records together.
    tested_drives: Interval | None = None

    @cached_property
    def record(self) -> Record:
        """What a model runs through."""
        return shifted(bridged(self.given, self.faults), self.zero_mm, self.zero_n)

    def with_lower_force(self, by_n: float) -> "TrainingRecord":
        other = replace(self, zero_n=self.zero_n + by_n)
        vars(other)["record"] = shifted(self.record, 0.0, by_n)  # It shares the other channels.
        return other

    @property
    def shown(self) -> Record:
        """With its false readings, on the common zeros."""
        return shifted(self.given, self.zero_mm, self.zero_n) if self.faults else self.record

    @property
    def warnings(self) -> list[str]:
        """The reader's, less those that `faults` give anew for the samples as they are fitted."""
        codes = {fault.warning().code for fault in self.faults}
        return [warning for warning in self.given.warnings if coded(warning).code not in codes]

    @cached_property
    def usable(self) -> Mask:
        known = without_untested_rests(self.record, self.tested_drives)
        return known & usable_samples(self.record, self.faults) if self.faults else known


@dataclass(frozen=True, eq=False)
class TrainingSet:
    records: tuple[TrainingRecord, ...]
    holdout: float

    @classmethod
    def of(
        cls,
        records: Sequence[Record],
        holdout: float,
        days: Sequence[Hashable],
        executor: Executor | None,
    ) -> "TrainingSet":
        tested = tested_drives(training_runs(records, holdout))
        faults = list(mapped(find_faults, records, executor))
        mended = list(map(bridged, records, faults))
        if len(days) == len(records) and _have_moved(mended, holdout, days):
            days = range(len(records))
        zeros = day_zeros(mended, holdout, days)
        numbers = {day: number for number, day in enumerate(zeros)}
        prepared = (
            TrainingRecord(record, found, numbers[day], *zeros[day], tested)
            for record, found, day in zip(records, faults, days, strict=True)
        )
        return cls(tuple(prepared), holdout)

    @property
    def faults(self) -> tuple[Fault, ...]:
        return tuple(fault for logged in self.records for fault in logged.faults)

    def with_faults(self, found: Sequence[Sequence[Fault]]) -> "TrainingSet":
        """`found` has a list for each record."""
        records = (
            replace(logged, faults=merged(logged.given, [*logged.faults, *faults]))
            if faults
            else logged
            for logged, faults in zip(self.records, found, strict=True)
        )
        return replace(self, records=tuple(records))

    def with_force_zeros(
        self, damper: DamperModel, own: bool, executor: Executor | None
    ) -> "TrainingSet":
        """With what each day's force, or each record's `own`, has beyond the model's taken off."""
        groups = [at if own else logged.day for at, logged in enumerate(self.records)]
        samples, sums = self.samples, np.zeros((len(groups), 2))
        later = [at for at, source in enumerate(samples.sources) if groups[source]]
        if not later:
            return self
        tasks = [(samples.runs[at], samples.weights[at]) for at in later]
        for at, pair in zip(
            later, mapped(partial(_excess_sums, damper), tasks, executor), strict=True
        ):
            sums[groups[samples.sources[at]]] += pair
        zeros_n = (sums[:, 0] / np.maximum(sums[:, 1], 1e-300))[groups].tolist()
        moved = replace(
            self, records=tuple(map(TrainingRecord.with_lower_force, self.records, zeros_n))
        )
        vars(moved).update(motion_warnings=self.motion_warnings)
        return moved

    @cached_property
    def motion_warnings(self) -> list[CodedWarning]:
        return list(about_motion(self.samples.runs))

    @cached_property
    def _places(self) -> list[tuple[int, slice]]:
        """Each run's record, and its span there."""
        return [
            (at, span)
            for at, logged in enumerate(self.records)
            for span in run_spans(logged.given, self.holdout)
            if logged.usable[span].any()
        ]

    @cached_property
    def samples(self) -> Samples:
        runs = tuple(self.records[at].record.cut(s.start, s.stop) for at, s in self._places)
        usable = [self.records[at].usable[span] for at, span in self._places]
        if self.faults and sum(map(np.count_nonzero, usable)) < 2 * FEWEST_SAMPLES:
            raise InputError(f"Too few valid samples are left to fit. {self.faults[0].warning()}")
        days = tuple(self.records[at].day for at, _ in self._places)
        sources = tuple(at for at, _ in self._places)
        return Samples(runs, _weights(runs, usable), days, sources, centre_of_motion_mm(runs))

    @cached_property
    def fitted_range(self) -> FittedRange:
        """Position and force count only where they were learnt from."""
        samples, reference_mm = self.samples, self.samples.reference_position_mm
        extremes = [
            [(values.min(), values.max()) for values in (run.displacement_mm[at], run.force_n[at])]
            for run, weights in zip(samples.runs, samples.weights, strict=True)
            for at in [weights > 0]
        ]
        (low_mm, low_n), (high_mm, high_n) = np.min(extremes, (0, 2)), np.max(extremes, (0, 2))
        return replace(
            FittedRange.of(samples.runs, reference_mm, smoothing_for(samples.runs)),
            position_mm=(float(low_mm - reference_mm), float(high_mm - reference_mm)),
            force_n=(float(low_n), float(high_n)),
        )


def _excess_sums(damper: DamperModel, task: tuple[Record, Floats]) -> tuple[float, float]:
    run, weights = task
    squares = weights**2 * settled_samples(run)
    return float(np.sum(squares * (run.force_n - damper.simulate(run)))), float(squares.sum())


def _have_moved(records: Sequence[Record], holdout: float, days: Sequence[Hashable]) -> bool:
    """Whether records of one day move about positions so far apart that they share no zero."""
    moving: dict[Hashable, list[tuple[float, float]]] = {}
    for record, day in zip(records, days, strict=True) if len(set(days)) < len(days) else ():
        if runs := [
            run for run in training_parts(record, holdout) if is_signal(run.displacement_mm)
        ]:
            stroke_mm = max(amplitude(run.displacement_mm) for run in runs)
            moving.setdefault(day, []).append((centre_of_motion_mm(runs), stroke_mm))
    sizes = (np.transpose(of_day) for of_day in moving.values())
    return any(np.ptp(centres_mm) > _MOVED * strokes_mm.max() for centres_mm, strokes_mm in sizes)


def _weights(runs: Sequence[Record], usable: Sequence[Mask]) -> tuple[Floats, ...]:
    spans = list(mapped(level_spans, runs))
    spreads_n = [
        [_spread_n(run, span, valid[span]) for span in blocks]
        for run, valid, blocks in zip(runs, usable, spans, strict=True)
    ]
    largest_n = max(map(max, spreads_n)) or 1.0
    weights = []
    for run, valid, blocks, spreads in zip(runs, usable, spans, spreads_n, strict=True):
        # A block at rest has no force to be measured against.
        shares = [
            max(spread / largest_n, _LEAST_SPREAD_SHARE) if spread else 1 for spread in spreads
        ]
        each = np.power(shares, _WEIGHT_POWER)
        resting = resting_samples(run)
        resting[: np.argmin(resting)] = False  # Before any motion, a rest shows the force's zero.
        if len(each) == 1 and valid.all() and not resting.any():
            weights.append(constant_weights(run, each[0]))
        else:
            of_blocks = np.repeat(each, [span.stop - span.start for span in blocks])
            weights.append(of_blocks * valid * np.where(resting, _WEIGHT_AT_REST, 1))
    return tuple(weights)


def _spread_n(run: Record, span: slice, usable: Mask) -> float:
    if np.count_nonzero(usable) < FEWEST_SAMPLES or not is_signal(run.displacement_mm[span]):
        return 0.0
    return float(run.force_n[span][usable].std())
