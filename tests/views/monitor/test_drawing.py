"""The numbers behind the plots and panels, against closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrdamper.board.stream.calibration import Calibration
from mrdamper.estimators.front_end import Scale
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.views.monitor.axes import fitted, linear_ticks, log_ticks
from mrdamper.views.monitor.log import Entry, condensed
from mrdamper.views.monitor.panels import figure, with_error
from mrdamper.views.monitor.traces import MOST_POINTS, traces_of
from mrdamper_core.state import MOVING, PREDICTED
from tests.board.stream.streams import block

RATE_HZ = 500
MICRO = Calibration(displacement=Scale(1e-6), force=Scale(1e-6))


def spring(frequency_hz, seconds, delay_s=0.0):
    """Blocks of 1 N/mm at ±1 mm, whose force is sampled `delay_s` late."""
    time_s = np.arange(seconds * RATE_HZ) / RATE_HZ
    waves = [np.sin(2 * np.pi * frequency_hz * (time_s - late_s)) for late_s in (0, delay_s)]
    counts = np.round(1e6 * np.column_stack([*waves, 0 * time_s, 0 * time_s]))
    fields = {
        "calibration": replace(MICRO, force_delay_s=delay_s),
        "flags": np.full(50, (PREDICTED | MOVING) << 8, np.int32),
    }
    return [block(at, counts=counts[at : at + 50], **fields) for at in range(0, len(counts), 50)]


@pytest.mark.parametrize(("frequency_hz", "window_s"), [(0.2, 10), (2, 1), (5, 20)])
def test_velocity_is_the_derivative(frequency_hz, window_s):
    columns = traces_of(spring(frequency_hz, 20), 10_000, window_s).columns
    omega, time_s = 2 * np.pi * frequency_hz, columns["time_s"] + 9999 / RATE_HZ
    errors = columns["velocity_mm_s"] - omega * np.cos(omega * time_s)
    assert np.nanmax(np.abs(errors)) < 1e-3 * omega


def test_a_late_force_channel_opens_no_false_loop():
    columns = traces_of(spring(5, 2, delay_s=0.003), 1000, 1).columns
    assert np.nanmax(np.abs(columns["force_n"] - columns["displacement_mm"])) < 1e-3


def test_lost_samples_break_the_line():
    blocks = spring(2, 2)
    del blocks[15]
    force_n = traces_of(blocks, 1000, 1).columns["force_n"]
    assert np.flatnonzero(np.isnan(force_n)).tolist() == list(range(250, 300))


def test_a_long_window_keeps_a_spike_and_a_gap():
    blocks = spring(1, 20)
    blocks[77].counts[13, 1] = 5_000_000
    del blocks[120]
    force_n = traces_of(blocks, 10_000, 20).columns["force_n"]
    assert len(force_n) <= MOST_POINTS
    assert np.nanmax(force_n) == 5 and np.isnan(force_n).any()


def test_the_physical_regressors_predictions_are_drawn_at_their_own_time():
    settings = EstimatorSettings(regressor="physical")
    late = 16 * np.tile(np.arange(-1, 99)[:, None], 3)
    counts = np.tile(np.arange(100)[:, None], 4)
    made = block(0, counts=counts, prediction_counts=late, settings=settings)
    columns = traces_of([made], 100, 0.2).columns
    assert columns["rls"][:-1].tolist() == columns["force_n"][:-1].tolist()


@pytest.mark.parametrize("frequency_hz", [0.15, 0.5, 2.5, 12, 30])
def test_the_window_settles_on_a_few_cycles(frequency_hz):
    blocks, windows_s = spring(frequency_hz, 20), [0.5]
    for _ in range(8):
        windows_s.append(traces_of(blocks, 10_000, windows_s[-1]).better_window_s(windows_s[-1]))
    assert windows_s[-1] == windows_s[-2]
    assert 1.4 < windows_s[-1] * frequency_hz < 8


@given(st.lists(st.floats(-1e9, 1e9, width=32) | st.just(np.nan), max_size=5))
def test_an_axis_holds_its_values_and_then_keeps_still(values):
    start, end = fitted((0.1, 1), values)
    assert start < end
    assert all(start <= value <= end for value in values if np.isfinite(value))
    assert fitted((start, end), values) == (start, end)


def test_a_log_axis_has_a_few_round_ticks():
    assert log_ticks(0.03, 0.6) == [0.05, 0.1, 0.2, 0.5]
    assert log_ticks(0.5, 2000) == [1, 10, 100, 1000]


def test_numbers_show_the_digits_that_they_have():
    assert with_error(887.7312, 8.46) == "887.7 ± 8.5"
    assert with_error(2.15812, 0.0457) == "2.158 ± 0.046"
    assert with_error(-0.01, 250.3) == "0 ± 250"
    assert with_error(1234.5678, 1e-9) == "1234.6 ± 0.1"
    assert [figure(value) for value in (0.052, 1234.5, 0, 3e-7, np.nan, None)] == [
        *("0.0520", "1234", "0.00", "3.00e-07", "–", "–")
    ]


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6), st.sampled_from([2, 3]))
def test_a_linear_axis_always_has_a_scale(start, span, fewest):
    ticks = linear_ticks(start, start + span, fewest)
    assert fewest <= len(ticks) <= 3 * fewest
    assert start - 1e-6 * span <= ticks[0] < ticks[-1] <= start + 1.000001 * span


def test_a_sweeps_changes_of_drive_are_one_line_and_a_persons_are_all_kept():
    swept = [Entry(sample, f"swept {sample}", "drive") for sample in range(0, 1000, 10)]
    typed = [Entry(sample, f"typed {sample}", "drive") for sample in range(2000, 12_000, 500)]
    burst, last, *rest = condensed(swept + typed, RATE_HZ)
    assert (burst.sample, burst.text, last, rest) == (0, "99 changes of drive.", swept[-1], typed)
