"""`sweep auto` on a drawn damper and rig, with no board: its learner chooses the drive and the end.

outcome = run_auto(draw_trial(seed, style="random"))
"""

from typing import NamedTuple

import numpy as np

import mrdamper
from mrdamper.procedures.learner import Conclusion, Learner
from tests.cases.truth.programmes import TURN, Run

_MOST_CYCLES, _FRESH_CYCLES = 200, 40


class AutoOutcome(NamedTuple):
    """`fresh_percent` is the saved model's error on a later run, with other drives."""

    conclusion: Conclusion
    record: mrdamper.Record
    fresh_percent: float

    @property
    def expected_percent(self):
        return self.conclusion.expected_error_percent

    @property
    def is_wrong(self):
        return self.conclusion.enough and self.fresh_percent > 1.5 * self.expected_percent + 1


def run_auto(trial):
    """The motion is that of the trial's first run. A fit takes none of the rig's time."""
    learner, motion, time_s = Learner(seed=trial.seed), trial.runs[0].motion, trial.units.time_s
    holds, shares, ends = learner.drives.holds(), [], [0.0]
    while True:
        review_at = ends[-1] + max(0.5 / time_s, TURN, ends[-1] / 10)
        while ends[-1] < review_at:
            share, hold_s = next(holds)
            shares.append(share)
            ends.append(ends[-1] + hold_s / time_s)
        record = _logged(trial, Run(motion, _switching(shares, ends), ends[-1]))
        if learner.review(record) or ends[-1] > _MOST_CYCLES * TURN:
            break
    conclusion = learner.conclude(record)
    later = np.arange(0, _FRESH_CYCLES * TURN, TURN / 2)
    drive = _switching(np.random.default_rng([trial.seed, 6]).random(len(later) - 1), later)
    fresh = _logged(trial, Run(lambda t: motion(t + ends[-1]), drive, later[-1]))
    return AutoOutcome(
        conclusion, record, mrdamper.predict(conclusion.fit.model, fresh).error_percent
    )


def _switching(shares, ends):
    return lambda t: np.take(shares, np.searchsorted(ends[1:], t), mode="clip")


def _logged(trial, run):
    """Within one test, no sensor is zeroed anew."""
    sensors = {
        name: getattr(trial.rig, name)._replace(zero_moves=0) for name in ("displacement", "force")
    }
    return trial._replace(runs=[run], rig=trial.rig._replace(**sensors)).records()[0]
