"""The faults that only a model shows: end stops, and a steady reading that the force contradicts.

A drive that has died reads just like one that was switched off. Dahl's model, fitted so that a
minority of outliers cannot bias it, tells the two apart.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mrdamper.analysis.fitting.end_stops import NO_STOPS, find_end_stops
from mrdamper.analysis.fitting.problem import OWN_ZEROS, Problem
from mrdamper.analysis.fitting.samples import Samples
from mrdamper.analysis.fitting.search import (
    aligned_polish,
    multistart,
    polish,
)
from mrdamper.analysis.fitting.training_set import TrainingRecord, TrainingSet
from mrdamper.arrays import Floats, Indices, Mask
from mrdamper.cores import mapped
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.model import Needs
from mrdamper.models.registry import find_model
from mrdamper.records.drive_levels import drive_varies, level_groups
from mrdamper.records.excerpts import samples_in_a_cycle
from mrdamper.records.fault_finder import stuck_fault
from mrdamper.records.faults import CHANNELS, ChannelName, Fault, mask_of, spans_of
from mrdamper.records.noise import is_signal
from mrdamper.records.record import Record
from mrdamper.records.scales import amplitude
from mrdamper.records.stuck import (
    FLICKER,
    jumps_at,
    repeated_spans,
    rise,
    steady_spans,
    swings_both_ways,
)
from mrdamper.records.training import FEWEST_SAMPLES, settled_samples

SCREENING_MODEL = "dahl"
_EFFECTS = {OWN_ZEROS, "asymmetry", "temperature", "delay", "mass"}

_FEWEST_SAMPLES, _SAMPLES, _MOST_SAMPLES = 150, 8000, 60_000
_REWEIGHTINGS = 6
#: A contradiction is this many times the usual error, both in newtons and as a share of the force.
_CONTRAST = 5
_LEAST_SHARE, _LEAST_SHARE_OF_SCALE = 0.04, 0.02
#: A stuck sensor gives one reading or two. More wrong ones are the model's failing.
_MOST_READINGS = 2
_SLOW = 0.3
_PARTS_OF_A_HOLD, _LEAST_WRONG_SIZE = 3, 0.08
_PARTS_OF_A_FADE = 24
_DRIVE_REACH, _DRIVE_BINS = 0.15, 40
#: Of the squared error on the other samples, once a false reading no longer biases the fit.
_LEFT_AFTER_A_FAULT = 0.25


def screened(
    training: TrainingSet, executor: Executor | None
) -> tuple[TrainingSet, Problem, Floats]:
    """With those faults added, and the `first_fit` to what is left of the training part."""
    found = _with_end_stops(training)
    faults = _false_readings(*found, executor)
    # A false reading can pass for an end stop, so those are sought again.
    return _with_end_stops(training.with_faults(faults)) if any(faults) else found


def _with_end_stops(training: TrainingSet) -> tuple[TrainingSet, Problem, Floats]:
    problem, point = first_fit(training)
    if len(problem.samples.scored) < _FEWEST_SAMPLES:
        return training, problem, point
    if (stops := find_end_stops(problem.on(_long(training)), point)) == NO_STOPS:
        return training, problem, point
    at_mm = [at + training.samples.reference_position_mm for at in stops]
    training = training.with_faults([list(_at_end_stops(it, *at_mm)) for it in training.records])
    return training, *first_fit(training)


def _long(training: TrainingSet) -> Samples:
    return training.samples.shortened(_MOST_SAMPLES).unweighted()


def first_fit(training: TrainingSet) -> tuple[Problem, Floats]:
    """Of a simple model to excerpts, with each effect that could pass for a fault."""
    problem = Problem.of(find_model(SCREENING_MODEL), training.samples)
    problem = problem.with_effects(_EFFECTS.intersection(problem.optional))
    problem = problem.on(training.samples.shortened(_SAMPLES).unweighted())
    problem, search = aligned_polish(problem, multistart(problem), 5e-3)
    return problem, search.point


def _false_readings(
    training: TrainingSet, problem: Problem, point: Floats, executor: Executor | None
) -> list[list[Fault]]:
    is_long_enough = len(problem.samples.scored) >= _FEWEST_SAMPLES
    if not (is_long_enough and any(mapped(_has_suspects, training.records, executor))):
        return []
    if Needs.DRIVE_CHANGES in problem.excitation.needs_met:  # It must see every level.
        problem = problem.on(_long(training))
        point = polish(problem, point, 5e-3).point
    robust = _RobustFit.of(problem, point, training.fitted_range.drive)
    return list(mapped(partial(_contradicted, robust), training.records, executor))


def _has_suspects(logged: TrainingRecord) -> bool:
    runs = [run for run in logged.record.segments() if len(run) >= FEWEST_SAMPLES]
    return any(
        not is_signal(run.displacement_mm)
        or any(len(spans) for _, spans in _suspects(run, samples_in_a_cycle(run)))
        for run in runs
    )


def _at_end_stops(logged: TrainingRecord, low_mm: float, high_mm: float) -> Iterator[Fault]:
    x_mm = logged.record.displacement_mm
    beyond = {low_mm: x_mm < low_mm, high_mm: x_mm > high_mm}
    if reached := [at + logged.zero_mm for at, faulty in beyond.items() if faulty.any()]:
        faulty = beyond[low_mm] | beyond[high_mm]
        yield Fault.of(logged.given, "displacement", "end-stop", faulty, reached)


@dataclass(frozen=True, eq=False)
class _RobustFit:
    """A robust fit, and the least error, in N and as a share of the force, that contradicts it."""

    damper: DamperModel
    #: The plain least-squares fit, which has tried to explain every sample.
    plain: DamperModel
    error_n: float
    share: float
    force_scale_n: float
    drives: Interval | None

    @classmethod
    def of(cls, problem: Problem, point: Floats, drives: Interval | None) -> "_RobustFit":
        """By least squares, reweighted with Cauchy's function of the error nearby."""
        plain = _with_known_lags(problem.damper_at(point), problem.samples.runs)
        problem, point = _without_a_false_reading(problem, point)
        samples = problem.samples
        width = round(np.median([samples_in_a_cycle(run) for run in samples.runs]) / 4)
        speed = _local_rms(samples.inputs.velocity_mm_s[samples.scored], width)
        moving = speed >= _SLOW * speed.mean()
        for _ in range(_REWEIGHTINGS):
            missed_n = problem.residuals_at(point)[0]
            local_n = _local_rms(missed_n, width)
            usual_n = float(np.median(local_n[moving])) or 1.0
            reweighted = problem.on(samples.times(1 / (1 + (local_n / (2.5 * usual_n)) ** 2)))
            point = polish(reweighted, point, 1e-2, iterations=2).point
        damper = _with_known_lags(problem.damper_at(point), samples.runs)
        measured_n = samples.measured_n - damper.force_offset_n
        shares = local_n / _local_size_n(measured_n + missed_n, measured_n, width)
        scale_n = amplitude(measured_n)
        error_n = max(_CONTRAST * usual_n, _LEAST_SHARE_OF_SCALE * scale_n)
        share = np.clip(_CONTRAST * np.median(shares[moving]), _LEAST_SHARE, 0.9)
        return cls(damper, plain, error_n, float(share), scale_n, drives)

    @property
    def coil_lag_s(self) -> float:
        return max(self.damper.parameters["rise_time"], self.damper.parameters["fall_time"])

    def has_seen(self, drives: Floats) -> Mask:
        """A miss far outside the drives that it learnt from is no fault of a sensor."""
        (low, high), sizes = self.drives or (0.0, 0.0), np.abs(drives)
        reach = _DRIVE_REACH * high
        is_near = (low - reach <= sizes) & (sizes <= high + reach) | (sizes < reach)
        return is_near & self.damper.needs_drive


