import shutil

import numpy as np
import pytest

import mrdamper
from mrdamper.procedures.strokes import Strokes
from tests.needs import ROOT

FRAME = ROOT / "examples" / "three-storey.toml"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name):
    time_s, motion_mm = np.loadtxt(name, delimiter=",", skiprows=1).T
    return time_s, motion_mm, np.gradient(motion_mm, time_s)


@pytest.mark.parametrize(
    ("stroke_mm", "speed_mm_s", "seed"), [(10, 150, 0), (0.2, 40, 1), (200, 100, 2), (3, 900, 3)]
)
def test_the_motion_reaches_its_limits_passes_neither_and_has_smooth_ends(
    stroke_mm, speed_mm_s, seed
):
    written = mrdamper.write_motion("m.csv", stroke_mm=stroke_mm, speed_mm_s=speed_mm_s, seed=seed)
    time_s, motion_mm, velocity = read("m.csv")
    for values, limit in (motion_mm, stroke_mm), (velocity, speed_mm_s):
        assert 0.95 * limit < values.max() <= limit
        assert 0.95 * limit < -values.min() <= limit
    acceleration = np.gradient(velocity, time_s)
    assert np.abs(acceleration).max() / 1000 == pytest.approx(written.acceleration_m_s2, rel=0.05)
    assert not motion_mm[[0, -1]].any()
    assert np.abs(velocity[[0, -1]]).max() < 1e-3 * speed_mm_s
    assert np.abs(acceleration[[0, -1]]).max() < 1e-2 * np.abs(acceleration).max()


def test_every_seed_gives_strokes_of_many_speeds():
    for seed in range(12):
        mrdamper.write_motion("m.csv", stroke_mm=10, speed_mm_s=150, seconds=8, seed=seed)
        assert Strokes.of(mrdamper.read_record("m.csv", need_force=False)).speed_ratio > 1.45


def test_a_systems_motion_covers_every_case_of_its_simulation(cli):
    result = cli("sweep", "auto", "--write-motion", "m.csv", "--system", FRAME, "--json").json
    _, motion_mm, velocity = read("m.csv")
    cases = mrdamper.simulate_system(FRAME).cases.values()
    for values, key in (motion_mm, "peak_stroke_mm"), (velocity, "peak_velocity_mm_s"):
        asked = max(case.measures[key] for case in cases)
        assert asked < min(values.max(), -values.min()) < 1.3 * asked
    assert result["warning_codes"] == []


def test_a_limit_beside_a_system_holds_and_is_named(cli):
    flags = "--write-motion", "m.csv", "--system", FRAME, "--speed", 40, "--json"
    assert cli("sweep", "auto", *flags).json["warning_codes"] == ["system-not-covered"]
    assert 38 < np.abs(read("m.csv")[2]).max() <= 40


def test_a_system_whose_model_is_yet_to_be_made_moves_freely_and_a_scale_is_undone(tmp_path):
    text = FRAME.read_text("utf-8")
    (tmp_path / "new.toml").write_text(text.replace('"spencer-1997"', '"a.json"\nstroke_scale = 2'))
    free_m = mrdamper.simulate_system(FRAME).cases["none"].measures["peak_displacement_m"][0]
    asked = mrdamper.write_motion("m.csv", system="new.toml").as_dict()["system_stroke_mm"]
    assert asked == pytest.approx(1000 * free_m / 2, rel=0.02)


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--write-motion m.csv --stroke 5", "--speed"),
        ("--write-motion m.csv --stroke 0 --speed 5", "--stroke"),
        ("--write-motion m.csv --stroke 50 --speed 50 --seconds 2", "--seconds"),
        ("--write-motion m.csv --stroke 1 --speed 500 --rate 100", "--rate"),
        ("--write-motion m.csv --stroke 1000 --speed 0.01", "rows"),
        ("--write-motion m.csv --stroke 5 --speed 50 --out run.mrd", "--out"),
        ("--write-motion m.csv --system bare.toml", "[dampers"),
        ("--write-motion m.csv --system absent.toml", "absent.toml"),
        ("--out run.mrd --stroke 5", "--write-motion"),
        ("--save-model model.json", "--out"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(cli, tmp_path, flags, named):
    shutil.copy(ROOT / "examples" / "shear-building.toml", "bare.toml")
    ran = cli("sweep", "auto", *flags.split())
    assert (ran.code, named in ran.err) == (2, True), ran.err
    assert [path.name for path in tmp_path.iterdir()] == ["bare.toml"]
