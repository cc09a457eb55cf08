"""What the page says comes and goes with what it is about, in real Chromium."""

import time

import pytest
from playwright.sync_api import expect

from mrdamper.board.stream.marks import Note
from mrdamper.views.monitor.server import open_monitor
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.rig import Rig
from tests.views.monitor.pages import opened, pause, press, set_drive, shows, watched
from tests.views.monitor.rigs import run_on, until, virtual_run

_KEEP_PHASES = """() => {
    window.phases = [];
    new MutationObserver(() => phases.push(phase.textContent)).observe(phase, {childList: true});
}"""
_STALL = "ms => setTimeout(() => { for (const end = Date.now() + ms; Date.now() < end; ); })"


@pytest.mark.usefixtures("no_plots", "few_frames")
def test_what_a_trip_caused_goes_with_it_and_a_dismissed_banner_stays_away(browser, tmp_path):
    rig = Rig(BENCHES["paper"])
    with watched(browser, tmp_path, rig) as (_, run, page):
        run.start_recording(tmp_path / "run.mrd")
        set_drive(page, 5)
        shows(page, "header", "Output on")
        rig.load_n = 1e4
        shows(page, ".alerts", "turned the coil off")
        clipping = page.locator(".alerts p", has_text="is clipped in")
        clipping.get_by_label("Dismiss").click()
        said = clipping.text_content()
        until(lambda: clipping.text_content() != said)
        expect(clipping).to_be_hidden()
        rig.load_n = 0
        page.reload()
        expect(clipping).to_have_count(1)
        expect(clipping).to_be_hidden()

        page.get_by_label("Damping").fill("1")
        press(page, "Start control")
        shows(page, ".law", "clear the trip")
        assert ["clear the trip" in mark.text for mark in run.marks if isinstance(mark, Note)] == [
            True
        ]
        press(page, "Clear the trip")
        shows(page, "header", "Output off")
        expect(page.locator(".law")).not_to_contain_text("trip")
        expect(page.locator(".alerts")).to_be_hidden()


@pytest.mark.parametrize("is_replay", [False, True])
def test_a_browser_that_is_busy_as_the_monitor_ends_still_sees_a_normal_end(
    browser, recording, is_replay
):
    with virtual_run() as (_, run):
        monitor = open_monitor(recording if is_replay else run, http_port=0)
        run.start()
        with monitor, opened(browser, monitor.url) as page:
            run_on(run, 0.5)
            page.evaluate(_KEEP_PHASES)
            page.evaluate(_STALL, 2500)
            time.sleep(0.3)
            run.stop()
            monitor.close()
            expect(page.get_by_label("Window")).to_be_disabled()
            shows(page, "#phase", "Ended")
            assert "Closed" not in page.evaluate("phases")


@pytest.mark.usefixtures("no_plots")
def test_a_replay_is_worked_from_the_keyboard(browser, recording, open_replay):
    with opened(browser, open_replay(recording)) as page:
        pause(page)
        speed = page.get_by_label("Speed")
        speed.focus()
        for slower in ("0.5", "0.25", "0.1"):
            page.keyboard.press("ArrowUp")
            time.sleep(0.3)
            expect(speed).to_have_value(slower)
        expect(speed).to_be_focused()

        line = page.locator(".entry").last.get_by_role("button")
        page.get_by_label("Time in the recording").press("Home")
        expect(page.locator("#clock")).to_have_text("0.0 s")
        # The line is drawn anew as the playhead passes it.
        drawn = page.locator("[data-panel=log] > *").first.element_handle()
        line.press("Enter")
        until(lambda: not drawn.evaluate("it => it.isConnected"))
        expect(line).to_be_focused()

        page.get_by_role("button", name="Play").focus()
        for then in ("Pause", "Play", "Pause"):
            page.keyboard.press("Space")
            expect(page.get_by_role("button", name=then)).to_be_focused()
