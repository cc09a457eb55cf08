"""What an engineer reads off the physical regressor's θ, and how sure each reading is."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mrdamper.arrays import Floats, Int32s
from mrdamper.estimators import factors
from mrdamper.estimators.front_end import FrontEnd
from mrdamper.estimators.physical import PhysicalRegressor, as_physical, physical_regressor_of
from mrdamper.estimators.physical_terms import VELOCITY_TERM, term_chunks
from mrdamper.estimators.reference_cycle import ReferenceCycle
from mrdamper.estimators.regressor import Regressor
from mrdamper.estimators.reported_theta import raw_theta
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.records.record import DriveUnit, Record
from mrdamper.tables import Column
from mrdamper_core import state as at
from mrdamper_core.coil_level import LEVEL_BITS
from mrdamper_core.normal_equations import SMOOTHING_BITS
from mrdamper_core.physical_regressor import UNDRIVEN_TERMS

#: Determined: a standard error moves the cycle's force by less than this share of its peak.
_DETERMINED_SHARE = 0.1
#: Below this level the coil is as good as off, and what the drive does is not known.
_LEAST_LEVEL = 1 / 32


@dataclass(frozen=True)
class Quantity:
    """`value` is not to be relied on unless `determined`. It is NaN before any motion."""

    name: str
    label: Annotated[str, Column("quantity")]
    unit: Annotated[str, Column("unit")]
    value: Annotated[float, Column("value")]
    standard_error: Annotated[float, Column("standard error", lambda it: it.standard_error or None)]
    determined: Annotated[bool, Column("", lambda it: "" if it.determined else "not determined")]


@dataclass(frozen=True, kw_only=True)
class _Knowledge:
    """All in mm, s and N. `information` is Σ φ φᵀ, and `peaks` each term's, then the force's."""

    theta: Floats
    information: Floats
    noise_n: float
    peaks: Floats
    cycle: ReferenceCycle | None
    level: float
    is_current: bool = True

    def covariance(self) -> Floats:
        """Where the motion says nothing, a term could be carrying the whole force."""
        term_peaks, force_peak = self.peaks[:-1], self.peaks[-1]
        scales = np.outer(term_peaks, term_peaks)
        precision = self.information / scales * (force_peak / self.noise_n) ** 2
        values, vectors = np.linalg.eigh(precision)
        spread: Floats = vectors / (np.maximum(values, 0) + 1) @ vectors.T * force_peak**2 / scales
        return spread


def live_quantities(
    state: Int32s, settings: EstimatorSettings, front: FrontEnd, drive_unit: DriveUnit | None = None
) -> tuple[Quantity, ...]:
    """By RLS's present θ, at the present drive, over a sine like the motion so far."""
    regressor = physical_regressor_of(state, settings, front)
    terms, units = len(regressor.names), regressor.units_per_raw
    products, newtons = np.outer(units, units), abs(front.force.per_count)
    raw_peaks = factors.raw_peaks(state)
    peaks = raw_peaks[:terms] * np.abs(units)
    if regressor.constants.uses_drive:
        # The board ranges the drive's terms for a level that this run may never have reached.
        share = max(state[at.SEEN_COIL + 1], state[at.COIL]) / 2**LEVEL_BITS
        reached = max(regressor.constants.level_at(share), _LEAST_LEVEL)
        peaks[UNDRIVEN_TERMS:] = reached * peaks[VELOCITY_TERM:UNDRIVEN_TERMS]
    # With forgetting, θ's variance is the inverse of the information over 1 + λ.
    weight = 1 + settings.forgetting_factor
    knowledge = _Knowledge(
        theta=raw_theta(state[at.REPORT :], at.RLS, terms) * regressor.theta_per_raw,
        information=weight * factors.information(state) * products,
        noise_n=factors.noise_counts(state) * newtons,
        peaks=np.append(peaks, raw_peaks[-1] * newtons),
        cycle=ReferenceCycle.like(factors.moments(state)[:-1, :-1] * products),
        level=float(state[at.LEVEL]) / 2**LEVEL_BITS,
        is_current=bool(state[at.FLAGS] & at.MOVING and state[at.RESEEDED]),
    )
    return _quantities(knowledge, regressor, drive_unit)