def _with_known_lags(damper: DamperModel, runs: Sequence[Record]) -> DamperModel:
    """A lag that the runs never showed was fitted to nothing, so it takes the other's value."""
    values = dict(damper.parameters)
    for sign, unseen, other in ((1, "rise_time", "fall_time"), (-1, "fall_time", "rise_time")):
        steps = (rise(sign * np.abs(run.drive)) for run in runs if run.drive is not None)
        if max(steps, default=0.0) < _DRIVE_REACH * values["full_drive"]:
            values[unseen] = values[other]
    return replace(damper, parameters=values)


def _without_a_false_reading(problem: Problem, point: Floats) -> tuple[Problem, Floats]:
    """A drive stuck for too long for a robust fit shows when its reading is left out altogether."""
    samples = problem.samples
    if Needs.DRIVE_CHANGES not in problem.excitation.needs_met:
        return problem, point
    drive = samples.inputs.drive[samples.scored]
    bins = np.rint((drive - drive.min()) / (np.ptp(drive) or 1) * _DRIVE_BINS).astype(np.int64)
    counts = np.bincount(bins)
    missed_n = problem.residuals_at(point)[0]
    best, least = (problem, point), _LEFT_AFTER_A_FAULT
    for reading in sorted({0, _DRIVE_BINS, int(counts.argmax())}):
        others = bins != reading
        is_missed = np.std(missed_n[~others]) > _LEAST_SHARE * np.std(samples.measured_n[~others])
        if is_missed and 0.25 < others.mean() < 0.998 and len(np.unique(bins[others] // 2)) >= 3:
            rest = problem.on(samples.times(others))
            found = polish(rest, point, 0.05)
            if (left := found.cost / float(np.sum(missed_n[others] ** 2))) < least:
                best, least = (rest, found.point), left
    return best


def _contradicted(robust: _RobustFit, logged: TrainingRecord) -> list[Fault]:
    record = logged.record
    stuck = {channel: np.zeros(len(record), dtype=np.bool_) for channel in CHANNELS}
    for run, span in zip(record.segments(), record.segment_spans(), strict=True):
        if len(run) >= FEWEST_SAMPLES and logged.usable[span].any():
            for channel, spans in _contradicted_spans(robust, run, logged.usable[span]):
                stuck[channel][span] |= mask_of(spans, len(run))
    faults = []
    if (drive := record.drive) is not None and stuck["drive"].any():
        at_top = drive == drive.max()
        # A highest reading that recurs, and is wrong, is the end of the sensor's range.
        if (stuck["drive"] & at_top).any() and len(spans_of(at_top)) > 1:
            faults.append(Fault.of(logged.given, "drive", "clipped", at_top, [float(drive.max())]))
            stuck["drive"] &= ~at_top
    return faults + [stuck_fault(logged.given, name, at) for name, at in stuck.items() if at.any()]


def _contradicted_spans(
    robust: _RobustFit, run: Record, usable: Mask
) -> Iterator[tuple[ChannelName, Indices]]:
    cycle, offset_n = samples_in_a_cycle(run), robust.damper.force_offset_n
    measured_n = run.force_n - offset_n
    if not is_signal(run.displacement_mm):  # Its own signals could not show that it should move.
        is_dead = swings_both_ways(measured_n, 0.25 * robust.force_scale_n)
        yield "displacement", np.array([[0, is_dead * len(run)]])
        return
    # At rest a real damper relaxes, which Dahl's model does not.
    speed = _local_rms(run.velocity_mm_s, round(cycle / 16))
    judged = usable & settled_samples(run) & (speed > _SLOW * speed.mean())
    model_n = None
    for channel, spans in _suspects(run, cycle):
        if channel == "drive":
            # Through a shorter hold, the force still answers the drive that came before.
            is_long = np.diff(spans)[:, 0] > min(2 * robust.coil_lag_s * run.rate_hz, cycle / 2)
            spans = spans[is_long & robust.has_seen(getattr(run, channel)[spans[:, 0]])]
        if not len(spans):
            continue
        if model_n is None:
            model_n = robust.damper.simulate(run) - offset_n
            measured_n -= np.median(measured_n - model_n)  # The record's own zero
        wrong = []
        for first, stop in spans.tolist():
            start = (first + stop) // 2 if channel == "drive" else first  # The coil may lag.
            width = min(round(cycle / 2), stop - start)
            kept = judged[start:stop]
            pair = kept * model_n[start:stop], kept * measured_n[start:stop]
            is_new = usable[first:stop].mean() > 0.25
            wrong.append(is_new and _disagree(robust, channel, *pair, width))
        if channel == "drive" and any(wrong):
            parts = judged, judged & mask_of(spans[wrong], len(run))
            is_fading = any(_fades(model_n[part], measured_n[part], cycle) for part in parts)
            if is_fading or _is_explained(robust, run, spans, judged):
                continue
        spans = spans[np.array(wrong, dtype=np.bool_)]
        readings = getattr(run, CHANNELS[channel][0])[spans[:, 0]]
        if channel == "force" or len(level_groups(readings)) <= _MOST_READINGS:
            judged &= ~mask_of(spans, len(run))
            yield channel, spans


def _fades(model_n: Floats, measured_n: Floats, cycle: float) -> bool:
    """Whether the force sinks below the model's little by little. A false drive parts at a jump."""
    count = min(int(len(model_n) / cycle), _PARTS_OF_A_FADE)
    if count < _PARTS_OF_A_FADE / 2:
        return False
    sizes = [list(map(np.linalg.norm, np.array_split(it, count))) for it in (measured_n, model_n)]
    logs = np.log(sizes[0]) - np.log(sizes[1])
    return bool(np.abs(np.diff(logs)).max() < (logs[0] - logs[-1]) / 3)


def _is_explained(robust: _RobustFit, run: Record, holds: Indices, judged: Mask) -> bool:
    """Whether one law of the drive gives the force its right size all through every hold.

    Among a few levels, a robust fit may give up a valid one, and then misses it.
    """
    offset_n = robust.plain.force_offset_n
    model_n, measured_n = robust.plain.simulate(run) - offset_n, run.force_n - offset_n
    for first, stop in holds.tolist():
        rows = first + np.flatnonzero(judged[first:stop])
        for part in (
            np.array_split(rows, _PARTS_OF_A_HOLD)[1:] if len(rows) >= FEWEST_SAMPLES else [rows]
        ):
            sizes_n = [float(np.linalg.norm(force_n[part])) for force_n in (model_n, measured_n)]
            if max(sizes_n) > (1 + max(robust.share / 2, _LEAST_WRONG_SIZE)) * min(sizes_n):
                return False
    return True


def _suspects(run: Record, cycle: float) -> Iterator[tuple[ChannelName, Indices]]:
    """Steady readings of a channel that otherwise varies, the most telling first."""
    force_n = run.force_n
    jump_n, exact = 0.2 * amplitude(force_n), repeated_spans(force_n)
    yield "force", exact[(jumps_at(force_n, exact) > jump_n) | (np.diff(exact)[:, 0] > cycle / 8)]
    if run.temperature_c is not None and np.ptp(run.temperature_c):
        holds = steady_spans(run.temperature_c, cycle)
        yield "temperature", holds[np.diff(holds)[:, 0] > cycle / 4]
    if run.drive is not None and drive_varies(run.drive):
        holds, exact = steady_spans(run.drive, cycle, FLICKER), repeated_spans(run.drive)
        yield "drive", np.vstack([holds, exact[~mask_of(holds, len(run))[exact.sum(axis=1) // 2]]])
    steady = steady_spans(force_n, cycle)
    near_zero = np.abs(force_n[steady.sum(axis=1) // 2]) < jump_n
    yield "force", steady[near_zero & (jumps_at(force_n, steady) > jump_n)]


def _disagree(
    robust: _RobustFit, channel: ChannelName, model_n: Floats, measured_n: Floats, width: int
) -> bool:
    """A false drive changes the force's size. A wrong shape alone is the model's own failing."""
    size_n = _local_size_n(model_n, measured_n, width)
    if channel == "drive":
        error_n = np.abs(_local_rms(model_n, width) - _local_rms(measured_n, width))
        # A window that the hold's end cuts short would compare shapes again.
        whole = slice(width // 2, len(model_n) - (width - 1) // 2)
        error_n, size_n = error_n[whole], size_n[whole]
    else:
        error_n = _local_rms(model_n - measured_n, width)
    return bool(np.any(error_n > np.maximum(robust.error_n, robust.share * size_n)))


def _local_size_n(model_n: Floats, measured_n: Floats, width: int) -> Floats:
    return np.asarray(_local_rms(np.hypot(model_n, measured_n), width) / np.sqrt(2) + 1e-300)


def _local_rms(values: Floats, width: int) -> Floats:
    """Over `width` samples about each one."""
    width = max(width, 1)
    sums = np.cumsum(np.pad(values**2, (width // 2 + 1, (width - 1) // 2)))
    return np.asarray(np.sqrt(np.maximum(sums[width:] - sums[:-width], 0) / width))
