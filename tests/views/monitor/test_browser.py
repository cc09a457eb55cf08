"""The page in real Chromium, on the real firmware and a simulated damper."""

import numpy as np
import pytest
from playwright.sync_api import expect

from mrdamper.board.stream.events import DriveSet
from mrdamper.board.stream.learnt_state import learnt_in
from mrdamper.board.stream.marks import Note
from mrdamper.board.stream.recording import open_recording
from mrdamper.board.stream.to_record import load_record
from mrdamper.models.model_file import load_model
from mrdamper.views.monitor.server import open_monitor
from tests.views.monitor.pages import column, opened, press
from tests.views.monitor.rigs import PATIENCE_S, run_on, time_s, until, virtual_run

MARKUP = '<img src=x onerror="window.hit = 1"> <b>bold</b> $$x$$ {{ 7 * 7 }} &amp;'
PLOTS = (
    "force",
    "drive",
    "displacement_mm",
    "velocity_mm_s",
    "errors",
    "drives",
    "theta0",
    "theta7",
)

_PIXELS = """plot => Bokeh.index.get_one(Bokeh.documents[0].get_model_by_name(plot))
    .canvas_view.primary.canvas.toDataURL()"""
_KEEP_FRAME_TIMES = """() => {
    const show = monitor.show;
    window.times = [];
    monitor.show = frame => { times.push(frame.time_s); show(frame); };
}"""


def test_a_run_from_the_page(browser, tmp_path):
    with virtual_run() as (machine, run):
        monitor = open_monitor(run, http_port=0, folder=tmp_path, coil_timeout_s=PATIENCE_S)
        run.start()
        with monitor, opened(browser, monitor.url) as page:
            _start_recording(page, run)
            _see_the_plots_move(page)
            _drive_the_coil(page, machine)
            _steer_the_estimators(page, run)
            _add_a_note(page)
            _fall_behind_and_catch_up(page, run)
            _fit_a_phone(page)
            press(page, "Stop recording")
            expect(page.get_by_text("Saved first.mrd.")).to_be_visible()
            monitor.close()
            expect(page.locator("#phase")).to_have_text("Ended")
            expect(page.locator("#coil-off")).to_be_disabled()
        assert run.view.status().lost_samples == 0
    recording = open_recording(tmp_path / "first.mrd")
    assert recording.ending == "complete"
    assert [note.text for note in recording.events(Note)] == [MARKUP]
    assert [event.level for event in recording.events(DriveSet)] == [6, 0, 3, 0]
    assert load_record(recording.path).gaps == ()


def _start_recording(page, run):
    page.get_by_label("Recording file").fill("first")
    press(page, "Record")
    expect(page.locator(".recording")).to_have_text("first.mrd")
    assert run.recording.name == "first.mrd"


def _see_the_plots_move(page):
    until(lambda: column(page, "theta7", "rls").size)
    before = {plot: page.evaluate(_PIXELS, plot) for plot in PLOTS}
    for plot in PLOTS:
        until(lambda plot=plot: page.evaluate(_PIXELS, plot) != before[plot])
    # The rig moves ±0.25 mm at 12 Hz.
    assert np.nanmax(column(page, "force", "displacement_mm")) == pytest.approx(0.25, rel=0.02)
    peak_mm_s = np.nanmax(column(page, "force", "velocity_mm_s"))
    assert peak_mm_s == pytest.approx(2 * np.pi * 12 * 0.25, rel=0.03)
    assert column(page, "errors", "rls")[-1] < column(page, "errors", "persistence")[-1]


def _drive_the_coil(page, machine):
    level = page.get_by_label("Drive (V)")
    level.fill("11")
    press(page, "Set drive")
    expect(page.get_by_text("maximum of 10 V, not 11 V")).to_be_visible()
    assert machine.duty == 0
    level.fill("6")
    press(page, "Set drive")
    expect(page.locator("header")).to_contain_text("Output on: 6.00 V")
    assert machine.duty == pytest.approx(6 / 12, abs=1e-4)
    press(page, "Coil off")
    expect(page.locator("header")).to_contain_text("Output off")
    assert machine.duty == 0
    level.fill("3")
    level.press("Enter")
    until(lambda: machine.duty)
    page.keyboard.press("Escape")
    until(lambda: machine.duty == 0)


