"""When something happens at the rig, the page in real Chromium still tells the truth."""

import re
import time
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from mrdamper.board.stream.events import Loss, Patched, Trip
from mrdamper.board.stream.joining import join_blocks
from mrdamper.board.stream.recording import open_recording
from mrdamper.models.model_file import load_model
from mrdamper.views.monitor.server import open_monitor
from mrdamper_core.state import PREDICTED
from mrdamper_hil import signals
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.rig import Rig
from tests.views.monitor.pages import (
    column,
    log_of,
    opened,
    pause,
    press,
    seek,
    set_drive,
    shows,
    watched,
)
from tests.views.monitor.rigs import run_on, until, virtual_run

# For each axis whose labels are meant to show: its plot, and the sides of those that it paints.
_LABELS = """() => Bokeh.documents[0].roots().flatMap(plot => {
    const view = Bokeh.index.get_one(plot);
    const axes = view.axis_views.filter(axis => axis.model.major_label_text_font_size != "0px");
    return axes.map(axis => {
        const labels = axis.compute_labels(axis.tick_coords.major[axis.dimension]);
        const label = labels.items[0].constructor.prototype, paint = label.paint, sides = [];
        label.paint = function () { sides.push([this.bbox().left, this.bbox().right]); };
        axis._draw_major_labels(view.canvas_view.primary.ctx, axis.extents, axis.tick_coords);
        label.paint = paint;
        return [plot.name, axis.dimension, sides];
    });
})"""
_LINE = """([plot, line]) => ["time_s", line].map(name => Array.from(
    Bokeh.documents[0].get_model_by_name(plot).renderers[0].data_source.get(name)))"""

pytestmark = pytest.mark.usefixtures("few_frames")


def outage(machine, page, seconds):
    machine.unplug()
    shows(page, "#phase", "No data")
    time.sleep(seconds)
    machine.plug()
    shows(page, "#phase", "Live")


@pytest.mark.usefixtures("no_plots")
def test_a_save_says_what_the_model_holds_for_and_a_poor_one_is_not_green(browser, tmp_path):
    with watched(browser, tmp_path, "spencer", "physical") as (_, run, page):
        reply = page.locator("[data-reply=save_model]")
        run_on(run, 1.5)
        press(page, "Save model")
        expect(reply).to_contain_text(re.compile("model-1.*steady drive of 0.00 V only.*was off"))
        expect(reply).to_have_class("reply warning")
        assert not load_model(tmp_path / "model-1.json").needs_drive
        set_drive(page, 2, ramp_s=2)
        run_on(run, 4)
        press(page, "Save model")
        expect(reply).to_contain_text(re.compile("model-2.*drives of 0.00 to 2.00 V"))
        expect(reply).to_have_class("reply good")


@pytest.mark.usefixtures("no_plots")
def test_a_drive_from_elsewhere_is_pointed_out_and_the_demos_is_turned_off(browser, tmp_path):
    rig = Rig(BENCHES["paper"], supply=signals.constant(5))
    with watched(browser, tmp_path, rig, cut_supply=rig.disconnect_supply) as (_, run, page):
        shows(page, "header", re.compile(r"Drive (5\.0|4\.9).*Another supply is on", re.S))
        shows(page, ".alerts", "bench supply drives the coil")
        press(page, "Coil off")
        shows(page, "header", "Drive 0.00 V")
        shows(page, ".log", "The bench supply was disconnected.")
        expect(page.locator(".alerts")).to_be_hidden()

        coil = run.board.calibration.coil
        run.board.use_calibration(replace(run.board.calibration, coil=replace(coil, full_duty=24)))
        shows(page, ".controls", "0 to 10 V")
        set_drive(page, 8)
        shows(page, "header", "Drive disagrees")
        shows(page, ".alerts", "Check the driver's power")


