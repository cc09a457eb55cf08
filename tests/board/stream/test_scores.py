import numpy as np
import pytest

from mrdamper.board.stream.events import Patched
from mrdamper.board.stream.running_scores import RunningScores, recent_rmse_n
from mrdamper.estimators import patches
from mrdamper.estimators.settings import EstimatorSettings
from tests.board.stream.streams import CALIBRATION, DESCRIPTION, block, counts_at


def missing_by(first, counts):
    predictions = 16 * (counts_at(np.arange(first, first + 70))[:, 1:2] + [counts] * 3)
    return block(first, 70, prediction_counts=predictions.astype(np.int32))


def test_the_last_second_is_its_samples_and_no_others():
    blocks = [missing_by(first, 1000 if first < 700 else 2) for first in range(0, 1260, 70)]
    scores = RunningScores()
    for each in blocks:
        scores.add(each)
    assert scores.scores().recent_rmse_n["rls"] == pytest.approx(1)
    one_bad_sample_n = np.sqrt((500**2 + 499) / 500)
    assert recent_rmse_n(blocks, 1199)["rls"] == pytest.approx(one_bad_sample_n)
    assert recent_rmse_n(blocks, 1200)["rls"] == pytest.approx(1)


def test_a_patch_says_what_it_did():
    settings, front = EstimatorSettings(), DESCRIPTION.front_end(CALIBRATION, 500)
    done = {
        "freeze": patches.freeze(True),
        "resume": patches.freeze(False),
        "reset": patches.RESET,
        "configure": patches.configure(settings, front),
        None: patches.gains(settings),
    }
    assert [Patched(0, runs).action for runs in done.values()] == list(done)
