"""`sweep auto` on the firmware and a simulated rig."""

from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import mrdamper
from mrdamper.board.stream.events import DriveSet
from mrdamper_hil.benches import BENCHES
from tests.cases.twins import fresh_error_percent, twin_bench
from tests.needs import ROOT
from tests.rig.fixtures import in_empty_folder, virtual  # noqa: F401

pytestmark = pytest.mark.slow
SPENCER = BENCHES["spencer"]
FRAME = ROOT / "examples" / "three-storey.toml"
AUTO = "sweep", "auto", "--out", "run.mrd", "--save-model", "model.json", "--json"


class AtOnce:
    """An executor that does its work as it is given."""

    def __init__(self, *options):
        self.shutdown = lambda: None

    def submit(self, work):
        future = Future()
        future.set_result(work())
        return future


@pytest.fixture
def rig(virtual, monkeypatch):  # noqa: F811
    """A fast board that waits for each fit, so that the rig's time is the same on any computer."""
    monkeypatch.setattr("mrdamper.procedures.auto_sweep.ThreadPoolExecutor", AtOnce)
    connect = partial(mrdamper.connect, buffer_s=0.01)
    monkeypatch.setattr(mrdamper, "connect", connect)
    return virtual


@pytest.fixture
def one_model(monkeypatch):
    """The choice among models takes most of a fit's time."""
    monkeypatch.setattr("mrdamper.procedures.learner.fit", partial(mrdamper.fit, model="series"))


def drives():
    return [it.level for it in mrdamper.open_recording("run.mrd").events(DriveSet)]


@pytest.mark.parametrize("twin", ["utfsm", pytest.param("dyke", marks=pytest.mark.soak)])
def test_a_twin_is_learnt_in_seconds_and_as_well_as_is_said(rig, cli, data, twin):
    bench = twin_bench(twin)
    _, board = rig("move noise", bench=bench)
    result = cli(*AUTO).json
    assert (result["enough"], result["complete"], board.duty) == (True, True, 0)
    assert result["seconds"] <= 15
    assert (min(drives()), max(drives())) == (0, bench.coil.maximum)
    model = mrdamper.load_model("model.json")
    assert model.expected_error_percent == result["expected_error_percent"]
    assert fresh_error_percent(model, bench) <= min(3, 1.5 * model.expected_error_percent + 1)


def test_one_sine_is_never_enough_and_the_model_says_so(rig, cli, one_model):
    rig("move sine", bench=replace(SPENCER, drive=None))
    result = cli(*AUTO, "--high", 1.5).json
    assert (result["enough"], result["warning_codes"]) == (False, ["one-motion"])
    assert result["seconds"] < 30
    assert max(drives()) == 1.5
    assert [it.code for it in mrdamper.load_model("model.json").warnings] == ["one-motion"]


def test_the_written_motion_is_enough_for_its_system(rig, cli, one_model):
    mrdamper.write_motion("motion.csv", system=FRAME)
    rig("move file motion.csv", bench=SPENCER)
    assert cli(*AUTO, "--system", FRAME).json["enough"]
    run = cli("simulate", FRAME, "--damper", "model.json", "--json").json
    assert (run["trusted"], run["warning_codes"]) == (True, [])


def test_a_short_small_test_names_both_of_its_limits(virtual, one_model):  # noqa: F811
    """The fits are on their own thread here."""
    virtual("move noise 1 2 6", bench=SPENCER)
    Path("run.mrd").write_text("an older run")
    with mrdamper.connect(buffer_s=0.01) as board:
        test = mrdamper.sweep_auto(board, "run.mrd", system=FRAME, seconds=2, overwrite=True)
    assert (test.enough, test.seconds) == (False, 2)
    assert {"system-not-covered", "more-would-help"} <= {it.code for it in test.warnings}
    assert np.isfinite(test.expected_error_percent)
    assert test.as_dict()["seconds"] == 2


def test_the_coil_stays_off_while_the_damper_is_still(rig, cli):
    rig("move hold 0", bench=SPENCER)
    ran = cli(*AUTO, "--seconds", 2)
    assert (ran.code, "did not move" in ran.err, any(drives())) == (1, True, False)
    assert not Path("model.json").exists()


def test_a_trip_ends_it_with_the_recording_and_no_model(rig, cli):
    _, board = rig("move sine", bench=SPENCER)
    ran = cli(*AUTO, "--force-limit", 1200)
    assert (ran.code, board.duty) == (1, 0)
    assert mrdamper.open_recording("run.mrd").events(mrdamper.Trip)
    assert not Path("model.json").exists()
