"""Fits the force tracker's small model: to a record, or to a larger model's own response.

The terms come from the board's kernel, so the fit has the observer's lag and rounding in it. The
coefficients are solved for inside the search, which has only the constants of the shape.
"""

import importlib
import math
import pickle
from dataclasses import asdict, replace

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.cache import cached
from mrdamper.control.exercise import exercise
from mrdamper.control.model_words import model_words
from mrdamper.control.observer import likeliest_bandwidth_hz, observer_bandwidth
from mrdamper.control.tracker_kernels import FOLLOWED, follow_terms
from mrdamper.control.tracker_model import RESISTING, Motion, TrackerModel, TrackerShape, Units
from mrdamper.estimators.front_end import Axis, FrontEnd
from mrdamper.models.damper import DamperModel
from mrdamper.records.noise import noise_sd
from mrdamper.records.record import Record
from mrdamper.records.scales import amplitude, centre_of_motion_mm
from mrdamper.scores import Score, rmse
from mrdamper.toolchain.host_code import compile_for_host
from mrdamper.toolchain.subset import Source, file_text, fingerprint
from mrdamper_core import control_state as at
from mrdamper_core.control_state import UNIT

#: A constant moves from its usual value by a factor e only if that gains this much of the force's
#: spread, and a coefficient counts as an error of this share of its term's force.
_PULL_TO_USUAL = 0.002
_RIDGE = 0.002
#: How far a constant may be from its usual value, as a factor. The two times are not scaled but
#: shifted, by up to _SHIFT_S.
_WIDEST_FACTOR = 30.0
_NARROWER = {"buildup": 20.0, "drive_exponent": 3.0, "level_slope": 8.0}
_SHIFTED, _SHIFT_S = ("extra_delay_s", "lead_s"), 0.002
#: Control mostly needs low levels, so an error counts as its share of the level plus this.
_LOW_LEVEL = 0.2
_SETTLING_S = 0.1
_CONSTANT, _POSITION = at.CONSTANT - at.TERMS, at.POSITION - at.TERMS
#: The columns of the fit. Each of the RESISTING terms, and then the fluid, has one for each side.
_OFFSET, _SPRING, _DRIVEN_SPRING, _SIDED = range(4)


def prepare_to_fit() -> None:
    """Load what a fit needs. That can hold up other threads, such as the one that pings a board."""
    importlib.import_module("scipy.optimize")
    importlib.import_module("scipy.signal")
    compile_for_host(follow_terms)


def motion_of(record: Record) -> Motion:
    return Motion(
        centre_mm=centre_of_motion_mm([record]),
        stroke_mm=amplitude(record.displacement_mm),
        speed_mm_s=amplitude(record.velocity_mm_s),
        noise_mm=noise_sd(record.displacement_mm),
        least_bandwidth_hz=likeliest_bandwidth_hz(record.displacement_mm, record.rate_hz),
    )


def fit_to_record(record: Record, max_drive: float, motion: Motion, delay_s: float) -> TrackerModel:
    """The record is unbroken. Its drive is that commanded after each sample, which acts `delay_s`
    after the sample's instant."""
    assert record.drive is not None
    observer = _OpenLoopObserver(record, motion, delay_s)
    force_n, shares = observer.force_n, record.drive / max_drive
    shape, theta = _search(observer, shares, TrackerShape.usual_for(motion))
    fitted_n, off_n, on_n = (observer.columns(shape, it) @ theta for it in (shares, 0.0, 1.0))
    sided = theta[_SIDED:].reshape(2, -1)
    passive, active = np.zeros((2, at.MODEL_TERMS)), np.zeros(at.MODEL_TERMS)
    passive[:, RESISTING] = sided[:, :-1]
    passive[:, 0] /= motion.speed_mm_s
    spring = np.array([1.0, -motion.centre_mm]) / motion.stroke_mm
    passive[:, [_POSITION, _CONSTANT]] = theta[_SPRING] * spring
    active[[_POSITION, _CONSTANT]] = theta[_DRIVEN_SPRING] * spring
    return TrackerModel(
        motion=motion,
        shape=shape,
        passive=passive,
        active=active,
        yield_n=sided[:, -1],
        offset_n=float(theta[_OFFSET]),
        max_drive=max_drive,
        force_n=amplitude(on_n) or 1.0,
        active_force_n=rmse(on_n, off_n),
        error_percent=Score.of(fitted_n, force_n).error_percent,
    )


def fit_to_model(
    model: DamperModel, max_drive: float, motion: Motion, rate_hz: float, delay_s: float
) -> TrackerModel:
    """The model is run through random motion of this size, under a random drive.

    The fit takes longer than the runs that it is for, so it is kept.
    """

    def fitted() -> bytes:
        record = exercise(model, max_drive, motion, rate_hz, delay_s)
        return pickle.dumps(fit_to_record(record, max_drive, motion, delay_s))

    damper = model.parameters, model.reference_position_mm, model.force_offset_n, model.smoothing
    code = fingerprint(follow_terms), fingerprint(model.equations.step)
    sources: list[Source] = [exercise, fit_to_record, model_words, observer_bandwidth]
    sources.append(TrackerShape.level_at)
    recipe = damper, max_drive, motion, rate_hz, delay_s, code, [*map(file_text, sources)]
    kept: TrackerModel = pickle.loads(cached("trackers", (recipe, np.__version__), fitted))
    return kept


