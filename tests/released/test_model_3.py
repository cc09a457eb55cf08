"""Version 3 of the model file keeps opening, and predicts what it did."""

from pathlib import Path

import numpy as np
import pytest

import mrdamper


def test_a_model_of_version_3():
    model = mrdamper.load_model(Path(__file__).with_name("model-3.json"))
    x_mm = 0.1 * np.arange(500)
    sliding = mrdamper.Record(rate_hz=500, displacement_mm=x_mm, force_n=0 * x_mm)
    # Sliding at 50 mm/s. The force is that of 30 mm, less the 2.5 mm of 50 ms.
    assert model.simulate(sliding)[300] == pytest.approx(500 + 2 * 50 + 3 * 27.5 + 40)
    assert model.without_rig().simulate(sliding)[300] == pytest.approx(500 + 2 * 50 + 3 * 30)
    assert model.smoothing.looks_ahead
    assert [(it.name, it.parameters["yield_velocity"]) for it in model.rivals] == [("tanh", 9)]
