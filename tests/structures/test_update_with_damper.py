"""A frame's lost stiffness, from measurements that scipy simulated with the damper in place."""

from dataclasses import replace

import numpy as np
import pytest

from mrdamper.analysis.bayes.posterior_file import load_posterior
from mrdamper.errors import InputError
from mrdamper.io.write import write_columns
from mrdamper.models.damper import FittedRange
from mrdamper.models.model_file import save_model
from mrdamper.models.published import spencer_1997
from mrdamper.structures.simulation.simulate import simulate_system
from mrdamper.structures.system.description import THREE_STOREY, load_structure
from mrdamper.structures.system.excitation import loading_of
from tests.cases import dyke_frame

NOISE_M_S2 = 0.05


@pytest.fixture
def system(tmp_path):
    text = THREE_STOREY.read_text("utf-8").replace(
        "[motion]", 'drive = "1V"\n[motion]\nseconds = 1'
    )
    text += 'strength = { scales = "main", uniform = [0.5, 1.5] }\n'
    (tmp_path / "frame.toml").write_text(text, encoding="utf-8")
    return tmp_path / "frame.toml"


@pytest.mark.slow
def test_a_storeys_lost_stiffness_is_recovered(cli, system, tmp_path, monkeypatch):
    frame = load_structure(system)
    lost = 0.3 * 6.84e5 * np.outer([1, -1, 0], [1, -1, 0])
    monkeypatch.setattr(dyke_frame, "STIFFNESS", dyke_frame.STIFFNESS - lost)
    time_s = np.arange(501) / 500
    clean = dyke_frame.by_solve_ivp(loading_of(frame), 1.0, time_s, "LSODA", 1e-7)[1]
    noisy = clean + NOISE_M_S2 * np.random.default_rng(0).standard_normal(clean.shape)
    columns = {f"floor {n} (m/s2)": column for n, column in enumerate(noisy.T, start=1)}
    write_columns(tmp_path / "floors.csv", {"time (s)": time_s, **columns})

    flags = ("--motion", THREE_STOREY.with_name("elcentro.csv"), "--out", tmp_path / "p.nc")
    slowly = FittedRange(
        position_mm=(-5, 5),
        velocity_mm_s=(-17, 17),
        force_n=(-9, 9),
        rate_hz=(500, 500),
        drive=(0, 2),
    )
    save_model(replace(spencer_1997(), fitted_range=slowly), tmp_path / "m.json")
    flags += ("--damper", tmp_path / "m.json")
    result = cli("update", system, "--measured", tmp_path / "floors.csv", *flags, "--json").json
    assert (result["trusted"], result["warning_codes"]) == (True, ["velocity-outside-range"])
    assert result["noise_sd_m_s2"] == pytest.approx(NOISE_M_S2, rel=0.05)
    for parameter, truth in zip(result["parameters"], (1, 0.7, 1, 1), strict=True):
        assert abs(parameter["mean"] - truth) < 3 * parameter["sd"] < 0.03
    assert result["parameters"][1]["q05"] < 0.7 < result["parameters"][1]["q95"]

    on_the_day = replace(frame, dampers=(replace(frame.dampers[0], max_drive=1.0),), law=None)
    run = simulate_system(on_the_day, posterior=load_posterior(tmp_path / "p.nc"), members=60)
    low, high = run.cases["on"].bands["acceleration_m_s2"]
    # In least squares, a prediction's mean variance is the noise's times factors over samples.
    spread = NOISE_M_S2 * np.sqrt(4 / clean.size)
    assert np.sqrt(np.mean((high - low) ** 2)) == pytest.approx(2 * 1.645 * spread, rel=0.25)
    assert np.std((high + low) / 2 - clean) < 2 * spread
    with pytest.raises(InputError, match="Give one from `update` on this file"):
        simulate_system(THREE_STOREY, posterior=load_posterior(tmp_path / "p.nc"))


@pytest.mark.parametrize(
    ("factors", "message"),
    [("1,0.7", "one factor for each"), ("1,0,1,1", "above 0"), ("a", "1,0.7")],
)
def test_simulated_factors_are_checked(cli, system, factors, message):
    ran = cli("update", system, "--simulate", "--factors", factors)
    assert (ran.code, message in ran.err) == (2, True)
