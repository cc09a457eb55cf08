"""The models' differential equations as published, solved by scipy with tight tolerances."""

from types import SimpleNamespace

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicHermiteSpline

from mrdamper.models.damper import DamperModel
from mrdamper.records.record import Record

#: The recursive-identification paper's Table 2, at 6 V, in N, mm and s.
TABLE_2 = {"k": 11.8, "c": 0.03, "alpha": 1.183, "beta": 12.2, "gamma": 14.0, "n": 2.0, "a": 43.5}


def sine(amplitude_mm, frequency_hz, seconds, rate_hz=500, volts=None):
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    return Record(
        rate_hz=rate_hz,
        displacement_mm=amplitude_mm * np.sin(2 * np.pi * frequency_hz * time_s),
        force_n=np.full(len(time_s), np.nan),
        drive=None if volts is None else np.broadcast_to(volts, time_s.shape),
        drive_unit=None if volts is None else "V",
    )


def switching(seconds, rate_hz=500, seed=0):
    """Random motion of up to 25 Hz and 300 mm/s from rest, with 2.25 V switched on and off."""
    random = np.random.default_rng(seed)
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    hertz = np.linspace(2, 25, 12)
    waves = np.sin(2 * np.pi * (np.outer(time_s, hertz) + random.random(12))) @ (6 / hertz)
    on = random.random(len(time_s) // 8 + 1).repeat(8)[: len(time_s)] > 0.5
    return Record(
        rate_hz=rate_hz,
        displacement_mm=waves * -np.expm1(-((time_s / 0.05) ** 2)),
        force_n=np.full(len(time_s), np.nan),
        drive=2.25 * on,
        drive_unit="V",
    )


def interpolated(record):
    """Displacement and velocity as functions of time."""
    x = CubicHermiteSpline(record.time_s, record.displacement_mm, record.velocity_mm_s)
    return x, x.derivative()


def radau(slopes, start, time_s):
    solved = solve_ivp(
        slopes,
        (time_s[0], time_s[-1]),
        start,
        method="Radau",
        t_eval=time_s,
        rtol=1e-7,
        atol=1e-9,
        max_step=time_s[1] - time_s[0],
    )
    assert solved.success
    return solved.y


def z_rate(z, v, beta, gamma, n, a):
    return -gamma * abs(v) * np.sign(z) * abs(z) ** n - beta * v * abs(z) ** n + a * v


def bouc_wen(time_s, x, v, k, c, alpha, beta, gamma, n, a):
    (z,) = radau(lambda t, z: z_rate(z, v(t), beta, gamma, n, a), [0.0], time_s)
    return k * x(time_s) + c * v(time_s) + alpha * z


def spencer_1997(record):
    """In N, cm, s and V, with the published constants."""
    x, v = interpolated(record)

    def y_rate(t, y, z, u):
        c0, c1 = 21 + 3.5 * u, 283 + 2.95 * u
        return ((140 + 695 * u) * z + c0 * v(t) / 10 + 46.9 * (x(t) / 10 - y)) / (c0 + c1)

    def slopes(t, state):
        _, z, u = state
        dy = y_rate(t, *state)
        volts = np.interp(t, time_s, record.drive)
        return dy, z_rate(z, v(t) / 10 - dy, 363, 363, 2, 301), -190 * (u - volts)

    time_s = record.time_s
    y, z, u = radau(slopes, [0.0, 0.0, record.drive[0]], time_s)
    return (283 + 2.95 * u) * y_rate(time_s, y, z, u) + 5 * (x(time_s) / 10 - 14.3)


def series(record, model):
    """The series model, and series-plus where `model` has its parameters. It takes no delay."""
    x, v = interpolated(record)
    p = SimpleNamespace(**DamperModel(name="series-plus", **model).parameters)
    time_s = record.time_s
    drive = np.zeros(len(record)) if record.drive is None else record.drive / p.full_drive

    def law(coil):
        powered = np.abs(coil) ** p.drive_exponent
        return powered * (1 + p.drive_saturation) / (1 + p.drive_saturation * powered)

    def field(coil, eddy):
        return (1 - p.eddy_share) * law(coil) + p.eddy_share * eddy

    def slip_rate(f, w, q, level, strength):
        """The fluid's force rises with speed, and equals f at one root of a quadratic."""
        yield_n = strength * (p.yield_force + p.yield_force_gain * level)
        c = strength * (p.damping + p.damping_gain * level)
        way, excess = np.sign(f - yield_n * w), abs(f - yield_n * w)
        b = c * p.buildup_velocity + p.buildup * yield_n * max(way * q, 0) ** 2 - excess
        return way * (np.sqrt(b * b + 4 * c * excess * p.buildup_velocity) - b) / (2 * c)

    def slopes(t, state):
        f, w, q, seal, coil, eddy, work, ring, ring_rate = state
        level, speed, wanted = field(coil, eddy), v(t), np.interp(t, time_s, drive)
        slip = slip_rate(f, w, q, level, 1 + p.warm_loss * np.expm1(-abs(work) / p.warm_work))
        creep = f / (p.series_damping + p.series_damping_gain * level)
        in_band = abs(f - p.play_force) < p.play_width / 2
        lag = (p.rise_time if wanted > coil else p.fall_time) or 1
        omega = 2 * np.pi / p.ring_period
        return (
            (speed - slip - creep) / (1 / p.series_stiffness + in_band * p.play / p.play_width),
            p.rho * (slip - abs(slip) * w),
            p.buildup_rho * (slip - abs(slip) * q),
            p.seal_rho * (speed - abs(speed) * seal),
            (wanted - coil) / (lag * (1 - p.inductance_drop * coil)),
            (law(coil) - eddy) / p.eddy_time,
            (f + p.seal_friction * seal) * speed / 1000,
            omega * ring_rate,
            omega * (f - ring - 2 * p.ring_damping * ring_rate),
        )

    start = [0, 0, 0, 0, drive[0], law(drive[0]), 0, 0, 0]
    f, _, _, seal, coil, eddy, _, ring, _ = radau(slopes, start, time_s)
    spring = (p.stiffness + p.stiffness_gain * field(coil, eddy)) * x(time_s)
    return f + p.ring_share * (ring - f) + p.seal_friction * seal + spring


#: Near what the Dyke record gives, so that each effect is of a realistic size.
SERIES = {
    **{"yield_force": 80, "damping": 2.0, "stiffness": 5, "series_damping": 10, "rho": 14},
    **{"series_stiffness": 12000, "yield_force_gain": 900, "series_damping_gain": 40},
    **{"full_drive": 2.25, "drive_exponent": 2.5, "drive_saturation": 2},
    **{"rise_time": 0.005, "fall_time": 0.025},
}
SERIES_PLUS = {
    **SERIES,
    **{"rho": 200, "yield_force_gain": 580, "series_damping": 60, "series_damping_gain": 0},
    **{"buildup": 0.8, "buildup_velocity": 15, "buildup_rho": 18},
    **{"seal_friction": 50, "seal_rho": 2, "play": 0.04, "play_force": 700, "play_width": 1000},
    **{"warm_loss": 0.1, "warm_work": 200, "inductance_drop": 0.8},
    **{"eddy_share": 0.2, "eddy_time": 0.012},
    **{"ring_share": 0.5, "ring_period": 0.0047, "ring_damping": 0.5},
}
