"""The models' differential equations as published, solved by scipy with tight tolerances."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicHermiteSpline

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


def series(record, p):
    """The series model, and series-plus where `p` has its parameters, with no drive or delay."""
    _, v = interpolated(record)

    def slopes(t, state):
        f, w, seal = state
        speed = abs(v(t))
        thick = p.get("thinning", 0) * p["yield_force"] / (speed + p.get("thinning_velocity", 1))
        slip = (f - p["yield_force"] * w) / (p["damping"] + thick)
        compliance = 1 / p["series_stiffness"]
        if "play" in p and abs(f - p["play_force"]) < p["play_width"] / 2:
            compliance += p["play"] / p["play_width"]
        return (
            (v(t) - slip - f / p["series_damping"]) / compliance,
            p["rho"] * (slip - abs(slip) * w),
            p.get("seal_rho", 1) * (v(t) - speed * seal),
        )

    f, _, seal = radau(slopes, [0.0, 0.0, 0.0], record.time_s)
    return f + p.get("seal_friction", 0) * seal + p["stiffness"] * record.displacement_mm
