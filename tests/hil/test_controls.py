"""What the host can tell a board, and when it takes effect. Most run on a physical board too."""

from dataclasses import replace

import numpy as np
import pytest

from mrdamper import InputError, check_replay
from mrdamper.estimators.settings import METHODS, EstimatorSettings
from mrdamper_core.state import LEARNING, PREDICTED
from tests.hil.sources import Wobble, wobbling_record
from tests.hil.streams import counts_for, joined, stream_to_end


def feed_with(board, *controls):
    """Calls each control 300 samples or so after the last. Returns the blocks, and its answers."""
    blocks, answers = [], []
    for block in board.feed(counts_for(board, wobbling_record(400 * (len(controls) + 1)))):
        blocks.append(block)
        if len(answers) < len(controls) and block.first >= 300 * (len(answers) + 1):
            answers.append(controls[len(answers)]())
    assert len(answers) == len(controls)
    assert check_replay(blocks).is_exact
    return blocks, answers


def samples_without(blocks, flag):
    return np.flatnonzero(joined(blocks, "flags") >> 8 & flag == 0).tolist()


def test_the_board_describes_itself(port, connect):
    description = connect(port).description
    assert description.python.startswith("micropython 1.")
    assert {"displacement", "force"} <= description.channels.keys()


def test_an_acknowledgement_names_the_sample_at_which_a_command_took_effect(port, connect):
    board = connect(port)
    blocks, (frozen, thawed, reset) = feed_with(
        board, board.freeze, lambda: board.freeze(False), board.reset_estimators
    )
    unpredicted = [0, 1, 2, reset, reset + 1, reset + 2]
    assert samples_without(blocks, PREDICTED) == unpredicted
    assert samples_without(blocks, LEARNING) == sorted([*unpredicted, *range(frozen, thawed)])


def test_a_warm_start_predicts_with_the_given_theta(port, connect):
    board = connect(port)
    theta = [20.0, -20.0, 0, 0, 0, 1.25, -0.5, 0]
    blocks, (_, start) = feed_with(board, board.freeze, lambda: board.warm_start(theta))
    x, f = joined(blocks, "displacement_mm"), joined(blocks, "force_n")
    t = np.arange(start + 3, len(f))
    expected_n = 20 * (x[t - 1] - x[t - 2]) + 1.25 * f[t - 1] - 0.5 * f[t - 2]
    for method in METHODS:
        predicted_n = np.concatenate([block.predicted_n[method] for block in blocks])
        np.testing.assert_allclose(predicted_n[t], expected_n, atol=1e-3 * f.std())
        np.testing.assert_allclose(blocks[-1].theta[method], theta, rtol=0.01, atol=1e-4)


def test_gains_change_as_it_runs_and_offsets_start_it_again(port, connect):
    board = connect(port)
    still = EstimatorSettings(lms_gain=0)
    shifted = replace(still, force_offset_n=100, force_scale_n=500)
    blocks, (gained, offset) = feed_with(
        board, lambda: board.configure(still), lambda: board.configure(shifted)
    )
    assert samples_without(blocks, PREDICTED) == [0, 1, 2, offset, offset + 1, offset + 2]
    thetas = [it.theta for it in blocks if it.theta and gained < it.report_sample < offset]
    np.testing.assert_allclose(thetas[0]["lms"], thetas[-1]["lms"], rtol=1e-3, atol=1e-5)
    assert not np.allclose(thetas[0]["projection"], thetas[-1]["projection"], rtol=1e-3)
    assert all(it.settings == shifted for it in blocks if it.first >= offset and len(it))


def test_it_says_whether_the_motion_excites_the_model(port, connect):
    board = connect(port)
    counts = counts_for(board, wobbling_record(800))
    assert list(board.feed(counts))[-1].excited
    assert not list(board.feed(np.tile(counts[-1], (800, 1))))[-1].excited


def test_bad_controls_are_refused_and_the_board_goes_on(port, connect):
    board = connect(port)
    for control, said in [
        (lambda: board.set_rate(10), "from 50 to 4000"),
        (lambda: board.warm_start([1, 2]), "8 finite numbers"),
        (lambda: board.stream(0), "above 0 s"),
        (lambda: board.feed([[0.5, 0, 0]]), "whole counts"),
        (lambda: board.feed([[2**23, 0, 0]]), "24 bits"),
        (board.learnt_model, "physical regressor"),
    ]:
        with pytest.raises(InputError, match=said):
            control()
    assert sum(map(len, board.feed([[1, 2, 3]] * 5))) == 5


@pytest.mark.parametrize("rate_hz", [50, 500, 2000])
def test_the_rate_of_samples_and_of_theta_can_be_set(virtual, connect, rate_hz):
    source = Wobble()
    blocks = list(connect(virtual(source).port, rate_hz=rate_hz, theta_hz=2).stream(6))
    assert source.rate_hz == rate_hz
    np.testing.assert_allclose(joined(blocks, "time_s"), np.arange(6 * rate_hz) / rate_hz)
    reported = sorted({it.report_sample for it in blocks if it.report is not None})
    assert np.median(np.diff(reported)) == pytest.approx(rate_hz / 2, rel=0.1)


def test_a_later_stream_carries_on_and_a_new_one_starts_at_zero(virtual, connect):
    board = connect(virtual().port)
    blocks = [*board.stream(0.101), *board.stream(0.3), *stream_to_end(board)]
    samples = np.rint(joined(blocks, "time_s") * 500)
    np.testing.assert_array_equal(samples, np.arange(blocks[-1].health.sample))
    board.start()
    (block,) = filter(len, again := list(board.stream(0.002)))
    assert (block.first, len(block), check_replay(again).is_exact) == (0, 1, True)
