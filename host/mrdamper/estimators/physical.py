"""The physical regressor on the host: its units, its constants as the board's words, its twin."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from mrdamper.arrays import Floats, Int32s
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import FrontEnd
from mrdamper.estimators.physical_constants import PhysicalConstants
from mrdamper.estimators.physical_terms import PhysicalTerms
from mrdamper.estimators.regressor import Regressor, power_of_two
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.models.drive import lagged
from mrdamper.models.rig import KG_MM_S2_IN_N
from mrdamper_core import state as at
from mrdamper_core.arithmetic import FACTOR_BIAS, ONE
from mrdamper_core.coil_level import LEVEL_BITS
from mrdamper_core.physical_regressor import (
    DRIVEN_TERMS,
    PHYSICAL_LAGS,
    TRAVEL_BITS,
    UNDRIVEN_TERMS,
    UNIT_BITS,
)

_UNDRIVEN = {"1": "N", "x": "N/mm", "a": "kg"}
_DRIVEN = {"v": "N s/mm", "v/(|v|+v0)": "N", "w1": "N", "w2": "N", "w3": "N", "w4": "N"}
_UNITS = _UNDRIVEN | _DRIVEN | {f"g*{name}": unit for name, unit in _DRIVEN.items()}
#: The drive's terms are ranged for at least this level, at the speed that the constants suit.
#: Ranged by their own peaks, they would learn from its noise at 0 V, which a step then multiplies.
_SMALLEST_LEVEL = 0.5


class PhysicalRegressor(Regressor):
    code = at.PHYSICAL
    lags = PHYSICAL_LAGS
    theta_bits = 18
    #: Any lower, and after a change RLS hands LMS huge coefficients that cancel only for a moment.
    floor_bits = 5
    rest_floor_bits = 1

    def __init__(self, settings: EstimatorSettings, front: FrontEnd) -> None:
        super().__init__(settings, front)
        count = DRIVEN_TERMS if self.constants.uses_drive else UNDRIVEN_TERMS
        self.names = tuple(_UNITS)[:count]
        self.theta_units = tuple(_UNITS.values())[:count]
        self._held: Floats | None = None
        self._terms = PhysicalTerms(self.constants, front.rate_hz)

    @cached_property
    def constants(self) -> PhysicalConstants:
        """The settings' constants, completed for this front end and rounded as on the board."""
        x, drive = self.front.displacement, self.front.drive
        scale_mm = self.settings.displacement_scale_mm or abs(x.per_count) * x.half_span_counts / 2
        given = self.settings.physical or PhysicalConstants.for_motion(scale_mm)
        speed = self._travel_mm * self.front.rate_hz
        drive_range = abs(drive.per_count) * drive.half_span_counts if drive else None
        return replace(
            given,
            creep_velocity_mm_s=speed * _whole(given.creep_velocity_mm_s / speed),
            thinning_velocity_mm_s=speed / 2 * _whole(2 * given.thinning_velocity_mm_s / speed),
            uses_drive=given.uses_drive and drive is not None,
            full_drive=given.full_drive or drive_range,
        )

    @property
    def units_per_raw(self) -> Floats:
        x, rate_hz = self.front.displacement.per_count, self.front.rate_hz
        v, unit = x * rate_hz / 2, 2.0**-UNIT_BITS
        ratios = [math.copysign(unit, x)] * 5
        a = KG_MM_S2_IN_N * x * rate_hz**2
        driven = [self._driven_velocity_mm_s, *ratios]
        return np.array([unit, x, a, v, *ratios, *driven])[: len(self.names)]

    @property
    def smallest_peaks(self) -> Floats:
        x, unit = self.smallest_displacement_peak, 2.0**UNIT_BITS
        v = power_of_two(x / 16)
        speed = self.constants.peak_velocity_mm_s / abs(self._driven_velocity_mm_s)
        driven = [power_of_two(_SMALLEST_LEVEL * it) for it in (speed, *[unit] * 5)]
        return np.array([unit, x, v, v, *[unit] * 5, *driven])[: len(self.names)]

    @property
    def constant_words(self) -> list[int]:
        constants, interval_s = self.constants, 1 / self.front.rate_hz
        rhos = np.geomspace(constants.soft_rho_per_mm, constants.stiff_rho_per_mm, 4)
        drive_per_count = abs(self.front.drive.per_count) if self.front.drive else 1.0
        lags = [
            round(ONE * lagged(0.0, before, 1.0, time_s, interval_s))
            for time_s in (constants.rise_time_s, constants.fall_time_s)
            for before in (1.0, 0.0)
        ]
        return [
            *(_factor(rho * self._travel_mm / 8 * ONE) for rho in rhos),
            _whole(constants.creep_velocity_mm_s * interval_s / self._travel_mm),
            _whole(2 * constants.thinning_velocity_mm_s * interval_s / self._travel_mm),
            _factor(drive_per_count / (constants.full_drive or 1.0) * 2**LEVEL_BITS),
            *lags,
            round(constants.drive_exponent * 2**24),
            round(ONE * constants.drive_saturation / (1 + constants.drive_saturation)),
        ]

    def form(self, displacement: Floats, force: Floats, drive: Floats) -> Floats:
        """Each row is that of the sample before. The very first is a filler."""
        if self._held is None:
            self._held = np.array([[displacement[0]] * 2, [drive[0]] * 2])
            rest = self.form(displacement[1:], force[1:], drive[1:])
            return np.vstack([np.zeros(len(self.names)), rest])
        x, u = joined = np.hstack([self._held, [displacement, drive]])
        self._held = joined[:, -2:].copy()
        x_mm = x * self.front.displacement.per_count
        velocity_mm_s = (x_mm[2:] - x_mm[:-2]) * self.front.rate_hz / 2
        drive_per_count = self.front.drive.per_count if self.front.drive else 0.0
        rows = self._terms.advance(x_mm[1:-1], velocity_mm_s, u[1:-1] * drive_per_count)
        return rows / self.units_per_raw

    def forget_history(self) -> None:
        self._held = None
        self._terms = PhysicalTerms(self.constants, self.front.rate_hz)

    @property
    def _driven_velocity_mm_s(self) -> float:
        per_count = self.front.displacement.per_count * self.front.rate_hz / 2
        return per_count * 2.0 ** (28 - LEVEL_BITS - TRAVEL_BITS)

    @property
    def _travel_mm(self) -> float:
        return abs(self.front.displacement.per_count) / (1 << TRAVEL_BITS)


def physical_regressor_of(
    state: Int32s, settings: EstimatorSettings, front: FrontEnd
) -> PhysicalRegressor:
    """The regressor that `state` was made with."""
    settings.require_model()
    regressor = PhysicalRegressor(settings, front)
    if (state[at.REGRESSOR], state[at.TERMS]) != (regressor.code, len(regressor.names)):
        raise InputError("This state was made with other settings, or another drive channel.")
    return regressor


def as_physical(regressor: Regressor) -> PhysicalRegressor:
    regressor.settings.require_model()
    assert isinstance(regressor, PhysicalRegressor)
    return regressor


def _whole(travel: float) -> int:
    return min(max(round(travel), 1), ONE)


def _factor(value: float) -> int:
    """A word for `arithmetic.scaled_by`."""
    mantissa, exponent = math.frexp(value)
    return (round(mantissa * 2**20) << 8) + min(max(exponent + FACTOR_BIAS, 0), 255)