def test_an_outage_breaks_every_line_and_leaves_nothing_stale(browser, tmp_path):
    with watched(browser, tmp_path) as (machine, run, page):
        set_drive(page, 6)
        shows(page, "header", "Output on: 6.00 V")
        run_on(run, 0.5)
        machine.unplug()
        shows(page, "header", "Output unknown")
        press(page, "Coil off")
        shows(page, "header .reply", "The board is out of reach")
        set_drive(page, 3)
        shows(page, ".controls", "No samples are coming")
        # The virtual board's own buffer bridges a shorter outage.
        time.sleep(1.5)
        machine.plug()
        shows(page, "#phase", "Live")
        shows(page, "header", "Output off")
        assert "No samples" not in page.locator("body").inner_text()
        expect(page.locator("header .reply")).to_be_hidden()

        shows(page, ".log", "samples lost")
        run_on(run, 0.5)
        loss = run.view.status().lost_samples / 500
        for plot, line in (("drives", "drive"), ("errors", "rls"), ("theta0", "rls")):
            until(lambda plot=plot: np.isnan(column(page, plot, "time_s")).any())
            time_s, values = np.array(page.evaluate(_LINE, [plot, line]), dtype=float)
            assert np.isnan(values[np.isnan(time_s)]).all()
            # One step of the line spans the outage, and that is the broken one.
            around = np.flatnonzero(np.isnan(time_s))[:, None] + [-1, 1]
            assert np.diff(time_s[around]).sum() >= loss

        banner = page.locator(".alerts p", has_text="link broke")
        first = banner.inner_text()
        banner.get_by_label("Dismiss").click()
        run_on(run, 0.5)
        expect(banner).to_be_hidden()
        outage(machine, page, 0)
        expect(banner).to_contain_text("2 times")
        expect(banner).to_be_visible()
        times_s = [float(re.match(r"At (\S+) s", text)[1]) for text in (first, banner.inner_text())]
        assert times_s[1] > times_s[0]


@pytest.mark.usefixtures("no_plots")
def test_reloading_keeps_the_drive_and_an_idle_coil_is_not_turned_off(browser, tmp_path, clock):
    with watched(browser, tmp_path, coil_timeout_s=5) as (machine, run, page):
        run.start_recording(tmp_path / "run.mrd")
        set_drive(page, 5)
        shows(page, "header", "Output on")
        # The new page's scripts never come, so it has been asked for and never answers.
        page.route("**/static/**", lambda _: None)
        page.reload(wait_until="commit")
        run_on(run, 0.5)
        clock.now_s += 28
        run_on(run, 0.5)
        assert machine.duty > 0
        page.unroute_all(behavior="ignoreErrors")
        page.reload()
        shows(page, "header", "Output on")
        run_on(run, 1)

        run.board.set_force_limit(0.5)
        until(lambda: run.board.health.trip)
        run.board.clear_trip()
        page.close()
        clock.now_s += 6
        run_on(run, 0.5)
    assert run.marks == []


@pytest.mark.parametrize("width", [390, 1280])
def test_every_axis_has_a_scale_and_nothing_is_squeezed(browser, tmp_path, width):
    with watched(browser, tmp_path, "paper", "physical", width) as (_, run, page):
        expect(page.get_by_role("button", name="Set drive")).to_be_in_viewport()
        set_drive(page, 4.5)
        page.get_by_label("Recording file").fill("a long name for a recording")
        press(page, "Record")
        shows(page, ".quantities", "±")
        run_on(run, 2)
        for plot, dimension, boxes in page.evaluate(_LABELS):
            assert len(boxes) >= 2, (plot, dimension)
            edges = np.ravel(boxes)
            assert dimension or (np.diff(edges) > 0).all(), plot
        assert page.locator(".identity p").bounding_box()["width"] > 100
        for value in page.locator(".quantities b").all():
            assert value.evaluate("it => it.offsetHeight < 30 && it.scrollWidth <= it.clientWidth")
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_held_plot_is_called_held_and_dead_controls_are_disabled(browser, tmp_path):
    with virtual_run() as (_, run), open_monitor(run, http_port=0) as monitor:
        run.start()
        with opened(browser, monitor.url) as page:
            run_on(run, 1)
            page.get_by_label("Hold the plots").check()
            shows(page, "header", "Plots held at")
            held_n = column(page, "force", "force_n")
            run_on(run, 0.5)
            page.get_by_label("Window").select_option("1 s")
            until(lambda: len(column(page, "force", "force_n")) == 500)
            assert column(page, "force", "force_n")[-50:].tolist() == held_n[-50:].tolist()
            run.stop()
            shows(page, "#phase", "Ended")
            monitor.close()
            for label in ("Window", "History", "Hold the plots", "LMS"):
                expect(page.locator("form.view").get_by_label(label)).to_be_disabled()
            shows(page, "header", "Plots held at")
            assert "last picture" not in page.locator("header").inner_text()


