"""When `sweep auto` stops, and what it says, on dampers whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

import mrdamper
from mrdamper.procedures.drive_choice import DriveChoice
from mrdamper.procedures.learner import Learner
from mrdamper.procedures.strokes import Strokes
from tests.cases.truth.auto import run_auto
from tests.cases.truth.trials import draw_trial

RATE_HZ = 200
TIME_S = np.arange(16 * RATE_HZ) / RATE_HZ
SINE_MM = 5 * np.sin(2 * np.pi * 2 * TIME_S)
RANDOM_MM = sum(2 * np.sin(2 * np.pi * hz * TIME_S + hz) for hz in (0.7, 1.9, 2.3, 3.7))
SWITCHED_A = np.random.default_rng(0).random(len(TIME_S) // 40).repeat(40)


def bingham(motion_mm, drive_a=SWITCHED_A, gain_n_a=400, strength=1.0):
    velocity, random = np.gradient(motion_mm) * RATE_HZ, np.random.default_rng(1)
    force_n = (100 + gain_n_a * drive_a) * np.tanh(velocity / 10) + 2 * velocity
    return mrdamper.Record(
        rate_hz=RATE_HZ,
        displacement_mm=motion_mm + random.normal(0, 1e-3, len(TIME_S)),
        force_n=strength * force_n + random.normal(0, 3, len(TIME_S)),
        drive=drive_a,
        drive_unit="A",
    )


@pytest.fixture
def one_model(monkeypatch):
    """The choice among models takes most of a fit's time, and is not what these tests are of."""
    monkeypatch.setattr("mrdamper.procedures.learner.fit", lambda it: mrdamper.fit(it, "tanh"))


def followed(record):
    """The conclusion, and the seconds after which the learner stopped."""
    learner = Learner()
    for end in range(RATE_HZ, len(record) + 1, RATE_HZ // 2):
        if learner.review(record.cut(0, end)):
            break
    return learner.conclude(record.cut(0, end)), end / RATE_HZ


def codes(conclusion):
    return [warning.code for warning in conclusion.fit.warnings]


def test_the_error_to_expect_is_the_noise_where_the_model_is_right(one_model):
    record = bingham(RANDOM_MM)
    found, seconds = followed(record)
    assert (found.enough, seconds) == (True, 7)
    noise_percent = 100 * 3 / record.force_n.std()
    assert found.fit.model.expected_error_percent == pytest.approx(noise_percent, rel=0.25)


def test_it_goes_on_while_new_data_surprises_the_model(one_model):
    found, seconds = followed(bingham(RANDOM_MM, strength=np.exp(-TIME_S / 20)))
    assert (found.enough, seconds, "more-would-help" in codes(found)) == (False, 16, True)


def test_a_sine_that_gives_way_to_random_motion_is_judged_on_that(one_model):
    share = np.clip(TIME_S - 7, 0, 1)
    found, _ = followed(bingham((1 - share) * SINE_MM + share * RANDOM_MM))
    assert found.enough
    assert found.judgements[-1].fitted_s > 8


def test_it_ends_soon_after_the_actuator_has_stopped(one_model):
    found, seconds = followed(bingham(RANDOM_MM * np.clip(5 - TIME_S, 0, 1)))
    assert (found.enough, seconds <= 8.5) == (False, True)
    assert len(found.fit.records[0]) <= 5 * RATE_HZ + 2


def test_a_dead_coil_is_not_enough(one_model):
    found, _ = followed(bingham(RANDOM_MM, gain_n_a=0))
    assert not found.enough
    assert {"no-drive-effect", "drive-stuck"} & set(codes(found))


@pytest.mark.parametrize(
    ("motion_mm", "varies"),
    [
        (SINE_MM, False),
        (SINE_MM * np.minimum(TIME_S / 3, 1), False),
        (np.arcsin(SINE_MM / 5), False),
        (np.clip(SINE_MM, -3, 3), False),
        (RANDOM_MM, True),
        (np.sin(TIME_S * (2 + TIME_S)), True),
    ],
    ids=["sine", "ramped sine", "triangle", "dwells", "random", "chirp"],
)
def test_which_motions_vary(motion_mm, varies):
    record = bingham(motion_mm)
    noise_mm = np.random.default_rng(2).normal(0, 0.01, len(record))
    assert Strokes.of(replace(record, displacement_mm=motion_mm + noise_mm)).vary is varies


@pytest.mark.parametrize("tested", [(0.0, 0.3), (0.7, 1.0)])
def test_the_drive_goes_where_the_model_is_least_sure_and_to_both_ends(tested):
    drive_a = np.interp(SWITCHED_A, (0, 1), tested)
    drive_a[100:110], drive_a[200:210] = 0, 1
    choice = DriveChoice()
    choice.aim_at(mrdamper.fit(bingham(RANDOM_MM, drive_a).cut(0, 1000), "tanh"))
    shares = np.array([share for (share, _), _ in zip(choice.holds(), range(900), strict=False)])
    assert {0, 1} <= set(shares[:9])
    inner = shares[(shares > 0) & (shares < 1)]
    assert np.mean((tested[0] < inner) & (inner < tested[1])) < 0.2


def check(style, seed):
    outcome = run_auto(draw_trial(seed, style=style))
    assert not outcome.is_wrong
    assert not outcome.conclusion.fit.faults
    assert outcome.conclusion.enough is (style == "random")


@pytest.mark.slow
@pytest.mark.parametrize(("style", "seed"), [("random", 1), ("random", 100), ("sines", 1)])
def test_a_drawn_damper_on_a_drawn_rig(style, seed):
    check(style, seed)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(100, 104))
@pytest.mark.parametrize("style", ["random", "sines", "triangles"])
def test_more_drawn_dampers(style, seed):
    check(style, seed)
