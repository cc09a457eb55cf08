"""No input or setting makes a kernel wrap, which on a board would be silent."""

from dataclasses import replace

import numpy as np
import pytest

from mrdamper.estimators import patches
from mrdamper.estimators.fixed_kernels import CHANNELS, OUTPUTS, run_rows
from mrdamper.estimators.fixed_point import new_state, replay
from mrdamper.estimators.front_end import Axis, FrontEnd
from mrdamper.estimators.physical_constants import PhysicalConstants
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper_core import state as at
from mrdamper_core.arithmetic import multiply
from tests.core.checked import checked

FULL_SCALE = (1 << 23) - 1


def hostile_channel(random, samples):
    """Stretches of steps, spikes, noise, sines and silence, each of any size."""
    counts = np.zeros(0)
    while len(counts) < samples:
        time = np.arange(int(samples ** random.uniform(0.3, 0.9)))
        shapes = [
            np.ones(len(time)),
            (-1.0) ** (time // random.integers(1, 9)),
            random.random(len(time)) < 0.05,
            random.standard_normal(len(time)),
            np.sin(time * 10 ** random.uniform(-2.5, 0.5)),
        ]
        size = random.choice([0, FULL_SCALE, -FULL_SCALE, 2 ** random.uniform(0, 25)])
        counts = np.append(counts, size * shapes[random.integers(len(shapes))])
    return np.clip(counts[:samples], -FULL_SCALE - 1, FULL_SCALE)


def hostile_setup(random, regressor):
    def anywhere(low, high):
        return float(random.choice([low, high, low * (high / low) ** random.random()]))

    constants = PhysicalConstants(
        soft_rho_per_mm=anywhere(1e-9, 1e9),
        stiff_rho_per_mm=anywhere(1e-6, 1e-1),
        creep_velocity_mm_s=anywhere(1e-9, 1e9),
        thinning_velocity_mm_s=anywhere(1e-9, 1e9),
        full_drive=anywhere(1e3, 1e8),
        drive_exponent=anywhere(0.05, 20),
        drive_saturation=random.choice([0, anywhere(1e-3, 1000)]),
        rise_time_s=random.choice([0, anywhere(1e-4, 1000)]),
        fall_time_s=anywhere(1e-4, 1),
    )
    settings = EstimatorSettings(
        regressor=regressor,
        forgetting=random.choice([0.5, 0.98, 0.995, 0.9999, 1.0]),
        lms_gain=anywhere(0.001, 1.99),
        projection_gain=anywhere(0.001, 1.99),
        projection_alpha=anywhere(0.001, 100),
        displacement_offset_mm=random.choice([0, FULL_SCALE, -FULL_SCALE]),
        force_offset_n=random.choice([0, FULL_SCALE, -FULL_SCALE]),
        displacement_scale_mm=anywhere(1, 1e8),
        force_scale_n=anywhere(1, 1e8),
        motion_threshold_mm=anywhere(1, 1e4),
        physical=constants,
    )
    drive = Axis(1.0, random.choice([0, FULL_SCALE])) if random.random() < 0.7 else None
    front = FrontEnd(500, Axis(1.0), Axis(1.0), drive)
    state = new_state()
    patches.apply(patches.configure(settings, front), state)
    if random.random() < 0.2:
        theta = random.standard_normal(state[at.TERMS]) * 10 ** random.uniform(-9, 9)
        patches.apply(patches.warm_start(theta, settings, front), state)
    return state, settings, front


def check_hostile_run(seed, regressor, samples, compiled):
    random = np.random.default_rng(seed)
    state, settings, front = hostile_setup(random, regressor)
    words = state.astype(np.int64) if compiled else state.tolist()
    for forgetting in (settings.forgetting, random.choice([0.5, 1.0])):
        change = patches.configure(replace(settings, forgetting=forgetting), front, settings)
        counts = np.column_stack([hostile_channel(random, samples) for _ in range(3)])
        rows, outputs = counts.astype(np.int64).ravel(), np.zeros(OUTPUTS * samples, np.int64)
        for each in (state, words):
            patches.apply(change, each)
        checked(run_rows, compiled)(
            words, rows if compiled else rows.tolist(), samples, CHANNELS, outputs
        )
        replay(state, counts.astype(np.int32))
        assert state.tolist() == list(words)


@pytest.mark.parametrize("regressor", ["paper", "physical"])
@pytest.mark.parametrize("seed", range(8))
def test_nothing_wraps_and_the_replay_has_the_same_bits(seed, regressor):
    check_hostile_run(seed, regressor, 200, compiled=False)


@pytest.mark.soak
@pytest.mark.parametrize("regressor", ["paper", "physical"])
def test_nothing_wraps_in_millions_of_samples(regressor):
    for seed in range(2000):
        check_hostile_run(seed, regressor, 20_000 if seed % 50 == 0 else 600, compiled=True)


def test_the_check_notices_a_wrap():
    with pytest.raises(OverflowError):
        checked(multiply)(1 << 31, 1 << 31)
