"""What the force tracker knows of a damper and its motion, in physical units."""

import math
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.estimators.front_end import FrontEnd
from mrdamper_core import control_state as at
from mrdamper_core.control_model import HEADROOM_BITS
from mrdamper_core.control_state import FINE_BITS, UNIT_BITS

#: Among the terms, those that resist the motion.
RESISTING = [0, *range(at.THINNING - at.TERMS, at.MODEL_TERMS)]


@dataclass(frozen=True, kw_only=True)
class Motion:
    """The motion to expect: its peaks, and the noise of its sensor. It may be 60 times as large.

    One with corners, such as a triangle, needs `least_bandwidth_hz` of the observer.
    """

    centre_mm: float
    stroke_mm: float
    speed_mm_s: float
    noise_mm: float
    least_bandwidth_hz: float = 0.0


@dataclass(frozen=True, kw_only=True)
class TrackerShape:
    """The model's constants, apart from its coefficients. The kernels state its equations.

    The fluid's spring carries the yield force of a level of 1 at `series_travel_mm`, and its
    dashpot at `series_velocity_mm_s`. Its inner spring does after `inner_travel_mm` of flow.

    At a share s of the maximum drive the level is p (1 + b) / (1 + b p), with p = s ^
    `drive_exponent` and `level_slope` = 1 + b. The coil follows 1 + `quickening` × s times as fast
    as its two lags say. It acts `extra_delay_s` later than the board's own delay would have it,
    and the load cell is `lead_s` ahead of the displacement.
    """

    thinning_velocity_mm_s: float
    seal_rho_per_mm: float
    rho_per_mm: float
    series_travel_mm: float
    series_velocity_mm_s: float
    inner_travel_mm: float
    level_when_off: float
    buildup: float
    rise_time_s: float
    fall_time_s: float
    quickening: float
    drive_exponent: float
    level_slope: float
    extra_delay_s: float = 0.0
    lead_s: float = 0.0

    @classmethod
    def usual_for(cls, motion: Motion) -> "TrackerShape":
        stroke_mm, speed_mm_s = motion.stroke_mm, motion.speed_mm_s
        return cls(
            thinning_velocity_mm_s=0.15 * speed_mm_s,
            seal_rho_per_mm=10 / stroke_mm,
            rho_per_mm=100 / stroke_mm,
            series_travel_mm=stroke_mm / 60,
            series_velocity_mm_s=speed_mm_s / 12,
            inner_travel_mm=100 * stroke_mm,
            level_when_off=0.1,
            buildup=0.3,
            rise_time_s=0.005,
            fall_time_s=0.015,
            quickening=0.3,
            drive_exponent=1.0,
            level_slope=1.0,
        )

    def level_at(self, share: Floats) -> Floats:
        power = share**self.drive_exponent
        return np.asarray(power * self.level_slope / (1 + (self.level_slope - 1) * power))

    def share_for(self, level: float) -> float:
        power = level / (level + self.level_slope * (1 - level))
        return float(power ** (1 / self.drive_exponent))


@dataclass(frozen=True, eq=False, kw_only=True)
class TrackerModel:
    """F = offset + (passive + level × active) · [ẋ, x, 1, thinning, w₁, w₂] + yield force × f.

    That is in mm, s and N, and f is the fluid's force. `passive` and `yield_n` have a row for where
    their term is positive, which is in rebound, and then one for compression.

    `max_drive`, in V or A, is the drive at a level of 1. `force_n` and `active_force_n` are the
    usual sizes of the force, and of what that drive adds. `error_percent` is that of the fit.
    """

    motion: Motion
    shape: TrackerShape
    passive: Floats
    active: Floats
    yield_n: Floats
    offset_n: float
    max_drive: float
    force_n: float
    active_force_n: float
    error_percent: float


class Units:
    """What 1 in the controller's Q formats stands for. Each has its sensor's sign."""

    def __init__(self, motion: Motion, force_n: float, front: FrontEnd) -> None:
        mm, n = front.displacement.per_count, front.force.per_count
        # However small the usual peaks, the headroom covers the sensors' ranges, at 5 Hz.
        least = front.displacement.half_span_counts / 2 ** (HEADROOM_BITS - 1)
        position = max((abs(motion.centre_mm) + motion.stroke_mm) / abs(mm), least)
        speed = max(motion.speed_mm_s / abs(mm), 2 * math.pi * 5 * least)
        speed = max(speed, motion.noise_mm / abs(mm) * front.rate_hz)
        force = max(force_n / abs(n), front.force.half_span_counts / 2 ** (HEADROOM_BITS - 1))
        self.position_shift = _shift(position, FINE_BITS)
        self.travel_shift = _shift(speed / front.rate_hz, FINE_BITS)
        self.force_shift = _shift(force, UNIT_BITS)
        self.position_mm = mm * 2.0 ** (FINE_BITS - self.position_shift)
        self.travel_mm = mm * 2.0 ** (FINE_BITS - self.travel_shift)
        self.velocity_mm_s = self.travel_mm * front.rate_hz
        self.force_n = n * 2.0 ** (UNIT_BITS - self.force_shift)
        self.rate_hz, self.count_mm, self.sign = front.rate_hz, abs(mm), math.copysign(1.0, mm)
        self.terms = np.array([self.velocity_mm_s, self.position_mm, 1.0, *[self.sign] * 4])


def _shift(counts: float, bits: int) -> int:
    """That which brings this many counts to just under 2**bits."""
    return bits - math.frexp(counts)[1]
