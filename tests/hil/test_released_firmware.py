"""A board that was flashed with the first release, whose firmware comes from git's history."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest

import mrdamper
from mrdamper.estimators.settings import EstimatorSettings
from tests.needs import ROOT

RELEASE = "e752a39"


@pytest.fixture(scope="module")
def old_port(tmp_path_factory):
    folder, roots = tmp_path_factory.mktemp("release"), ("shared", "firmware", "host", "hil")
    archive = subprocess.run(["git", "archive", RELEASE, *roots], cwd=ROOT, capture_output=True)
    if archive.returncode:  # Not `need`: a CI service may well make a shallow clone.
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
    path = os.pathsep.join(str(folder / root) for root in roots)
    with subprocess.Popen(
        [sys.executable, "-m", "mrdamper", "rig"],
        env=os.environ | {"PYTHONPATH": path},
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as rig:
        yield rig.stdout.readline().strip()
        rig.terminate()


@pytest.mark.parametrize("regressor", ["paper", "physical"])
def test_it_streams_drives_records_and_replays(old_port, connect, tmp_path, regressor):
    board = connect(old_port, settings=EstimatorSettings(regressor=regressor))
    assert board.description.features == []
    board.set_drive(3)
    summary = mrdamper.record(board, tmp_path / "run.mrd", 1.5)
    assert (summary.samples, summary.lost_samples) == (750, 0)
    assert summary.drive == pytest.approx(3, abs=0.1)
    assert mrdamper.check_replay(mrdamper.open_recording(tmp_path / "run.mrd").blocks()).is_exact
    if regressor == "physical":
        assert board.learnt_model().name == "physical"


def test_it_is_calibrated_and_diagnosed(old_port, cli):
    with mrdamper.connect(old_port) as board:
        board.store_calibration(changed := replace(board.calibration, force_limit_n=900.0))
    assert (
        cli("calibrate", "--port", old_port, "--show", "--json").json["calibration"]
        == changed.as_dict()
    )
    assert cli("diagnose", "--port", old_port, "--seconds", 0.5, "--json").json["samples"] == 250


@pytest.mark.parametrize(
    "command",
    [
        "selftest",
        "record --seconds 1 --trigger rising --out {}",
        "control --damping 1 --seconds 1 --out {}",
    ],
)
def test_asked_for_more_the_host_says_to_flash_it(old_port, cli, tmp_path, command):
    ran = cli(*[word.format(tmp_path / "run.mrd") for word in command.split()], "--port", old_port)
    assert ran.code == 2 and "`mrdamper flash`" in ran.err
    assert not list(tmp_path.iterdir())