def with_offset_of(model: TrackerModel, record: Record, delay_s: float) -> TrackerModel:
    """With the zero of today's load cell, from a record with the coil off."""
    observer = _OpenLoopObserver(record, model.motion, delay_s)
    terms = observer.terms(model.shape, 0.0)[:-1]
    rebound, compression = np.column_stack([model.passive, model.yield_n])
    passive_n = rebound @ np.maximum(terms, 0) + compression @ np.minimum(terms, 0)
    return replace(model, offset_n=float(np.mean(observer.force_n - passive_n)))


class _OpenLoopObserver:
    """The board's model, following a record's motion in open loop."""

    def __init__(self, record: Record, motion: Motion, delay_s: float) -> None:
        self._front = FrontEnd(record.rate_hz, Axis.fitted_to(record.displacement_mm), Axis(1.0))
        self._motion, self._delay_s = motion, delay_s
        self._units = Units(motion, 1.0, self._front)
        counts = self._front.displacement.to_counts(record.displacement_mm)
        self._counts = np.rint(counts).astype(np.int32)
        self._settled = slice(round(_SETTLING_S * record.rate_hz), None)
        self.force_n = record.force_n[self._settled]

    def terms(self, shape: TrackerShape, shares: Floats | float) -> Floats:
        """A row for each of the model's terms in mm and s, the fluid's force, and the level."""
        words = model_words(self._motion, shape, self._units, self._front, self._delay_s)
        count = len(self._counts)
        drives = np.full(count, np.rint(UNIT * np.clip(shares, 0, 1)), dtype=np.int32)
        kept = np.empty((count, FOLLOWED), dtype=np.int32)
        compile_for_host(follow_terms)(words, self._counts, drives, count, kept.ravel())
        scales = np.append(self._units.terms[: at.MODEL_TERMS], [1.0, 1.0]) / UNIT
        return np.asarray(np.ascontiguousarray(kept[self._settled].T) * scales[:, None])

    def columns(self, shape: TrackerShape, shares: Floats | float) -> Floats:
        """Each is about 1 at its usual peak."""
        terms, motion = self.terms(shape, shares), self._motion
        x = (terms[_POSITION] - motion.centre_mm) / motion.stroke_mm
        resisting = terms[[*RESISTING, -2]]
        resisting[0] /= motion.speed_mm_s
        sides = np.maximum(resisting, 0), np.minimum(resisting, 0)
        return np.vstack([np.ones(len(x)), x, terms[-1] * x, *sides]).T


def _search(
    observer: _OpenLoopObserver, shares: Floats, usual: TrackerShape
) -> tuple[TrackerShape, Floats]:
    """The best shape, and the coefficient of each column."""
    from scipy.optimize import least_squares  # slow to load, and not needed for a kept fit

    values = asdict(usual)
    weights = 1 / (_LOW_LEVEL + observer.terms(usual, shares)[-1])
    weights /= np.linalg.norm(weights)
    spread_n = observer.force_n.std() or 1.0

    def shape_at(moves: Floats) -> TrackerShape:
        return TrackerShape(
            **{
                name: move * _SHIFT_S if name in _SHIFTED else value * math.exp(move)
                for (name, value), move in zip(values.items(), moves.tolist(), strict=True)
            }
        )

    def solved(moves: Floats) -> tuple[Floats, Floats]:
        return _solve(observer.columns(shape_at(moves), shares), observer.force_n, weights)

    def residuals(moves: Floats) -> Floats:
        return np.append(solved(moves)[1] / spread_n, _PULL_TO_USUAL * moves)

    factors = dict.fromkeys(values, _WIDEST_FACTOR) | _NARROWER
    widest = np.array([1.0 if name in _SHIFTED else math.log(factors[name]) for name in values])
    # The search's steps are shares of each unknown, and must be far above the kernel's rounding.
    start = np.full(len(widest), 10.0)
    best = least_squares(
        lambda shifted: residuals(shifted - start),
        start,
        bounds=(start - widest, start + widest),
        diff_step=0.003,
        ftol=2e-3,
        max_nfev=25,
    )
    return shape_at(best.x - start), solved(best.x - start)[0]


def _solve(columns: Floats, force_n: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The coefficients, and then the residuals, whose norm is the weighted RMS error."""
    from scipy.optimize import nnls

    mean_n = force_n.mean()
    columns, target = columns * weights[:, None], (force_n - mean_n) * weights
    root = np.linalg.cholesky(columns.T @ columns + _RIDGE**2 * np.eye(columns.shape[1])).T
    projected = np.linalg.solve(root.T, columns.T @ target)
    # A damper can only resist. Terms that cancel would say otherwise in another motion.
    sided = nnls(root[_SIDED:, _SIDED:], projected[_SIDED:])[0]
    rest = projected[:_SIDED] - root[:_SIDED, _SIDED:] @ sided
    theta = np.append(np.linalg.solve(root[:_SIDED, :_SIDED], rest), sided)
    residuals = np.append(columns @ theta - target, _RIDGE * theta)
    theta[_OFFSET] += mean_n
    return theta, residuals