def quantities_of(theta: Floats, regressor: Regressor, record: Record) -> tuple[Quantity, ...]:
    """By a θ that was fitted to the whole of `record`, at that record's highest drive."""
    from mrdamper.toolchain.host_code import compile_for_host  # a live stream needs no LLVM

    physical = as_physical(regressor)
    offset_mm, offset_n = physical.offsets
    information, in_motion = np.zeros((2, len(theta), len(theta)))
    peaks, slow_error_n = np.zeros(len(theta)), 0.0
    for rows, phi in term_chunks(record, physical.constants, offset_mm):
        information += phi.T @ phi
        moving = phi[_in_motion(phi)]
        in_motion += moving.T @ moving
        peaks = np.maximum(peaks, np.abs(phi).max(axis=0))
        errors_n = record.force_n[rows] - offset_n - phi @ theta
        slow_error_n += compile_for_host(_smoothed_sum)(errors_n, len(errors_n)) / len(record)
    force_peak_n = float(np.abs(record.force_n - offset_n).max()) or 1.0
    knowledge = _Knowledge(
        theta=theta,
        information=information,
        noise_n=max(factors.equivalent_noise(slow_error_n), 1e-6 * force_peak_n),
        peaks=np.append(np.where(peaks > 0, peaks, 1.0), force_peak_n),
        cycle=ReferenceCycle.like(in_motion),
        level=_highest_level(physical, record),
    )
    return _quantities(knowledge, physical, record.drive_unit)


def _smoothed_sum(errors: Floats, count: int) -> float:
    """Σ |error|, after the board's first-order filter. scipy's takes most of a second to import."""
    smoothed = total = 0.0
    for sample in range(count):
        smoothed += (errors[sample] - smoothed) / (1 << SMOOTHING_BITS)
        total += abs(smoothed)
    return total


def _in_motion(phi: Floats) -> slice:
    """Without the waits before and after."""
    speed = np.abs(phi[:, VELOCITY_TERM])
    fast = np.flatnonzero(speed >= 0.1 * speed.max())
    return slice(fast[0], fast[-1] + 1)


def _highest_level(regressor: PhysicalRegressor, record: Record) -> float:
    constants = regressor.constants
    if record.drive is None or not (constants.uses_drive and constants.full_drive):
        return 0.0
    return constants.level_at(float(np.abs(record.drive).max()) / constants.full_drive)


def _quantities(
    known: _Knowledge, regressor: PhysicalRegressor, drive_unit: DriveUnit | None
) -> tuple[Quantity, ...]:
    constants, per = regressor.constants, drive_unit or "unit of drive"
    cycle = known.cycle or ReferenceCycle(0.0, 1.0, 1.0)
    line = cycle.bingham_line(constants)
    driven = line[:, VELOCITY_TERM:] if constants.uses_drive else line[:, :0]
    offset, stiffness, damping, yield_force = np.hstack([line, known.level * driven])
    gains = np.hstack([np.zeros_like(line), driven])
    covariance = known.covariance()
    cycle_peak_n = abs((yield_force + cycle.peak_mm_s * damping) @ known.theta)

    def read(
        name: str, label: str, unit: str, row: Floats, newtons_each: float = 1.0, add: float = 0.0
    ) -> Quantity:
        if known.cycle is None:
            return Quantity(name, label, unit, math.nan, math.nan, False)
        error = math.sqrt(max(float(row @ covariance @ row), 0.0))
        is_sure = known.is_current and error * newtons_each < _DETERMINED_SHARE * cycle_peak_n
        return Quantity(name, label, unit, float(row @ known.theta) + add, error, bool(is_sure))

    found = [
        read("yield_force", "yield force", "N", yield_force),
        read("damping", "viscous coefficient", "N s/mm", damping, cycle.peak_mm_s),
        read("stiffness", "stiffness", "N/mm", stiffness, cycle.amplitude_mm),
        read("force_offset", "force offset", "N", offset, add=regressor.offsets[1]),
    ]
    if constants.uses_drive and constants.full_drive:
        full = constants.full_drive
        *_, damping_gain, yield_gain = gains / full
        # A gain is judged over the drive that the motion has seen.
        reach = full * min(float(known.peaks[-2]), 1.0)
        found.append(
            read("yield_force_gain", "yield force by drive", f"N/{per}", yield_gain, reach)
        )
        label, newtons_each = "viscous coefficient by drive", reach * cycle.peak_mm_s
        found.append(read("damping_gain", label, f"N s/mm/{per}", damping_gain, newtons_each))
    stated = [
        ("cycle_amplitude", "reference cycle's amplitude", "mm", cycle.amplitude_mm),
        ("cycle_frequency", "reference cycle's frequency", "Hz", cycle.frequency_hz),
    ]
    has_cycle = known.cycle is not None
    found += [
        Quantity(name, label, unit, value if has_cycle else math.nan, 0.0, has_cycle)
        for name, label, unit, value in stated
    ]
    return tuple(found)
