"""What a page's controls do to a live run, without the browser."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from mrdamper.errors import InputError, RunError
from mrdamper.models.model_file import load_model
from mrdamper.monitor import coil, live, panels
from mrdamper.monitor.live import LiveSource
from tests.monitor.rigs import PATIENCE_S, run_on, until, virtual_run

GAINS = {"forgetting": "0.9", "lms_gain": "1", "projection_gain": "1", "projection_alpha": "1"}


class Desk:
    def __init__(self, machine, run, source, folder):
        self.machine, self.run, self.source, self.folder = machine, run, source, folder

    def do(self, control, **fields):
        return self.source.obey(control, fields).result(PATIENCE_S)

    def drive(self, level):
        self.do("drive", level=str(level), ramp_s="0")

    def panel(self, name):
        return panels.render(self.source, self.source.scene())[name]


@pytest.fixture
def clock(monkeypatch):
    """The coil's, which moves only when a test moves it."""
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(coil, "time", clock)
    return clock


@pytest.fixture
def desk(tmp_path, clock, request):
    with (
        virtual_run(regressor=getattr(request, "param", "paper")) as (machine, run),
        closing(LiveSource(run, tmp_path, coil_timeout_s=5)) as source,
    ):
        desk = Desk(machine, run, source, tmp_path)
        assert "No samples yet" in desk.panel("health")
        run.start()
        until(lambda: source.scene().phase == "live")
        yield desk


def test_the_drive_lasts_while_a_page_answers(desk, clock):
    desk.drive(6)
    for _ in range(2):
        clock.now_s += 4
        desk.source.attend()
        run_on(desk.run, 0.3)
    assert desk.machine.duty > 0
    clock.now_s += 6
    until(lambda: "no page answered for 5 s" in desk.panel("log"))
    assert desk.machine.duty == 0


def test_closing_ends_a_pages_drive(desk):
    desk.drive(6)
    desk.source.close()
    assert desk.machine.duty == 0
    with pytest.raises(InputError, match="has ended"):
        desk.drive(6)


def test_a_programs_own_drive_needs_no_page(desk, clock):
    desk.run.board.set_drive(6)
    clock.now_s += 60
    run_on(desk.run, 0.3)
    desk.source.close()
    assert desk.machine.duty > 0


def test_coil_off_is_never_overtaken_by_an_earlier_drive(desk):
    asked = desk.source.obey("drive", {"level": "6", "ramp_s": "0"})
    desk.do("coil_off")
    assert asked.done() and desk.machine.duty == 0


def test_a_drive_asked_for_with_the_cable_out_does_not_come_on_later(desk, clock, monkeypatch):
    desk.machine.unplug()
    asked = desk.source.obey("drive", {"level": "6", "ramp_s": "0"})
    monkeypatch.setattr(live, "SILENT_S", 0.2)
    until(lambda: "Output unknown" in desk.panel("coil_state"))
    with pytest.raises(InputError, match="No samples are coming"):
        desk.drive(6)
    clock.now_s += coil.STALE_S + 1
    desk.machine.plug()
    with pytest.raises(RunError, match="the drive was not set"):
        asked.result(PATIENCE_S)
    assert desk.machine.duty == 0
    until(lambda: "with the coil off" in desk.panel("log"))


def test_a_trip_shows_and_holds_until_it_is_cleared(desk):
    desk.run.board.set_force_limit(0.5)
    desk.drive(6)
    until(lambda: "Tripped: force limit" in desk.panel("coil_state"))
    assert "Set drive" not in desk.panel("coil")
    desk.run.board.set_force_limit(20)
    with pytest.raises(RunError, match="clear the trip"):
        desk.drive(6)
    desk.do("clear_trip")
    assert desk.machine.duty == 0
    until(lambda: "It trips beyond ±20 N" in desk.panel("coil"))


def test_bad_entries_name_their_remedy_and_change_nothing(desk):
    (desk.folder / "old.mrd").write_text("precious")
    settings = desk.run.board.settings
    for control, fields, message in [
        ("drive", {"level": "", "ramp_s": "0"}, "must be a number"),
        ("drive", {"level": "1,5", "ramp_s": "0"}, "such as 0.5, not '1,5'"),
        ("drive", {"level": "nan", "ramp_s": "0"}, "must be a number"),
        ("drive", {"level": "-1", "ramp_s": "0"}, "from 0 to"),
        ("drive", {"level": "1", "ramp_s": "-1"}, "0 s or more"),
        ("gains", GAINS | {"lms_gain": "2.5"}, "^LMS gain must be from 0 to 1.99"),
        ("note", {"text": " "}, "Type the note"),
        ("note", {"text": "early"}, "Start one first"),
        ("stop_recording", {}, "Nothing is being recorded"),
        ("start_recording", {"name": "old"}, "old.mrd exists"),
        *[
            ("start_recording", {"name": name}, "plain file name")
            for name in ("../up", "a/b", r"a\b", "C:x", "..", "a\0b", "x" * 300, "力" * 99)
        ],
        ("save_model", {}, "--regressor physical"),
        ("launch", {}, "no control called"),
    ]:
        with pytest.raises(InputError, match=message):
            desk.do(control, **fields)
    assert (desk.machine.duty, desk.run.board.settings) == (0, settings)
    assert [path.read_text() for path in desk.folder.iterdir()] == ["precious"]


@pytest.mark.parametrize("desk", ["physical"], indirect=True)
def test_unnamed_files_are_numbered(desk):
    for number in (1, 2):
        desk.do("start_recording", name="")
        run_on(desk.run, 0.8)
        assert desk.do("stop_recording") == f"Saved run-{number}.mrd."
    until(lambda: "Yield force" in desk.panel("quantities"))
    assert desk.do("save_model", name="").startswith("Saved model-1.json.")
    assert load_model(desk.folder / "model-1.json").name == "physical"
