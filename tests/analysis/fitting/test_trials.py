"""Drawn dampers on drawn rigs, from their logs to a structure, with no flag."""

import numpy as np
import pytest

from tests.cases.truth.trials import SOAK_SEEDS, draw_trial, run_trial

#: Each repeats one motion behind a filter on the force, and all the models that fit it err alike.
STILL_WRONG = (3, 13)
not_reached = pytest.mark.xfail(reason="one repeated motion does not show a damper's small motions")


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed", [pytest.param(it, marks=[not_reached] * (it in STILL_WRONG)) for it in range(30)]
)
def test_a_trusted_result_is_right(seed, tmp_path):
    outcome = run_trial(draw_trial(seed), tmp_path)
    assert outcome.fit.trusted
    assert not outcome.is_wrong


@pytest.mark.slow
@pytest.mark.parametrize("seed", [5013, 5028])
def test_a_long_log_is_not_doubted_for_what_its_excerpts_lack(seed, tmp_path):
    trial = draw_trial(seed, "dahl", "switching")
    outcome = run_trial(trial._replace(rig=trial.rig._replace(samples_in_a_cycle=2500)), tmp_path)
    assert outcome.trusted
    assert not outcome.is_wrong


@pytest.fixture(scope="module")
def shares(tmp_path_factory):
    """Of the trials that are trusted and wrong, and of those that are withheld."""
    outcomes = (run_trial(draw_trial(it), tmp_path_factory.mktemp("trial")) for it in SOAK_SEEDS)
    return np.mean([(outcome.is_wrong, not outcome.trusted) for outcome in outcomes], axis=0)


@pytest.mark.soak
@pytest.mark.parametrize(
    ("most_wrong", "most_withheld"),
    [(0.08, 0.2), pytest.param(0.01, 0.1, marks=not_reached)],
    ids=["reached", "aim"],
)
def test_few_are_wrong_or_withheld(shares, most_wrong, most_withheld):
    wrong, withheld = shares
    assert wrong <= most_wrong
    assert withheld <= most_withheld