@pytest.fixture(scope="module")
def eventful(tmp_path_factory):
    """Begun late, with a freeze, a reset, and an outage in which the board trips."""
    path = tmp_path_factory.mktemp("monitor") / "eventful.mrd"
    with virtual_run(silence_s=2) as (machine, run):
        run.start()
        run_on(run, 1)
        run.start_recording(path)
        board = run.board
        for step in (board.freeze, lambda: board.freeze(False), board.reset_estimators):
            run_on(run, 0.3)
            step()
        board.set_drive(6)
        run_on(run, 1.5)
        machine.unplug()
        time.sleep(4)
        machine.plug()
        until(lambda: board.health.trip)
        run_on(run, 1)
    return open_recording(path)


@pytest.mark.usefixtures("no_plots")
def test_a_replay_shows_the_state_at_its_playhead(browser, eventful, cli):
    (trip,), loss = eventful.events(Trip), max(eventful.events(Loss), key=lambda it: it.missing)
    first_s, lost_from = eventful.first_sample / 500, loss.sample - loss.missing
    seconds = (eventful.samples + sum(each.missing for each in eventful.events(Loss))) / 500
    assert cli("monitor", eventful.path, "--json").json["seconds"] == pytest.approx(seconds)
    with open_monitor(eventful.path, http_port=0) as shown, opened(browser, shown.url) as page:
        pause(page)
        lines = [text for _, text in log_of(page)]
        assert lines[:3] == [
            "Estimators frozen.",
            "Estimators learning again.",
            "Estimators reset.",
        ]
        assert len(eventful.events(Patched)) == 3
        for line, place, state in [
            ("Estimators frozen", ".health", "Frozen"),
            ("Drive set to 6 V", "header", "Output on: 6.00 V"),
            ("turned the coil off", "header", "Tripped: host silent"),
            ("learning again", ".health", "Learning"),
        ]:
            page.locator(".entry", has_text=line).get_by_role("button").click()
            shows(page, place, state)

        inside = (max(trip.sample, lost_from) + loss.sample) // 2
        seek(page, inside / 500)
        shows(page, "header", re.compile("No data.*Tripped: host silent", re.S))
        shows(page, ".health", f"Lost{inside - lost_from:,}of")

        page.get_by_label("Window").select_option("1 s")
        end = lost_from - 333
        seek(page, end / 500)
        second = join_blocks(
            [
                each.cut(end - 500, end)
                for each in eventful.blocks()
                if len(each) and each.first < end
            ]
        )
        missed_n = (second.predicted_n["lms"] - second.force_n)[second.flags >> 8 & PREDICTED > 0]
        shows(page, "tr:has-text('LMS') td >> nth=0", f"{np.sqrt(np.mean(missed_n**2)):#.3g}")

        slider = page.get_by_label("Time in the recording")
        slider.press("Home")
        for _ in range(30):
            page.keyboard.press("ArrowRight")
        expect(page.locator("#clock")).to_have_text(
            f"{first_s + 0.002 + 0.3 * (seconds - 0.002):.1f} s"
        )

        box = slider.bounding_box()
        page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + box["height"] / 2)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"], box["y"] + box["height"] / 2, steps=5)
        expect(page.locator("#clock")).to_have_text(f"{first_s + seconds:.1f} s")
        page.mouse.up()
