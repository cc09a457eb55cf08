"""Dampers with known answers, written apart from the code under test."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.signal import butter, sosfiltfilt

from mrdamper import Record

RATE_HZ = 500

# Kaul (2011), Table 1: θ for each voltage.
TABLE_1 = {
    0: (-11.2864, 12.6534, -0.8839, 0.0347, 0.0016, 1.3257, -1.0567, 0.583),
    2: (-26.3067, 41.3079, -13.5689, 0.0582, -0.0032, 1.6363, -1.3589, 0.5213),
    4: (-32.4148, 55.3988, -19.3003, 0.0874, -0.0065, 1.5679, -1.3667, 0.5024),
    6: (-25.0104, 47.4192, -17.4776, 0.0945, -0.0085, 1.537, -1.4452, 0.5824),
    8: (-23.3117, 46.7416, -17.4751, 0.1005, -0.0087, 1.4923, -1.4346, 0.5855),
    10: (-26.801, 51.9174, -18.8339, 0.1042, -0.0077, 1.4753, -1.3861, 0.5473),
}
# Table 2: k, c, α, β, γ; n is 2 and A 43.5 in both rows.
TABLE_2 = {6: (11.8, 0.03, 1.183, 12.2, 14.0), 10: (13.6, 0.038, 1.15, 12.15, 14.0)}


def times(seconds):
    return np.arange(round(seconds * RATE_HZ)) / RATE_HZ


def sine_mm(seconds=4, amplitude_mm=0.25, frequency_hz=12):
    return amplitude_mm * np.sin(2 * np.pi * frequency_hz * times(seconds))


def rich_motion_mm(seconds=8, band_hz=60, spread_mm=0.08, seed=0):
    noise = np.random.default_rng(seed).normal(size=round(seconds * RATE_HZ))
    motion = sosfiltfilt(butter(2, band_hz, fs=RATE_HZ, output="sos"), noise)
    return motion * spread_mm / motion.std()


def record_of(displacement_mm, force_n, drive=None, **more):
    if drive is not None:
        more |= {"drive": np.broadcast_to(drive, len(force_n)), "drive_unit": "V"}
    return Record(rate_hz=RATE_HZ, displacement_mm=displacement_mm, force_n=force_n, **more)


def equation_9_damper(volts, x, noise_n=0.0, seed=1):
    noise = np.random.default_rng(seed).normal(0, noise_n, len(x))
    f = np.zeros(len(x))
    for t in range(3, len(x)):
        v = (x[t] - x[t - 2]) * RATE_HZ / 2
        phi = x[t - 1], x[t - 2], x[t - 3], v, abs(v) * f[t - 1], f[t - 1], f[t - 2], f[t - 3]
        f[t] = np.dot(phi, TABLE_1[volts]) + noise[t]
    return record_of(x, f)


def table_2_damper(volts):
    """Four seconds of the paper's sine."""
    k, c, alpha, beta, gamma = TABLE_2[volts]
    omega, time_s = 2 * np.pi * 12, times(4)

    def velocity(t):
        return 0.25 * omega * np.cos(omega * t)

    def slope(t, z):
        v = velocity(t)
        return -gamma * abs(v) * z * abs(z) - beta * v * z**2 + 43.5 * v

    z = solve_ivp(slope, (0, 4), [0], "LSODA", t_eval=time_s, rtol=1e-6, atol=1e-8).y[0]
    return record_of(sine_mm(), k * sine_mm() + c * velocity(time_s) + alpha * z)


def lagging_damper(x, volts, rise_s, fall_s, noise_n=0.0):
    """Friction that stiffens over a short travel, and a dashpot, both behind the coil's lag."""
    velocity, force = np.gradient(x) * RATE_HZ, np.zeros(len(x))
    field, z = volts[0], 0.0
    for t in range(1, len(x)):
        # The drive changes half way between two samples.
        for target in volts[t - 1 : t + 1]:
            lag_s = rise_s if target > field else fall_s
            field += (target - field) * -np.expm1(-0.5 / RATE_HZ / lag_s)
        travel = x[t] - x[t - 1]
        z += (np.sign(travel) - z) * -np.expm1(-abs(travel) / 0.1)
        force[t] = (100 + 200 * field) * z + (1 + 0.5 * field) * velocity[t] + 40
    force += np.random.default_rng(2).normal(0, noise_n, len(x))
    return record_of(x, force, volts)


def switched_damper(seed=0):
    """Four seconds of random motion, with the drive switched between 0 and 2 V."""
    volts = 2.0 * (np.arange(2000) // 110 % 2)
    return lagging_damper(rich_motion_mm(4, 6, 2, seed), volts, 0.01, 0.01, noise_n=3)


def save_csv(path, record):
    columns = [record.time_s, record.displacement_mm, record.force_n]
    header = "time (s),displacement (mm),force (N)"
    if record.drive is not None:
        columns.append(record.drive)
        header += f",drive ({record.drive_unit})"
    np.savetxt(path, np.transpose(columns), "%.6f", ",", header=header, comments="")
    return path
