from dataclasses import replace

import numpy as np
import pandas
import pytest

from mrdamper import InputError, characterise
from mrdamper.analysis.cycles.coverage import largest_gap
from tests.analysis.campaign.dynos import GAS_N, dyno_log, save_run, stepped_sine, valve_force_n
from tests.records.dampers import record_of, save_csv, sine_mm

FREQUENCIES_HZ = (0.25, 0.5, 1, 2, 4, 8, 9, 10)


@pytest.mark.parametrize(
    "log",
    [
        {},
        {"noise": 3.0},
        {"rate_hz": 200},
        {"rate_hz": 5000, "noise": 5.0},
        {"cycles": 3, "phase": np.pi / 2},
        {"cycles": 2, "phase": -np.pi / 2},
    ],
    ids=str,
)
def test_each_frequency_of_a_passive_damper_is_within_1_percent_of_the_closed_form(log):
    frequencies_hz = FREQUENCIES_HZ if log.get("cycles", 4) == 4 else FREQUENCIES_HZ[:-2]
    found = characterise(dyno_log([(20, f) for f in frequencies_hz], **log))
    speeds = 2 * np.pi * 20 * np.array(frequencies_hz)
    (curve,) = found.as_dict()["curves"]
    for way, velocities in (("rebound", speeds), ("compression", -speeds)):
        assert curve[f"{way}_velocity_mm_s"] == pytest.approx(velocities, rel=0.01)
        net_n = np.array(curve[f"{way}_force_n"]) - GAS_N
        assert net_n == pytest.approx(valve_force_n(velocities), rel=0.01)
    assert found.gas_forces[0].force_n == pytest.approx(GAS_N, abs=2)


def test_each_drive_has_a_curve_and_the_gas_force_comes_off_it_only(cli, tmp_path):
    steps, speeds = [(10, 1), (10, 3)], np.array([20, 60]) * np.pi
    files = [save_csv(tmp_path / f"{a}.csv", dyno_log(steps, a)) for a in (1.0, 0.0)]
    saved = "--out-levels", tmp_path / "levels.csv", "--out-loops", tmp_path / "loops.csv"
    found = cli("cycles", *files, "--remove-gas", *saved, "--json").json
    for curve, amperes in zip(found["curves"], (0, 1), strict=True):
        assert curve["drive"] == amperes
        assert curve["rebound_force_n"] == pytest.approx(valve_force_n(speeds, amperes), rel=0.01)
    raw_n = GAS_N + valve_force_n(-speeds[0], 1)
    assert found["levels"][0]["compression_force_n"] == pytest.approx(raw_n, rel=0.01)
    assert found["levels"][0]["temperature_c"] is None
    levels, loops = (pandas.read_csv(path) for path in saved[1::2])
    assert levels["compression less gas (N)"][0] == pytest.approx(raw_n - GAS_N, rel=0.01)
    loop = loops[loops["level"] == 4]
    expected_n = 4 * loop["displacement (mm)"] + valve_force_n(loop["velocity (mm/s)"])
    np.testing.assert_allclose(loop["force (N)"], expected_n, atol=12)
    stated = cli("cycles", files[0], "--gas-force", 100, "--json").json["curves"][0]
    assert stated["compression_force_n"][0] == pytest.approx(raw_n - 100, rel=0.01)


def test_the_gas_force_is_not_misled_by_friction_that_is_stronger_one_way():
    x, records = sine_mm(4, 5, 1), []
    z = np.zeros(len(x))
    for at, travel in enumerate(np.diff(x), 1):
        z[at] = z[at - 1] + (np.sign(travel) - z[at - 1]) * -np.expm1(-abs(travel) / 0.3)
    for volts in (0.0, 1.0, 2.0):
        records.append(record_of(x, 100 + (60 + 300 * volts) * np.where(z > 0, 3 * z, z), volts))
    assert characterise(records).gas_forces[0].force_n == pytest.approx(100, abs=1)


def test_a_level_has_its_temperature_and_its_scatter():
    log = dyno_log([(10, 1), (10, 2)], cycles=40, rate_hz=200)
    offsets_n = np.random.default_rng(3).normal(0, 10, 61)[np.rint(log.time_s).astype(int)]
    warm = replace(log, force_n=log.force_n + offsets_n, temperature_c=20 + log.time_s)
    slow, fast = characterise(warm).levels
    assert (slow.temperature_c, fast.temperature_c) == pytest.approx((40, 70), abs=0.6)
    assert slow.rebound_sd_n == pytest.approx(offsets_n[200:8000:200].std(ddof=1), rel=0.02)
    assert np.median(slow.loop.force_sd_n) == pytest.approx(slow.rebound_sd_n, rel=0.05)


def test_small_strokes_beside_a_large_one_are_levels_but_hum_and_dither_are_not():
    amplitudes_mm = [0.25, 0.5, 2, 25]
    found = characterise(dyno_log([(a, 2) for a in amplitudes_mm], rate_hz=100, cycles=10))
    assert [level.amplitude_mm for level in found.levels] == pytest.approx(amplitudes_mm, 0.01)
    x, velocity = stepped_sine([(0, 1), (25, 0.5), (0, 1)])
    hum = 0.08 * np.sin(2 * np.pi * 50 * np.arange(len(x)) / 500)
    (level,) = characterise(record_of(x + hum, valve_force_n(velocity) + 20 * hum)).levels
    assert level.frequency_hz == pytest.approx(0.5, 0.01)


def test_two_dampers_are_laid_over_each_other(cli, tmp_path):
    for name, strength in (("new", 1.0), ("worn", 0.8)):
        save_run(tmp_path / name / "run.csv", strength=strength, zeros=(0, 50 * strength))
        (tmp_path / f"{name}.toml").write_text(f'title = "{name}"\n[[runs]]\nfile = "{name}/*"')
    plot = tmp_path / "overlay.svg"
    for given in (
        sorted(tmp_path.glob("*.toml")),
        [*sorted(tmp_path.glob("*/run.csv")), "--overlay", "file"],
    ):
        new, worn = cli("cycles", *given, "--remove-gas", "--plot", plot, "--json").json["curves"]
        assert worn["rebound_force_n"][0] / new["rebound_force_n"][0] == pytest.approx(0.8, 0.02)
        assert all(curve["group"] in plot.read_text("utf-8") for curve in (new, worn))
    assert "no second day" in cli("cycles", tmp_path / "new.toml", "--overlay", "day").err
    with pytest.raises(InputError, match="one label for each"):
        characterise(tmp_path / "new" / "run.csv", groups=["a", "b"])


def test_the_next_test_lies_in_the_hole_of_the_matrix():
    grid = [(a, v / (2 * np.pi * a)) for a in (2, 4, 8, 16) for v in (25, 50, 100, 200)]
    holed = [(a, f) for a, f in grid if not (a >= 8 and 2 * np.pi * a * f > 75)]
    gap = largest_gap(characterise([dyno_log([step], rate_hz=400) for step in holed]).levels)
    assert (gap.amplitude_mm, gap.peak_velocity_mm_s) == pytest.approx((16, 200), rel=0.1)
    ends = characterise([dyno_log([step], a, rate_hz=400) for step in grid for a in (0.0, 2.0)])
    assert largest_gap(ends.levels).drive == 1
