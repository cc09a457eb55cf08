import numpy as np
import pytest

from mrdamper.board.runs.cycle_counter import CycleCounter
from mrdamper.board.runs.sweep_plan import Levels, Plan, Ramp, RandomDrive, Steps, read_plan
from mrdamper.board.stream.calibration import CoilCalibration
from mrdamper.errors import InputError
from tests.needs import ROOT

VERSION_1 = """\
version = 1
unit = "A"
force_limit_n = 900
stage = [
    { kind = "levels", levels = [0, 0.5], settle_s = 2, cycles = 3 },
    { kind = "levels", hold_s = 4 },
    { kind = "steps", low = 0.1, high = 1, hold_s = 0.5, count = 2 },
    { kind = "ramp", start = 1, end = 0, seconds = 7 },
    { kind = "random", seconds = 9, seed = 4 },
]
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        path = tmp_path / "plan.toml"
        path.write_text(text, encoding=encoding)
        return read_plan(path, maximum=5)

    return read


def test_version_1_as_notepad_saves_it(read):
    stages = (
        Levels((0, 0.5), settle_s=2, cycles=3),
        Levels((0, 1, 2, 3, 4, 5), hold_s=4),
        Steps(0.1, 1, hold_s=0.5, count=2),
        Ramp(1, 0, seconds=7),
        RandomDrive(0, 5, seconds=9, seed=4),
    )
    assert read(VERSION_1.replace("\n", "\r\n"), "utf-8-sig") == Plan(stages, "A", 900)


def test_the_example_suits_only_a_coil_like_the_papers():
    plan = read_plan(ROOT / "examples" / "sweep.toml", maximum=10)
    plan.check_against(CoilCalibration("V", 12, 10))
    with pytest.raises(InputError, match="above the coil's maximum"):
        plan.check_against(CoilCalibration("V", 12, 9))
    with pytest.raises(InputError, match="calibrated in A"):
        plan.check_against(CoilCalibration("A", 12, 10))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("version = 1", "version = 2", "Upgrade"),
        ("force_limit_n", "force_limit", "not a known key. Did you mean force_limit_n"),
        ("900", "-1", "force_limit_n must be a number above 0"),
        ('"steps"', '"step"', "not 'step'"),
        ("count", "cuont", "no cuont"),
        ("cycles = 3", "cycles = 2.5", "whole number"),
        ("cycles = 3", "cycles = 3, hold_s = 1", "only one"),
        ("[0, 0.5]", "[]", "must be a list"),
        ("[0, 0.5]", '[0, "1V"]', "levels must be a number"),
        ("seconds = 7", "seconds = nan", "seconds must be"),
        ("stage =", "stages =", "stages is not a known key. Did you mean stage"),
        ("]\n", "\n", "is not TOML"),
    ],
)
def test_mistakes_are_named(read, old, new, said):
    with pytest.raises(InputError, match=said):
        read(VERSION_1.replace(old, new))


def cycle_starts(counts):
    counter = CycleCounter()
    return [
        at for first in range(0, 5000, 7) for at in counter.add(first, counts[first : first + 7])
    ]


@pytest.mark.parametrize("phase", [0, 2, 3.5, 5])
@pytest.mark.parametrize("period", [12.3, 41.67, 900])
def test_cycles_are_whole_from_the_first_off_centre_and_through_noise(period, phase):
    noise = np.random.default_rng(0).normal(0, 10, 5000)
    starts = cycle_starts(5e4 + 1000 * np.sin(2 * np.pi * np.arange(5000) / period + phase) + noise)
    np.testing.assert_allclose(np.diff(starts), period, atol=1 + period / 100)
    assert len(starts) >= 5000 // period - 3


def test_noise_has_no_cycles():
    assert cycle_starts(np.random.default_rng(0).normal(0, 100, 5000)) == []
