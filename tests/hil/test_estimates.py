"""Records through the whole firmware. These run on a physical board too."""

from dataclasses import replace

import numpy as np
import pytest

from mrdamper import Record, check_replay
from mrdamper.board.stream.joining import join_blocks
from mrdamper.estimators.offline import run_estimators
from mrdamper.estimators.settings import METHODS, EstimatorSettings
from mrdamper_core.state import PREDICTED
from mrdamper_hil.playback import Playback
from tests.hil.sources import wobbling_record
from tests.hil.streams import counts_for
from tests.reference_scores import REFERENCE

FIRST_SCORED = 103  # three lags, then 100 predictions to settle


def feed(board, record):
    return list(board.feed(counts_for(board, record)))


def rmse(predicted_n, force_n):
    return np.sqrt(np.mean((predicted_n - force_n)[FIRST_SCORED:] ** 2))


def checked_scores(blocks, record):
    """Nothing is lost, the replay is exact, and each estimator is as good as its float64 twin."""
    run, replay = join_blocks(blocks), check_replay(blocks)
    assert (len(run), run.health.lost_samples) == (len(record), 0)
    assert replay.is_exact and replay.compared == len(record) and replay.states_compared > 1
    np.testing.assert_allclose(run.force_n, record.force_n, atol=run.calibration.force.per_count)
    assert (run.flags[FIRST_SCORED:] >> 8 & PREDICTED).all()

    as_seen = Record(displacement_mm=run.displacement_mm, force_n=run.force_n, rate_hz=run.rate_hz)
    twin = run_estimators(as_seen, run.settings, "float", replace(run.front_end, drive=None))
    scores = {name: rmse(run.predicted_n[name], record.force_n) for name in METHODS}
    for name, score in scores.items():
        assert score == pytest.approx(rmse(twin.predicted_n[name], record.force_n), rel=0.01), name
    return scores


@pytest.mark.parametrize("bits", [16, 24])
@pytest.mark.parametrize("name", REFERENCE)
def test_a_measured_damper(data, virtual, connect, own_port, name, bits):
    time_s, displacement_mm, force_n, *_ = np.loadtxt(
        data / "clean" / f"{name}.csv", delimiter=",", skiprows=1, unpack=True
    )
    rate_hz = round(1 / np.diff(time_s).mean())
    record = Record(displacement_mm=displacement_mm, force_n=force_n, rate_hz=rate_hz)
    if not own_port:
        blocks = list(connect(virtual(Playback(record, bits)).port).stream())
    elif bits == 24:
        blocks = feed(connect(own_port, rate_hz=rate_hz), record)
    else:
        pytest.skip("a physical board has its own number of bits")
    scores = checked_scores(blocks, record)
    persistence_n, rls_n = REFERENCE[name].persistence_n, REFERENCE[name].rls_n
    assert scores["rls"] <= 1.03 * rls_n
    assert max(scores["lms"], scores["projection"]) < persistence_n


def test_samples_fed_through_the_link(port, connect):
    record = wobbling_record(1500)
    scores = checked_scores(feed(connect(port, rate_hz=500), record), record)
    assert scores["rls"] < rmse(np.roll(record.force_n, 1), record.force_n) / 2


def test_the_physical_regressor_predicts_one_sample_behind(port, connect):
    record = wobbling_record(1500)
    board = connect(port, rate_hz=500, settings=EstimatorSettings(regressor="physical"))
    blocks = feed(board, record)
    run = join_blocks(blocks)
    assert check_replay(blocks).is_exact
    offline = run_estimators(record, run.settings, "fixed", replace(run.front_end, drive=None))
    at_those_times = np.interp(run.predicted_time_s, run.time_s, offline.predicted_n["rls"])
    np.testing.assert_allclose(run.predicted_n["rls"][10:], at_those_times[10:], atol=1e-6)


def test_full_scale_noise_wraps_nothing(port, connect):
    """A 32-bit board would wrap where the host's replay does not."""
    counts = np.random.default_rng(0).choice([-(2**23), -1, 0, 2**23 - 1], (600, 3))
    blocks = list(connect(port).feed(counts))
    run = join_blocks(blocks)
    np.testing.assert_array_equal(run.counts[:, :3], counts)
    np.testing.assert_array_equal(run.clipped, np.abs(counts) > 1)
    assert run.health.clipped == run.clipped.any(axis=1).sum()
    assert check_replay(blocks).is_exact


def test_the_replay_notices_one_wrong_bit(port, connect):
    blocks = feed(connect(port), wobbling_record(300))
    block = next(it for it in blocks if len(it) and it.report is not None)
    block.prediction_counts[-1, 2] ^= 1
    assert (check_replay(blocks).different, check_replay(blocks).states_different) == (1, 0)
    block.prediction_counts[-1, 2] ^= 1
    block.report[-1] ^= 1
    assert (check_replay(blocks).different, check_replay(blocks).states_different) == (0, 1)
