"""The sweep before control, on drawn dampers, motions and limits. The rig stands in for a board."""

from dataclasses import replace

import numpy as np
import pytest

from mrdamper.board.force_control.opening_sweep import OpeningSweep
from mrdamper.board.force_control.survey import Survey
from mrdamper.errors import InputError
from mrdamper_hil import signals
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.rig import Rig
from tests.board.stream.streams import block
from tests.cases.control import passive_run
from tests.rig.listening import describe

LINK_SAMPLES = 16


class Programme:
    """`response` bends the driver: the coil gets its maximum times response(share)."""

    def __init__(self, rig, response=lambda share: share):
        self.rig, self.coil, self.response = rig, rig.bench.coil, response
        self.survey = Survey(self, describe(rig).front_end(rig.calibration, 500))
        self.next_sample, self.level, self.levels, self.force_n = 0, 0.0, [], []
        rig.start(500)

    def begin(self, stage):
        return self.drive(0.0)

    def drive(self, level):
        self.run(LINK_SAMPLES)
        self.level = level
        return self.next_sample

    def until(self, sample, seconds_later):
        end = sample + round(500 * seconds_later)
        self.run(max(end - self.next_sample, 0) + 8)
        yield
        return end

    def run(self, samples):
        coil = self.coil
        duty = self.response(self.level / coil.maximum) * coil.maximum / coil.full_duty
        counts = self.rig.read(samples, duty)
        taken = block(self.next_sample, counts=counts, calibration=self.rig.calibration)
        self.survey.add(replace(taken, flags=np.zeros(samples, np.int32)))
        self.levels += [self.level] * samples
        self.force_n += taken.force_n.tolist()
        self.next_sample += samples

    def sweep(self, limit_n, max_drive, power=1.0):
        coil_off = finished(self.survey.listen(0, needs_motion=True))
        self.began = self.next_sample
        bounds_n = -limit_n, limit_n
        return finished(
            OpeningSweep(self, self.survey, coil_off, bounds_n, max_drive, power).follow()
        )


def finished(steps):
    try:
        while True:
            next(steps)
    except StopIteration as ended:
        return ended.value


def peaks_off_and_on_n(bench, motion):
    drives = 0, bench.coil.maximum
    return [np.abs(passive_run(bench, motion, drive, 5000)[1]).max() for drive in drives]


@pytest.mark.parametrize("seed", range(16))
def test_it_stays_under_a_limit_that_the_full_drive_would_pass(seed):
    random, bench = np.random.default_rng(seed), BENCHES[("spencer", "paper")[seed % 2]]
    size_mm, hz = random.uniform(0.3, 1, 2) * [bench.amplitude_mm, bench.frequency_hz]
    is_steady = seed % 4 < 2
    motion = (
        signals.sine(size_mm, hz) if is_steady else signals.noise(size_mm, *bench.band_hz, seed)
    )
    dead_band = random.choice([0, 0.2])
    off_n, on_n = peaks_off_and_on_n(bench, motion)
    limit_n = off_n + random.uniform(0.25, 0.9) * (on_n - off_n)
    programme = Programme(Rig(bench, motion), lambda it: max(it - dead_band, 0) / (1 - dead_band))
    record, ceiling = programme.sweep(limit_n, bench.coil.maximum)
    peak_n = np.abs(programme.force_n).max()
    assert peak_n < limit_n
    assert not is_steady or peak_n > (off_n + limit_n) / 2
    assert record.drive.max() == ceiling < bench.coil.maximum


@pytest.mark.parametrize("percent", [100, 25, 5])
def test_it_rises_by_steps_to_the_highest_drive_within_the_mean_power(percent):
    programme = Programme(Rig(BENCHES["spencer"], signals.sine(6, 2)))
    _, ceiling = programme.sweep(5000, 1.5, percent / 100)
    shares = np.array(programme.levels[programme.began :]) / 1.5
    highest, samples = np.unique(np.maximum.accumulate(shares), return_counts=True)
    assert (ceiling, highest[-1], *highest[1:4]) == (1.5, 1, 1 / 8, 1 / 4, 1 / 2)
    assert samples[1:4].min() > 250  # a cycle
    assert (np.cumsum(shares**2) <= percent / 100 * np.arange(1, len(shares) + 1)).all()


def test_with_no_room_under_the_limit_the_coil_is_never_driven():
    programme = Programme(Rig(BENCHES["spencer"], signals.sine(6, 2)))
    with pytest.raises(InputError) as refused:
        programme.sweep(200, 2.25)
    assert [it.name for it in refused.value.message.options] == ["force_limit"]
    assert not any(programme.levels)
