"""Fits the force tracker's small model: to a record, or to a larger model's own response.

The terms come from the board's kernel, so the fit has the observer's lag and rounding in it. The
coefficients are solved for inside the search, which has only the seven constants of the shape.
"""

import pickle
from dataclasses import astuple, fields, replace

import numpy as np

from mrdamper.arrays import Floats, Int32s
from mrdamper.cache import cached
from mrdamper.control.tracker_kernels import run_controller
from mrdamper.control.tracker_words import (
    Motion,
    TrackerModel,
    TrackerShape,
    Units,
    likeliest_bandwidth_hz,
    sensing_words,
)
from mrdamper.estimators.front_end import Axis, FrontEnd
from mrdamper.models.damper import DamperModel
from mrdamper.records.noise import noise_sd
from mrdamper.records.record import Record
from mrdamper.records.scales import amplitude, centre_of_motion_mm
from mrdamper.toolchain.host_code import compile_for_host
from mrdamper.toolchain.subset import file_text, fingerprint
from mrdamper_core import control_state as at
from mrdamper_core.control_state import UNIT

_USUAL_RISE_S, _USUAL_FALL_S = 0.005, 0.015
#: A constant moves from its usual value by a factor e only if that gains this much of the force's
#: spread, and a coefficient counts as an error of this share of its term's force.
_PULL_TO_USUAL = 0.005
_RIDGE = 0.005
_WIDEST_FACTOR, _WIDEST_LEVEL_SLOPE = 30.0, 8.0
_SETTLING_S = 0.1
_EXERCISE_CYCLES = 16
_EXERCISE_S = (4.0, 20.0)
_FINE_STEPS = 4
_CONSTANT, _POSITION = at.CONSTANT - at.TERMS, at.POSITION - at.TERMS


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
    from scipy.optimize import least_squares  # slow to load, and not needed for a kept fit

    usual = TrackerShape(
        thinning_velocity_mm_s=0.15 * motion.speed_mm_s,
        soft_rho_per_mm=10 / motion.stroke_mm,
        stiff_rho_per_mm=100 / motion.stroke_mm,
        creep_velocity_mm_s=0.02 * motion.speed_mm_s,
        rise_time_s=_USUAL_RISE_S,
        fall_time_s=_USUAL_FALL_S,
        level_slope=1.0,
    )
    observer = _OpenLoopObserver(record, max_drive, motion, delay_s)
    force_n = observer.force_n

    def shape_at(logs: Floats) -> TrackerShape:
        values = np.array(astuple(usual)) * np.exp(logs)
        return TrackerShape(**{it.name: float(values[n]) for n, it in enumerate(fields(usual))})

    def residuals(logs: Floats) -> Floats:
        terms, level = observer.terms(shape_at(logs))
        misfit = _solve(terms, level, force_n, motion)[1]
        return np.append(misfit / force_n.std(), _PULL_TO_USUAL * logs)

    # The search's steps are shares of each unknown, and must be far above the kernel's rounding.
    widest = np.log([*[_WIDEST_FACTOR] * 6, _WIDEST_LEVEL_SLOPE])
    start = np.full(len(widest), 10.0)
    best = least_squares(
        lambda shifted: residuals(shifted - start),
        start,
        bounds=(start - widest, start + widest),
        diff_step=0.005,
        ftol=1e-3,
        max_nfev=20,
    )
    shape = shape_at(best.x - start)
    terms, level = observer.terms(shape)
    (passive, active), misfit = _solve(terms, level, force_n, motion)
    offset_n, passive[_CONSTANT] = passive[_CONSTANT], 0.0
    for coefficients in (passive, active):
        coefficients[_CONSTANT] -= coefficients[_POSITION] * motion.centre_mm
    return TrackerModel(
        motion=motion,
        shape=shape,
        passive=passive,
        active=active,
        offset_n=float(offset_n),
        max_drive=max_drive,
        force_n=amplitude(terms @ (passive + active)) or 1.0,
        active_force_n=float(np.sqrt(np.mean((terms @ active) ** 2))),
        error_percent=float(100 * np.linalg.norm(misfit[: len(force_n)]) / force_n.std()),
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
    code = fingerprint(run_controller), fingerprint(model.equations.step)
    recipe = (
        damper,
        max_drive,
        motion,
        rate_hz,
        delay_s,
        code,
        file_text(exercise),
        file_text(sensing_words),
    )
    kept: TrackerModel = pickle.loads(cached("trackers", (recipe, np.__version__), fitted))
    return kept


def with_offset_of(model: TrackerModel, record: Record, delay_s: float) -> TrackerModel:
    """With the zero of today's load cell, from a record with the coil off."""
    off = replace(record, drive=np.zeros(len(record)), drive_unit="V")
    observer = _OpenLoopObserver(off, model.max_drive, model.motion, delay_s)
    passive_n = observer.terms(model.shape)[0] @ model.passive
    return replace(model, offset_n=float(np.mean(observer.force_n - passive_n)))


def random_shares(random: np.random.Generator, count: int) -> Floats:
    """Shares of the maximum that visit both its ends, and favour the low drives of control."""
    evenly = random.permutation(np.linspace(-0.25, 1.2, count))
    return np.asarray(np.clip(evenly, 0, 1) ** 1.5)


def exercise(
    model: DamperModel, max_drive: float, motion: Motion, rate_hz: float, delay_s: float
) -> Record:
    """What a board would record of the model. It is stepped finely, to place the drive's steps."""
    random = np.random.default_rng(0)
    radians_s = motion.speed_mm_s / motion.stroke_mm
    seconds = np.clip(_EXERCISE_CYCLES * 2 * np.pi / radians_s, *_EXERCISE_S)
    samples = round(seconds * rate_hz)
    time_s = np.arange(samples * _FINE_STEPS) / (rate_hz * _FINE_STEPS)
    phase = radians_s * time_s
    stroke_mm = motion.stroke_mm * (0.65 * np.sin(phase) + 0.35 * np.sin(0.63 * phase))
    holds = np.rint(rate_hz * random.uniform(0.05, 0.11, round(seconds / 0.07))).astype(int)
    drive = max_drive * np.resize(np.repeat(random_shares(random, len(holds)), holds), samples)
    # The model takes the drive as straight between steps, so each is centred on its own edge.
    commanded = np.interp(time_s - delay_s, *_held(drive, rate_hz), left=0.0)
    fine = Record(
        rate_hz=rate_hz * _FINE_STEPS,
        displacement_mm=stroke_mm + model.reference_position_mm,
        force_n=np.zeros(len(time_s)),
        drive=commanded,
        drive_unit=model.drive_unit,
    )
    noise_mm = motion.noise_mm * random.standard_normal(samples)
    return Record(
        rate_hz=rate_hz,
        displacement_mm=motion.centre_mm + stroke_mm[::_FINE_STEPS] + noise_mm,
        force_n=model.simulate(fine)[::_FINE_STEPS],
        drive=drive,
        drive_unit=model.drive_unit,
        origin="the model",
    )


def _held(drive: Floats, rate_hz: float) -> tuple[Floats, Floats]:
    """The corners of a drive that is held for each sample, and changes within one fine step."""
    edge = 0.5 / _FINE_STEPS
    corners = np.arange(len(drive))[:, None] + [edge, 1 - edge]
    return corners.ravel() / rate_hz, np.repeat(drive, 2)


class _OpenLoopObserver:
    """The board's model, following a record in open loop."""

    def __init__(self, record: Record, max_drive: float, motion: Motion, delay_s: float) -> None:
        assert record.drive is not None
        self._front = FrontEnd(record.rate_hz, Axis.fitted_to(record.displacement_mm), Axis(1.0))
        self._motion, self._delay_s = motion, delay_s
        self._units = Units(motion, 1.0, self._front)
        counts = self._front.displacement.to_counts(record.displacement_mm)
        shares = UNIT * np.clip(record.drive / max_drive, 0, 1)
        self._rows: Int32s = np.rint(np.column_stack([counts, counts, shares])).astype(np.int32)
        self._settled = slice(round(_SETTLING_S * record.rate_hz), None)
        self.force_n = record.force_n[self._settled]

    def terms(self, shape: TrackerShape) -> tuple[Floats, Floats]:
        """The model's terms in mm and s, and the level, once the observer has settled."""
        words = sensing_words(self._motion, shape, self._units, self._front, self._delay_s)
        width = at.LEVEL + 1 - at.TERMS
        kept = np.empty((len(self._rows), width), dtype=np.int32)
        compile_for_host(run_controller)(
            words, self._rows.ravel(), len(kept), 0, kept.ravel(), at.TERMS, width
        )
        values = kept[self._settled] / UNIT
        return (values[:, :-1] * self._units.terms)[:, : at.MODEL_TERMS], values[:, -1]


def _solve(terms: Floats, level: Floats, force_n: Floats, motion: Motion) -> tuple[Floats, Floats]:
    """The passive and active coefficients, about the motion's centre. Then the residuals, whose
    norm is the RMS error."""
    from scipy.optimize import lsq_linear

    sizes = np.ones(at.MODEL_TERMS)
    sizes[: _POSITION + 1] = motion.speed_mm_s, motion.stroke_mm
    scaled = terms / sizes
    scaled[:, _POSITION] -= motion.centre_mm / motion.stroke_mm
    columns = np.hstack([scaled, level[:, None] * scaled]) / len(force_n) ** 0.5
    target = (force_n - force_n.mean()) / len(force_n) ** 0.5
    normal = columns.T @ columns + _RIDGE**2 * np.eye(2 * at.MODEL_TERMS)
    # The coil can only add resistance. Terms that cancel would say otherwise at low speed.
    lowest = np.full((2, at.MODEL_TERMS), -np.inf)
    lowest[1] = 0.0
    lowest[1, [_POSITION, _CONSTANT]] = -np.inf
    root = np.linalg.cholesky(normal)
    projected = np.linalg.solve(root, columns.T @ target)
    theta = lsq_linear(root.T, projected, (lowest.ravel(), np.inf), method="bvls").x
    coefficients = theta.reshape(2, -1) / sizes
    coefficients[0, _CONSTANT] += force_n.mean()
    return coefficients, np.append(columns @ theta - target, _RIDGE * theta)