def _steer_the_estimators(page, run):
    def theta():
        run_on(run, 0.3)
        return run.view.status().latest.theta["rls"].tolist()

    press(page, "Freeze")
    expect(page.locator(".health")).to_contain_text("Frozen")
    assert theta() == theta()
    press(page, "Reset")
    until(lambda: theta() == pytest.approx([0, 0, 0, 0, 0, 1, 0, 0], abs=1e-3))  # persistence
    press(page, "Resume")
    expect(page.locator(".health")).to_contain_text("Learning")
    page.get_by_label("RLS forgetting").fill("0.995")
    page.get_by_label("LMS gain").fill("0.1")
    press(page, "Apply gains")
    until(lambda: run.board.settings.forgetting == 0.995)
    assert run.board.settings.lms_gain == 0.1


def _add_a_note(page):
    page.get_by_label("Note").fill(MARKUP)
    press(page, "Add note")
    expect(page.locator(".entry.note span")).to_have_text(MARKUP)
    expect(page.get_by_label("Note")).to_have_value("")
    assert page.locator(".entry.note span *").count() == 0
    assert page.evaluate("window.hit") is None


def _fall_behind_and_catch_up(page, run):
    """Of the 30 frames that fall due while the browser is stopped, it gets one at most."""
    page.evaluate(_KEEP_FRAME_TIMES)
    devtools, pauses = page.context.new_cdp_session(page), []
    devtools.on("Debugger.paused", lambda event: pauses.append(event))
    devtools.send("Debugger.enable")
    devtools.send("Debugger.pause")
    until(lambda: devtools.send("Runtime.getIsolateId") and pauses)
    devtools.send("Runtime.evaluate", {"expression": "times.length = 0"})
    run_on(run, 3)
    live_s = time_s(run)
    devtools.send("Debugger.disable")
    page.wait_for_function("times.length >= 2")
    assert page.evaluate("times[1]") > live_s - 1


def _fit_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator(".log").scroll_into_view_if_needed()
    expect(page.locator("#coil-off")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.usefixtures("no_plots")
def test_closing_the_page_turns_the_coil_off_and_costs_no_sample(browser, tmp_path):
    with virtual_run() as (machine, run), open_monitor(run, http_port=0, coil_timeout_s=1) as shown:
        run.start_recording(tmp_path / "run.mrd")
        run.start()
        with opened(browser, shown.url) as page:
            page.get_by_label("Drive (V)").fill("5")
            press(page, "Set drive")
            expect(page.locator(".log")).to_contain_text("Drive set to 5 V.")
        until(lambda: run.marks)
        assert machine.duty == 0
        run_on(run, 0.5)
        run.stop()
        samples = run.view.status().next_sample
    record = load_record(tmp_path / "run.mrd")
    assert (len(record), record.gaps) == (samples, ())
    assert "turned the coil off: no page answered for 1 s" in record.notes[-1]


def test_a_replay_shows_what_was_recorded_and_learnt(browser, recording, tmp_path):
    with (
        open_monitor(recording, http_port=0, folder=tmp_path) as monitor,
        opened(browser, monitor.url) as page,
    ):
        expect(page.locator("#clock")).to_have_text("4.0 s")
        expect(page.locator("#phase")).to_have_text("Paused")
        assert page.locator("#coil-off").count() == 0
        expect(page.locator(".entry.note span")).to_have_text("<i>seal</i> & oil")

        learnt = {each.name: each for each in learnt_in(recording).quantities}
        tiles = page.locator(".quantities > div")
        shown = [float(word) for word in tiles.first.locator("b").inner_text().split("±")]
        yield_force = learnt["yield_force"]
        assert shown == pytest.approx([yield_force.value, yield_force.standard_error], rel=0.05)
        expect(tiles.first).not_to_contain_text("not determined")
        # One level of drive cannot tell how anything depends on it.
        expect(tiles.filter(has_text="Yield force by drive")).to_contain_text("not determined")
        press(page, "Save model")
        expect(page.get_by_text("Saved model-1.json.")).to_be_visible()
        saved = load_model(tmp_path / "model-1.json")
        assert saved.parameters == learnt_in(recording).model().parameters

        page.get_by_label("Window").select_option("2 s")
        page.get_by_label("Time in the recording").fill("3")
        expect(page.locator("#clock")).to_have_text("3.0 s")
        expected_n = load_record(recording).force_n[500:1500].astype(np.float32)
        until(lambda: np.array_equal(column(page, "force", "force_n"), expected_n))
        press(page, "Play")
        expect(page.locator("#clock")).to_have_text("4.0 s")
