"""Version 2 of the model file keeps opening, and predicts what it did."""

import math
from pathlib import Path

import numpy as np
import pytest

import mrdamper


@pytest.mark.parametrize(("way", "ratio"), [(1, 3), (-1, 1)])
def test_a_model_of_version_2(way, ratio):
    model = mrdamper.load_model(Path(__file__).with_name("model-2.json"))
    sliding = mrdamper.Record(
        rate_hz=100,
        displacement_mm=2 + way * (0.5 * np.arange(41) - 10),
        force_n=np.zeros(41),
        drive=np.full(41, 0.5),
        drive_unit="A",
        temperature_c=np.full(41, 70.0),
    )
    # Yield force at half its gain and damping at 50 mm/s, both 50 K warmer; stiffness over 10 mm.
    resisting_n = ratio * (500 * math.exp(-0.2) + 2 * 50 * math.exp(-1))
    assert model.simulate(sliding)[-1] == pytest.approx(way * (resisting_n + 3 * 10) + 40)
    assert (model.smoothing.noise_mm, model.scatter.strength) == (0.002, 0.05)
    assert model.fitted_range.temperature_c == (20, 70)
    assert [(it.code, it.withdraws_trust) for it in model.warnings] == [("clipped", False)]


def test_a_model_of_version_2_with_a_rig_predicts_what_its_release_did():
    model = mrdamper.load_model(Path(__file__).with_name("model-2-rig.json"))
    x_mm = 5 * np.sin(4 * np.pi * np.arange(1000) / 500)
    force_n = model.simulate(mrdamper.Record(rate_hz=500, displacement_mm=x_mm, force_n=0 * x_mm))
    released_n = [344.67, 168.77, -387.34, -426.44, -439.64, -429.47, -398.76, -338.84, 311.6]
    assert force_n[550:730:20] == pytest.approx(released_n, abs=0.01)
    alone = model.without_rig().parameters
    assert (alone["mass"], alone["delay"], alone["ring_share"]) == (0, 0, 0)
