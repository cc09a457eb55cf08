"""What was released keeps working. Add samples of new versions here, and change none."""

import json
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import h5py
import numpy as np
import pytest

import mrdamper
from mrdamper.estimators import patches
from mrdamper.estimators.fixed_point import new_state, replay
from mrdamper.estimators.front_end import Axis, FrontEnd
from mrdamper_core import state as at
from tests.released.surface import promised, spelt_in_the_manual, surface, used_in_the_manual

HERE = Path(__file__).parent
#: For each layout of the state, a CRC of what its kernels give. A recording replays only by those.
KERNEL_CRCS = {1: {"paper": 2315062594, "physical": 2444249075}}


def test_every_promised_name_argument_and_flag_is_still_there():
    present = surface()
    for name, members in promised().items():
        assert members <= set(present[name]), name


def test_the_promise_is_what_the_manual_shows():
    """Show a member in the manual and list it in surface.txt, or do neither."""
    listed, present = promised(), surface()
    assert listed.keys() == present.keys()
    every_listed = set().union(*listed.values())
    assert every_listed - spelt_in_the_manual() == set()
    assert used_in_the_manual() & set().union(*present.values()) <= every_listed


@pytest.mark.parametrize("regressor", ["paper", "physical"])
def test_the_kernels_change_only_with_the_layouts_version(regressor):
    settings = mrdamper.EstimatorSettings(regressor=regressor)
    state, n = new_state(), np.arange(3000)
    patches.apply(patches.configure(settings, FrontEnd(500, *[Axis(2.0**-20)] * 3)), state)
    if regressor == "physical":  # A recording holds its words: these are the release's.
        patches.apply([(at.SMALLEST_RANGES + 9, [9, *[18] * 5]), (at.FLOOR_BITS, [6])], state)
    x = 9000 * (abs(n % 140 - 70) - 35) * (n < 2000)
    drive = 400_000 * (n // 300 % 3)
    force = np.sign(np.diff(x, prepend=0)) * (50_000 + drive) + x // 3 + n * n % 997
    predictions, _ = replay(state, np.column_stack([x, force, drive]).astype(np.int32))
    crc = zlib.crc32(predictions.astype("<i4").tobytes() + state.astype("<i4").tobytes())
    assert crc == KERNEL_CRCS[at.LAYOUT_VERSION][regressor]


def test_a_recording_of_version_1(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.mrd")) as database:
        database.executescript((HERE / "recording-1.sql").read_text("utf-8"))
    recording = mrdamper.open_recording(tmp_path / "old.mrd")
    assert (recording.samples, recording.rate_hz, recording.ending) == (50, 500, "complete")
    assert recording.events(mrdamper.Note)[-1].text == "6 V"
    assert mrdamper.check_replay(recording.blocks()).is_exact
    record = mrdamper.read_record(tmp_path / "old.mrd")
    assert record.displacement_mm.max() == pytest.approx(0.25, abs=0.002)
    assert record.drive[-1] == pytest.approx(6, abs=0.05)


def test_a_model_of_version_1():
    model = mrdamper.load_model(HERE / "model-1.json")
    sliding = mrdamper.Record(
        rate_hz=100,
        displacement_mm=0.5 * np.arange(41) - 8,
        force_n=np.zeros(41),
        drive=np.full(41, 1.0),
        drive_unit="A",
    )
    # Yield force at a quarter of its gain, damping at 50 mm/s, stiffness over 10 mm, and offset.
    assert model.simulate(sliding)[-1] == pytest.approx(100 + 200 + 2 * 50 + 3 * 10 + 40)
    assert (model.fitted_range.drive, model.standard_errors) == ((0, 2), {"damping": 0.05})


def test_a_calibration_of_version_1():
    calibration = mrdamper.Calibration.from_json((HERE / "calibration-1.json").read_bytes())
    assert calibration.force.to_units(1200) == pytest.approx(-2)
    assert calibration.coil == mrdamper.CoilCalibration("V", 12, 10)
    assert (calibration.force_delay_s, calibration.force_limit_n) == (0.0015, 2000)


def test_a_posterior_of_version_1(tmp_path):
    header = (HERE / "posterior-1.json").read_text("utf-8")
    draws = np.linspace(0, 1, 400).reshape(4, 100)
    with h5py.File(tmp_path / "old.nc", "w") as file:
        file.attrs["mrdamper"] = header
        file["posterior/theta1"], file["posterior/noise_sd"] = 1 + draws / 10, 1 + draws
        file["prior/theta1"] = 0.5 + draws.reshape(1, -1)
        file["sample_stats/total_log_likelihood"] = file["sample_stats/log_prior"] = -draws
    posterior = mrdamper.load_posterior(tmp_path / "old.nc")
    assert posterior.parameters[0].mean == pytest.approx(1.05)
    assert posterior.log_evidence == json.loads(header)["log_evidence"]
    assert posterior.evaluations == 900
