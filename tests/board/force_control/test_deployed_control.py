"""The controller as `deploy` sets it up: with no zero for the stroke, and perhaps no load cell."""

import numpy as np
import pytest
from scipy import signal

from mrdamper.control.deployed_words import HIGH_PASS_S, use_models_force
from mrdamper.control.law import Law
from mrdamper.control.tracker_kernels import run_controller
from mrdamper.toolchain.host_code import compile_for_host
from mrdamper_core import control_state as at
from mrdamper_core import messages
from tests.board.force_control.test_closed_loop import (
    SPENCER,
    controlled,
    started,
    tracker_for,
    true_error_percent,
)
from tests.cases.control import LAWS, MOTIONS, spencer_tracker_model


def without_load_cell(law):
    return tracker_for(SPENCER, spencer_tracker_model(), law).deployed(has_load_cell=False)


@pytest.mark.parametrize("start_mm", [0, -17])
def test_the_law_sees_the_stroke_through_a_high_pass_filter(start_mm):
    time_s = np.arange(30_000) / 500
    moved_mm = 3 * np.sin(2.5 * time_s) + 5 * np.tanh(time_s)
    tracker = without_load_cell(Law(stiffness_n_mm=100))
    wanted_n = [tracker.step(start_mm + it, 0)[1] for it in moved_mm]
    expected_mm = signal.lsim(([1, 0], [1, 1 / HIGH_PASS_S]), moved_mm, time_s)[1]
    np.testing.assert_allclose(wanted_n, 100 * expected_mm, atol=10)


def test_with_no_load_cell_a_dashpot_is_tracked_within_12_percent():
    law, motion = LAWS["9 v"], MOTIONS["noise"]
    _, force_n, _ = controlled(started(SPENCER, motion), without_load_cell(law), 4000)
    assert true_error_percent(SPENCER, motion, law, force_n) < 12


def test_with_no_load_cell_its_reading_counts_for_nothing():
    quiet, noisy = (without_load_cell(LAWS["9 v"]) for _ in range(2))
    readings_n = np.random.default_rng(0).uniform(-5000, 5000, 500)
    for stroke_mm, force_n in zip(6 * np.sin(np.arange(500) / 40), readings_n, strict=True):
        assert quiet.step(stroke_mm, 0) == noisy.step(stroke_mm, force_n)
    assert quiet.strength == 1


@pytest.mark.parametrize(("limit_n", "trip"), [(500, messages.FORCE_LIMIT), (900, 0)])
def test_the_force_limit_then_acts_on_the_models_force(limit_n, trip):
    """The dashpot's peak is 680 N."""
    tracker = without_load_cell(LAWS["9 v"])
    mm, newtons, _ = tracker.scales
    use_models_force(tracker.words, limit_n / newtons)
    rows = np.zeros((500, 3), np.int32)
    rows[:, 0] = 6 * (1 - np.cos(4 * np.pi * np.arange(500) / 500)) / mm
    run = compile_for_host(run_controller)
    assert run(tracker.words, rows.ravel(), len(rows), 1, rows.ravel(), at.DUTY, 0) == trip
