import numpy as np
import pytest
from scipy.integrate import solve_ivp

from mrdamper_hil import signals
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.dampers import LONGEST_STEP_S, PaperDamper
from tests.hysteresis import hysteresis


def velocity_of(motion, time_s):
    return (motion(time_s + 1e-7) - motion(time_s - 1e-7)) / 2e-7


def simulate(damper, motion, drive, seconds):
    time_s = np.arange(1, round(seconds / LONGEST_STEP_S) + 1) * LONGEST_STEP_S
    force_n = [
        damper.run(
            motion(part),
            velocity_of(motion, part),
            drive(part),
            LONGEST_STEP_S,
        )
        for part in np.array_split(time_s, 7)
    ]
    return time_s, np.concatenate(force_n)


@pytest.mark.parametrize("beta", [12.2, 14.0])
@pytest.mark.parametrize("z", [-1.2, -0.1, 0.0, 0.9])
@pytest.mark.parametrize("travel", [-0.3, -0.004, 0.004, 0.3])
def test_hysteresis_solves_bouc_wens_equation(z, travel, beta):
    def slope(_, z):
        return 43.5 - (beta + 14.0 * np.sign(z * travel)) * z**2

    solved = solve_ivp(slope, (0, travel), [z], rtol=1e-10, atol=1e-12)
    assert hysteresis(z, travel, 43.5, beta, 14.0) == pytest.approx(solved.y[0, -1], abs=1e-7)


@pytest.mark.parametrize(
    ("drive_v", "peak_n"), [(0, 1.244), (2, 2.597), (4, 3.700), (6, 4.528), (10, 4.958)]
)
def test_the_papers_damper_reaches_its_peak_forces(drive_v, peak_n):
    _, force_n = simulate(PaperDamper(), signals.sine(0.25, 12), signals.constant(drive_v), 1)
    assert force_n[2007::8].max() == pytest.approx(peak_n, abs=0.001)


@pytest.mark.parametrize(("drive_v", "energy_j"), [(0, 26.766), (2.25, 88.743)])
def test_a_cycle_of_spencers_damper_takes_the_reference_energy(drive_v, energy_j):
    motion = signals.sine(15, 2.5)
    time_s, force_n = simulate(BENCHES["spencer"].damper(), motion, signals.constant(drive_v), 2)
    power_w = force_n * velocity_of(motion, time_s) / 1000
    assert power_w[-1600:].sum() * LONGEST_STEP_S == pytest.approx(energy_j, rel=1e-4)


def test_spencers_damper_matches_a_stiff_solver_under_noise_and_switching():
    motion = signals.crossfade(signals.constant(0), signals.noise(8, 0.5, 10), 0, 0.05)
    # Each switch takes one step, as a drive is a straight line from one step's end to the next.
    volts = np.repeat([0, 2.25, 0, 1, 1], [2, 499, 500, 500, 500])

    def drive(time_s):
        return np.interp(time_s / LONGEST_STEP_S, np.arange(len(volts)), volts)

    def rates(at_s, state):
        y, z, u = state
        at_s = np.array([at_s])
        x, v = motion(at_s)[0] / 10, velocity_of(motion, at_s)[0] / 10
        alpha, c0, c1 = 140 + 695 * u, 21 + 3.5 * u, 283 + 2.95 * u
        dy = (alpha * z + c0 * v + 46.9 * (x - y)) / (c0 + c1)
        dz = -363 * abs(v - dy) * z * abs(z) - 363 * (v - dy) * z**2 + 301 * (v - dy)
        return dy, dz, -190 * (u - drive(at_s)[0]), c1 * dy + 5 * (x - 14.3)

    time_s, force_n = simulate(BENCHES["spencer"].damper(), motion, drive, 0.5)
    time_s, force_n = time_s[7::8], force_n[7::8]
    solved = solve_ivp(
        lambda *given: rates(*given)[:3], (0, 0.5), [0, 0, 0], "LSODA", time_s, rtol=1e-8, atol=1e-9
    )
    expected_n = [rates(*given)[3] for given in zip(time_s, solved.y.T, strict=True)]
    assert np.abs(force_n - expected_n).max() < 1e-3 * np.abs(expected_n).max()
