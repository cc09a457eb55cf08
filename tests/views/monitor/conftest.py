from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from mrdamper.views.monitor import live, page, page_coil
from mrdamper.views.monitor.server import open_monitor
from tests.needs import need
from tests.views.monitor.browsing import CHROMIUM, chromium
from tests.views.monitor.rigs import PATIENCE_S, virtual_run


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """A loaded machine is not a broken cable."""
    monkeypatch.setattr(live, "SILENT_S", PATIENCE_S)
    monkeypatch.setattr(page_coil, "_CLOSING_S", PATIENCE_S)


@pytest.fixture
def clock(monkeypatch):
    """The coil's, which moves only when a test moves it."""
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(page_coil, "time", clock)
    return clock


@pytest.fixture
def few_frames(monkeypatch):
    """Painting is most of what a test in the browser costs."""
    monkeypatch.setattr(page, "_FRAME_PERIOD_MS", 400)


@pytest.fixture
def no_plots(monkeypatch):
    """For a test that reads only the page's words."""
    for name in ("_draw_traces", "_draw_histories"):
        monkeypatch.setattr(page.Page, name, lambda *_: None)


@pytest.fixture(scope="module")
def browser():
    need(CHROMIUM, "chromium on the PATH")
    expect.set_options(timeout=1000 * PATIENCE_S)
    with chromium() as started:
        yield started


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


@pytest.fixture
def open_replay(tmp_path):
    """Gives the address of a recording's page."""
    with ExitStack() as monitors:
        yield (
            lambda path: (
                monitors.enter_context(open_monitor(path, http_port=0, folder=tmp_path)).url
            )
        )
