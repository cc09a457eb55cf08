"""Chooses the physical regressor's constants, from records or from a fitted model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.optimize import least_squares

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.estimators.physical_constants import PhysicalConstants
from mrdamper.estimators.physical_terms import term_chunks
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.io.read import RecordsLike, read_records
from mrdamper.models.damper import DamperModel
from mrdamper.records.drive_levels import drive_varies
from mrdamper.records.record import Record
from mrdamper.records.scales import amplitude

_MOTION = ("soft_rho_per_mm", "stiff_rho_per_mm", "creep_velocity_mm_s", "thinning_velocity_mm_s")
_DRIVE = ("rise_time_s", "fall_time_s", "drive_exponent", "drive_saturation")
#: The saturation is searched as the logarithm of itself plus this, so that it can reach zero.
_SATURATION_SHIFT = 0.5
#: A constant moves from its usual value by a factor e only if that gains this much of the force's
#: spread. Constants that the records do not determine then stay where they are.
_PULL_TO_USUAL = 0.003
_WIDEST_FACTOR = 100.0
#: Nearly equal terms with huge opposite coefficients fit a little better, and leave the board's
#: range. So a coefficient counts as an error of this share of its term's force.
_RIDGE = 2e-3
_MOST_SAMPLES = 20_000
_EXCERPTS = 10
_FEWEST_SAMPLES = 50


def tune_physical(
    source: "RecordsLike | DamperModel", settings: EstimatorSettings | None = None
) -> EstimatorSettings:
    """Find the physical regressor's constants, which its estimators cannot learn.

    Args:
        source: Any number of records or files, of which a few cycles are enough. Or a fitted model,
            which is then run through random motion and drive.
        settings: The gains to keep. By default, the usual ones.

    Returns:
        Those settings, with the physical regressor and the constants that fit best.

    Example:
        >>> settings = mrdamper.tune_physical("run.csv")
        >>> mrdamper.identify("run.csv", settings).model.name
        'physical'
    """
    records = [_exercise(source)] if isinstance(source, DamperModel) else read_records(source)
    usual = _usual_constants(records)
    names = _MOTION + _DRIVE * usual.uses_drive
    start = np.array([getattr(usual, name) for name in names])
    shift = np.array([_SATURATION_SHIFT * (name == "drive_saturation") for name in names])
    excerpts = _excerpts(records)

    def constants_at(logs: Floats) -> PhysicalConstants:
        values = np.maximum((start + shift) * np.exp(logs) - shift, 0.0)
        return replace(usual, **dict(zip(names, values.tolist(), strict=True)))

    def residuals(logs: Floats) -> Floats:
        return np.append(_misfit(excerpts, constants_at(logs)), _PULL_TO_USUAL * logs)

    widest = np.log([5.0 if name == "drive_exponent" else _WIDEST_FACTOR for name in names])
    best = least_squares(
        residuals, np.zeros(len(names)), bounds=(-widest, widest), ftol=1e-3, max_nfev=30
    )
    physical = constants_at(best.x)
    return replace(settings or EstimatorSettings(), regressor="physical", physical=physical)


def _usual_constants(records: Sequence[Record]) -> PhysicalConstants:
    if sum(map(len, records)) < _FEWEST_SAMPLES:
        raise InputError(f"Tuning needs {_FEWEST_SAMPLES} samples or more.")
    stroke_mm = max(amplitude(record.displacement_mm) for record in records)
    peak_mm_s = max(amplitude(record.velocity_mm_s) for record in records)
    if not (stroke_mm and peak_mm_s and any(np.ptp(record.force_n) for record in records)):
        raise InputError(
            f"{records[0].origin} has no motion, or no force, to tune the physical regressor on. "
            "Give a part in which the damper moves."
        )
    drives = [np.abs(record.drive) for record in records if record.drive is not None]
    usual = PhysicalConstants.for_motion(stroke_mm, peak_mm_s)
    if len(drives) < len(records):
        return replace(usual, uses_drive=False)
    if not drive_varies(np.concatenate([it.drive for it in records if it.drive is not None])):
        return replace(usual, uses_drive=False)
    return replace(usual, full_drive=float(max(map(np.max, drives))))


def _excerpts(records: Sequence[Record]) -> list[Record]:
    """Long records are represented by the most active stretch of each tenth."""
    total = sum(map(len, records))
    if total <= _MOST_SAMPLES:
        return list(records)
    excerpts = []
    for record in records:
        parts = max(round(_EXCERPTS * len(record) / total), 1)
        length = min(_MOST_SAMPLES // _EXCERPTS, len(record) // parts)
        edges = np.linspace(0, len(record), parts + 1).astype(int)
        for first, end in pairwise(edges):
            starts = range(first, end - length + 1, length)
            start = max(starts, key=lambda at: np.std(record.displacement_mm[at : at + length]))
            excerpts.append(record.cut(start, start + length))
    return excerpts


def _misfit(records: Sequence[Record], constants: PhysicalConstants) -> Floats:
    """Residuals whose norm is the error as a share of the force's spread."""
    terms = np.vstack([phi for record in records for _, phi in term_chunks(record, constants)])
    force_n = np.concatenate([record.force_n for record in records])
    force_n -= force_n.mean()
    terms[:, 1] -= terms[:, 1].mean()
    terms /= np.maximum(np.abs(terms).max(axis=0), 1e-300)
    normal = terms.T @ terms + _RIDGE**2 * len(terms) * np.eye(terms.shape[1])
    theta = np.linalg.solve(normal, terms.T @ force_n)
    residuals: Floats = np.append(terms @ theta - force_n, _RIDGE * len(terms) ** 0.5 * theta)
    return residuals / float(np.linalg.norm(force_n))


def _exercise(model: DamperModel) -> Record:
    """Twenty cycles of three sines, with the drive held at random levels for half a cycle."""
    if model.fitted_range is None:
        raise InputError("This model has no fitted range. Tune the constants on a record instead.")
    seen, samples, samples_per_cycle = model.fitted_range, 4000, 200
    phase = 2 * np.pi * np.arange(samples) / samples_per_cycle
    shape = np.sin(phase) + 0.5 * np.sin(0.37 * phase) + 0.15 * np.sin(2.71 * phase)
    x_mm = np.interp(shape, (shape.min(), shape.max()), seen.position_mm)
    rate_hz = float(np.ptp(seen.velocity_mm_s) / np.ptp(np.gradient(x_mm)))
    drive = None
    if model.needs_drive:
        held = samples_per_cycle // 2 + 3
        low, high = seen.drive or (0.0, model.parameters["full_drive"])
        drive = np.repeat(np.random.default_rng(0).uniform(low, high, samples), held)[:samples]
    motion = Record(
        rate_hz=rate_hz,
        displacement_mm=x_mm + model.reference_position_mm,
        force_n=np.zeros(samples),
        drive=drive,
        drive_unit=model.drive_unit,
        origin="the model",
    )
    return replace(motion, force_n=model.simulate(motion))
