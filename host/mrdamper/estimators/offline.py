"""What the board does, done to a record offline: in its fixed point, or in float64."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mrdamper.arrays import Floats, Int32s
from mrdamper.estimators import patches
from mrdamper.estimators.choice import regressor_for
from mrdamper.estimators.fixed_point import new_state, replay
from mrdamper.estimators.front_end import COUNT_LIMIT, FrontEnd
from mrdamper.estimators.recursive import FloatEstimators, check_arithmetic, detect_motion
from mrdamper.estimators.regressor import Regressor
from mrdamper.estimators.reported_theta import raw_theta
from mrdamper.estimators.settings import METHODS, Arithmetic, EstimatorSettings
from mrdamper.messages import option
from mrdamper.records.record import Record
from mrdamper.warning import CodedWarning
from mrdamper_core import state as at

#: The record is prepared in chunks and run in pieces. θ is kept after each piece.
_SHORTEST_PIECE, _LONGEST_CHUNK = 10, 1 << 15


@dataclass(frozen=True, eq=False)
class EstimatorRun:
    """One-step predictions, NaN where the regressor's history is filling, and θ in mm, s and N.

    `theta_history` has a row for each of `history_samples`, as θ was after that sample.
    `state` is the board's words at the end, in fixed point.
    """

    predicted_n: dict[str, Floats]
    theta_history: dict[str, Floats]
    history_samples: Int32s
    saturations: int
    regressor: Regressor | None = None
    state: Int32s | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        restarted = CodedWarning(
            "estimator-restarted",
            f"an estimator left its range and started again on {self.saturations} samples. Look "
            f"for steps or clipping in the record, or lower {option('lms_gain')}.",
        )
        return (restarted,) if self.saturations else ()

    @property
    def theta(self) -> dict[str, Floats]:
        return {method: history[-1] for method, history in self.theta_history.items()}


def run_estimators(
    record: Record,
    settings: EstimatorSettings | None = None,
    arithmetic: Arithmetic = "float",
    front: FrontEnd | None = None,
    history_points: int = 1000,
) -> EstimatorRun:
    """Run RLS, LMS and Projection through `record`. They keep learning across a gap.

    Without `front`, the record is seen through 24-bit converters with twice its range.
    θ is kept at about `history_points` moments.
    """
    check_arithmetic(arithmetic)
    settings = settings or EstimatorSettings()
    if front is None:
        front = FrontEnd.fitted_to(record)
        if settings.motion_threshold_mm is None:
            stroke_mm = float(np.ptp(record.displacement_mm))
            settings = replace(settings, motion_threshold_mm=stroke_mm / 256 or None)
    regressor = regressor_for(settings, front)
    runner = _FixedRunner(regressor) if arithmetic == "fixed" else _FloatRunner(regressor)
    predicted = np.empty((len(METHODS), len(record))).T
    piece = min(max(math.ceil(len(record) / history_points), _SHORTEST_PIECE), _LONGEST_CHUNK)
    chunk = _LONGEST_CHUNK // piece * piece
    history, ends = [], []
    for segment in record.segment_spans():
        runner.begin_segment()
        for span in _pieces(segment, chunk):
            runner.take(_counts(record, front, span))
            for part in _pieces(slice(0, span.stop - span.start), piece):
                predicted[span][part] = runner.run(part)
                history.append([runner.raw_theta(estimator) for estimator in range(at.ESTIMATORS)])
                ends.append(span.start + part.stop - 1)
        if settings.prediction_lag:
            runner.take(_one_more(record, front, segment))
            last = runner.run(slice(0, 1), frozen=True)
            predicted[segment] = np.vstack([predicted[segment][1:], last])
    predicted *= front.force.per_count
    predicted -= front.force.zero_counts * front.force.per_count
    theta = np.array(history).swapaxes(0, 1) * regressor.theta_per_raw
    return EstimatorRun(
        regressor=regressor,
        predicted_n=dict(zip(METHODS, predicted.T, strict=True)),
        theta_history=dict(zip(METHODS, theta, strict=True)),
        history_samples=np.array(ends, dtype=np.int32),
        state=runner.state,
        saturations=runner.saturations,
    )


def _pieces(span: slice, length: int) -> list[slice]:
    return [slice(n, min(n + length, span.stop)) for n in range(span.start, span.stop, length)]


def _counts(record: Record, front: FrontEnd, span: slice) -> Floats:
    counts = np.zeros((span.stop - span.start, 3))
    counts[:, 0] = front.displacement.to_counts(record.displacement_mm[span])
    counts[:, 1] = front.force.to_counts(record.force_n[span])
    if front.drive and record.drive is not None:
        counts[:, 2] = front.drive.to_counts(record.drive[span])
    return counts


def _one_more(record: Record, front: FrontEnd, segment: slice) -> Floats:
    """A sample that carries the motion straight on, and so releases the last prediction."""
    tail = _counts(record, front, slice(max(segment.stop - 2, segment.start), segment.stop))
    return 2 * tail[-1:] - tail[:1]


class _FixedRunner:
    def __init__(self, regressor: Regressor) -> None:
        self._terms = len(regressor.names)
        self.state = new_state()
        patches.apply(patches.configure(regressor.settings, regressor.front), self.state)

    @property
    def saturations(self) -> int:
        return int(self.state[at.SATURATIONS])

    def begin_segment(self) -> None:
        patches.apply(patches.GAP, self.state)

    def take(self, counts: Floats) -> None:
        self._counts = np.clip(np.rint(counts), -COUNT_LIMIT, COUNT_LIMIT).astype(np.int32)

    def run(self, part: slice, frozen: bool = False) -> Floats:
        self.state[at.FROZEN] = frozen
        predictions, flags = replay(self.state, self._counts[part])
        return np.where(flags[:, None] & at.PREDICTED, predictions / 2**at.PREDICTION_BITS, np.nan)

    def raw_theta(self, estimator: int) -> Floats:
        return raw_theta(self.state[at.REPORT :], estimator, self._terms)


class _FloatRunner:
    state = None

    def __init__(self, regressor: Regressor) -> None:
        self._regressor = regressor
        self._offsets = np.array(regressor.offset_counts)
        self._band = float(regressor.motion_counts)
        self._motion = np.zeros(2)
        self._unfilled = 0
        self._last_force = 0.0
        self._estimators = FloatEstimators(
            regressor.settings,
            regressor.start_theta,
            np.append(regressor.smallest_peaks, regressor.smallest_force_peak),
            patches.RESEED_SAMPLES,
            regressor.floor_bits,
            regressor.rest_floor_bits,
        )
        self.raw_theta = self._estimators.theta_of

    @property
    def saturations(self) -> int:
        return self._estimators.saturations

    def begin_segment(self) -> None:
        self._regressor.forget_history()
        self._unfilled = self._regressor.lags
        self._motion[0] = np.nan

    def take(self, counts: Floats) -> None:
        displacement, force, drive = np.ascontiguousarray((counts - self._offsets).T)
        moving = detect_motion(displacement, self._band, self._regressor.rest_samples, self._motion)
        rows = self._regressor.form(displacement, force, drive)
        if self._regressor.settings.prediction_lag:
            force, self._last_force = np.append(self._last_force, force[:-1]), force[-1]
        self._rows, self._force, self._moving = rows, force, moving

    def run(self, part: slice, frozen: bool = False) -> Floats:
        self._estimators.frozen = frozen
        skip = min(self._unfilled, part.stop - part.start)
        self._unfilled -= skip
        used = slice(part.start + skip, part.stop)
        predictions: Floats = np.full((part.stop - part.start, len(METHODS)), np.nan)
        advanced = self._estimators.advance(self._rows[used], self._force[used], self._moving[used])
        predictions[skip:] = advanced + self._offsets[1]
        return predictions
