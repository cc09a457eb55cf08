import pytest

from mrdamper.monitor import coil, live
from tests.monitor.rigs import PATIENCE_S, virtual_run


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """A loaded machine is not a broken cable."""
    monkeypatch.setattr(live, "SILENT_S", PATIENCE_S)
    monkeypatch.setattr(coil, "STALE_S", PATIENCE_S)


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """Four seconds of Spencer's damper at 1.5 V, with the physical regressor and a note."""
    path = tmp_path_factory.mktemp("monitor") / "held.mrd"
    with virtual_run("spencer", "physical", fast=True) as (_, run):
        run.start_recording(path, notes=["<i>seal</i> & oil"])
        run.board.set_drive(1.5)
        run.start(4.0)
        assert run.wait(PATIENCE_S) and not run.error
    return path
