"""What a page's controls do to a live run, without the browser."""

from contextlib import closing

import pytest

from mrdamper.board.device.connection import Connection
from mrdamper.board.device.session import CoilStopped
from mrdamper.errors import InputError, RunError
from mrdamper.models.model_file import load_model
from mrdamper.views.monitor import panels
from mrdamper.views.monitor.live import LiveSource
from tests.views.monitor.rigs import PATIENCE_S, run_on, until, virtual_run

GAINS = {"forgetting": "0.9", "lms_gain": "1", "projection_gain": "1", "projection_alpha": "1"}


class Operator:
    def __init__(self, machine, run, source, folder):
        self.machine, self.run, self.source, self.folder = machine, run, source, folder

    def do(self, control, **fields):
        return self.source.dispatch(control, fields).result(PATIENCE_S)

    def drive(self, level):
        self.do("drive", level=str(level), ramp_s="0")

    def panel(self, name):
        return panels.render(self.source, self.source.scene())[name]


@pytest.fixture
def operator(tmp_path, clock, request):
    with (
        virtual_run(regressor=getattr(request, "param", "paper")) as (machine, run),
        closing(LiveSource(run, tmp_path, coil_timeout_s=5)) as source,
    ):
        operator = Operator(machine, run, source, tmp_path)
        assert "No samples yet" in operator.panel("health")
        run.start()
        until(lambda: source.scene().phase == "live")
        yield operator


def test_the_drive_lasts_while_a_page_answers(operator, clock):
    operator.drive(6)
    for _ in range(2):
        clock.now_s += 4
        operator.source.keep_alive()
        run_on(operator.run, 0.3)
    assert operator.machine.duty > 0
    clock.now_s += 6
    until(lambda: "no page answered for 5 s" in operator.panel("log"))
    assert operator.machine.duty == 0


@pytest.mark.parametrize(("signs", "lasts_s"), [(["answered"], 30), (["answered", "loaded"], 5)])
def test_a_page_has_30_s_to_load_but_no_more_than_usual_once_it_has(
    operator, clock, signs, lasts_s
):
    operator.drive(6)
    for sign in ("loading", *signs):
        operator.source.keep_alive(sign)
    clock.now_s += lasts_s - 1
    run_on(operator.run, 0.3)
    assert operator.machine.duty > 0
    clock.now_s += 2
    until(lambda: f"no page answered for {lasts_s} s" in operator.panel("log"))
    assert operator.machine.duty == 0


def test_closing_ends_a_pages_drive(operator):
    operator.drive(6)
    operator.source.close()
    assert operator.machine.duty == 0
    with pytest.raises(InputError, match="has ended"):
        operator.drive(6)


def test_a_programs_own_drive_needs_no_page(operator, clock):
    operator.run.board.set_drive(6)
    clock.now_s += 60
    run_on(operator.run, 0.3)
    assert "stays on if this page closes" in operator.panel("coil_hint")
    operator.source.close()
    assert operator.machine.duty > 0


def test_coil_off_is_never_overtaken_by_an_earlier_drive(operator):
    asked = operator.source.dispatch("drive", {"level": "6", "ramp_s": "0"})
    operator.do("coil_off")
    asked.exception(PATIENCE_S)
    run_on(operator.run, 0.1)
    assert operator.machine.duty == 0


def test_a_drive_asked_for_with_the_cable_out_does_not_come_on_later(operator, monkeypatch):
    with monkeypatch.context() as unnoticed:
        unnoticed.setattr(Connection, "is_linked", True)
        operator.machine.unplug()
        asked = operator.source.dispatch("drive", {"level": "6", "ramp_s": "0"})
    until(lambda: "Output unknown" in operator.panel("coil_state"))
    with pytest.raises(InputError, match="No samples are coming"):
        operator.drive(6)
    operator.machine.plug()
    with pytest.raises(CoilStopped):
        asked.result(PATIENCE_S)
    assert operator.machine.duty == 0
    until(lambda: "with the coil off" in operator.panel("log"))


def test_a_trip_shows_and_holds_until_it_is_cleared(operator):
    operator.run.board.set_force_limit(0.5)
    operator.drive(6)
    until(lambda: "Tripped: force limit" in operator.panel("coil_state"))
    assert "Set drive" not in operator.panel("coil")
    operator.run.board.set_force_limit(20)
    with pytest.raises(RunError, match="clear the trip"):
        operator.drive(6)
    operator.do("clear_trip")
    assert operator.machine.duty == 0
    until(lambda: "It trips beyond ±20 N" in operator.panel("coil_hint"))


def test_bad_entries_name_their_remedy_and_change_nothing(operator):
    (operator.folder / "old.mrd").write_text("precious")
    settings = operator.run.board.settings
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
            operator.do(control, **fields)
    assert (operator.machine.duty, operator.run.board.settings) == (0, settings)
    assert [path.read_text() for path in operator.folder.iterdir()] == ["precious"]


@pytest.mark.parametrize("operator", ["physical"], indirect=True)
def test_unnamed_files_are_numbered(operator):
    for number in (1, 2):
        operator.do("start_recording", name="")
        run_on(operator.run, 0.8)
        assert operator.do("stop_recording") == f"Saved run-{number}.mrd."
    until(lambda: "Yield force" in operator.panel("quantities"))
    assert operator.do("save_model", name="").startswith("Saved model-1.json.")
    assert load_model(operator.folder / "model-1.json").name == "physical"
