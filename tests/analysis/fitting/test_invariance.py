"""Other units, another order of files and another phase of a sweep give the same damper."""

import numpy as np
import pytest

from mrdamper import Record, fit
from tests.cases.truth.dampers import Units
from tests.cases.truth.programmes import TURN
from tests.cases.truth.trials import draw_trial

USUAL = Units(force_n=1000.0, stroke_mm=10.0, time_s=0.1, drive=1.0, drive_unit="A")
OTHERS = [
    USUAL._replace(force_n=2e5),
    USUAL._replace(stroke_mm=0.3),
    USUAL._replace(time_s=3.0),
    USUAL._replace(drive=0.02),
    Units(force_n=7.0, stroke_mm=150.0, time_s=0.008, drive=24.0, drive_unit="V"),
]
SEEDS = [2, *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(3, 15))]


def behaviour(records, units):
    """The model's name, and the damper's force with no units, off and on, as its stroke grows."""
    damper = fit(records).model.without_rig()
    t = np.arange(0, 5 * TURN, TURN / 200)
    motion = Record(
        rate_hz=200 / TURN / units.time_s,
        displacement_mm=units.stroke_mm * 0.8 * t / t[-1] * np.sin(t),
        force_n=0 * t,
        drive=units.drive * (t % (2 * TURN) > TURN) if damper.needs_drive else None,
        drive_unit=units.drive_unit if damper.needs_drive else None,
    )
    return damper.name, damper.simulate(motion) / units.force_n


def apart(first, second):
    return np.std(first - second) / np.std(first)


@pytest.mark.parametrize("seed", SEEDS)
def test_units_and_the_order_of_files_change_nothing(seed):
    trial = draw_trial(seed, style="sines")._replace(units=USUAL)
    name, force = behaviour(trial.records(), USUAL)
    others = [behaviour(trial._replace(units=it).records(), it) for it in OTHERS]
    for other_name, other_force in [*others, behaviour(trial.records()[::-1], USUAL)]:
        assert (other_name, apart(force, other_force)) == (name, pytest.approx(0, abs=0.01))


def test_the_phase_of_a_sweep_against_the_motion_changes_nothing():
    trial = draw_trial(2, kind="dahl", style="stepped")._replace(units=USUAL)
    (run,) = trial.runs
    found = []
    for ahead in (0, 1.3, 2.9):
        moved = run._replace(motion=lambda t, ahead=ahead: run.motion(t + ahead))
        found.append(behaviour(trial._replace(runs=[moved]).records(), USUAL))
    assert {name for name, _ in found} == {"dahl"}
    assert max(apart(found[0][1], force) for _, force in found) < 0.02
