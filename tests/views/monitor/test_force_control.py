"""Force control from the page, and the demo of the controlled frame."""

import re
import threading
from contextlib import closing

import numpy as np
import pytest
from playwright.sync_api import expect

from mrdamper.board.device.session import CoilStopped
from mrdamper.board.force_control import commissioning
from mrdamper.board.stream.events import ControlStarted
from mrdamper.board.stream.recording import open_recording
from mrdamper.board.stream.tracking import tracking_of
from mrdamper.control.law import Law
from mrdamper.errors import InputError
from mrdamper.models.published import spencer_1997
from mrdamper.procedures.deploy import deploy
from mrdamper.procedures.deploy_status import show_deployment
from mrdamper.views.monitor import panels
from mrdamper.views.monitor.control_switch import ControlSwitch
from mrdamper.views.monitor.live import LiveSource
from mrdamper.views.monitor.server import open_monitor
from mrdamper_hil import signals
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.rig import Rig
from tests.views.monitor.pages import column, opened, pause, press, seek, set_drive, shows, watched
from tests.views.monitor.rigs import PATIENCE_S, run_on, time_s, until, virtual_run

DASHPOT = {"damping_n_s_mm": "9"}
_FORCE_LINES = """Bokeh.documents[0].get_model_by_name("force").renderers
    .filter(line => line.visible).map(line => line.glyph.y.field)"""


def moving_rig():
    return Rig(BENCHES["spencer"], signals.sine(6, 2))


def click_twice(page, name, run):
    """As a slow double click does: on the same spot, whatever is there by then."""
    button = page.get_by_role("button", name=name)
    button.click(trial=True)
    box = button.bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        run_on(run, 1)


def _control_comes_first(page):
    """It ends on a phone, where what moves as control stops could put Start under a finger."""
    assert page.evaluate(_FORCE_LINES) == ["reachable_n", "wanted_n", "force_n"]
    for width, height in ((1280, 720), (390, 844)):
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("scrollTo(0, 0)")
        for place in (".tracking", ".plot.upper", ".plot.lower"):
            expect(page.locator(place)).to_be_in_viewport(ratio=1)


@pytest.fixture
def source(tmp_path, clock):
    with virtual_run(moving_rig()) as (machine, run):
        control = ControlSwitch(run, spencer_1997())
        with closing(LiveSource(run, tmp_path, 5, control=control)) as source:
            run.start()
            until(lambda: source.scene().phase == "live")
            yield machine, run, source


@pytest.mark.usefixtures("few_frames")
def test_the_page_starts_shows_and_stops_control(browser, tmp_path):
    path = tmp_path / "run.mrd"
    with watched(browser, tmp_path, moving_rig()) as (machine, run, page):
        run.start_recording(path)
        press(page, "Start control")
        shows(page, ".controls", "Give a damping, a stiffness or a friction")
        page.get_by_label("Damping").fill("9")
        press(page, "Start control")
        shows(page, "header", "Starting control")
        shows(page, ".log", "Identifying the damper")
        shows(page, "header", "Under control")
        page.reload()
        shows(page, "[data-panel=tracking]", "following damping 9 N s/mm")
        damping = page.get_by_label("Damping")
        expect(damping).to_have_value("9")
        expect(damping).not_to_be_editable()
        damping.press("Enter")
        set_drive(page, 0)
        shows(page, ".urgent", "Control is running")
        run_on(run, 3)
        assert run.view.status().latest.control_counts is not None
        _control_comes_first(page)
        page.get_by_label("Hold the plots").check()
        shows(page, "header", "Plots held")
        wanted_n, velocity_mm_s = (
            column(page, "force", it) for it in ("wanted_n", "velocity_mm_s")
        )
        assert np.nanmax(np.abs(wanted_n - 9 * velocity_mm_s)) < 0.1 * 9 * 6 * 4 * np.pi
        controlled_s = time_s(run)
        page.keyboard.press("Escape")
        shows(page, "header", "Output off")
        expect(page.locator(".urgent")).not_to_contain_text("Control is running")
        expect(damping).to_be_editable()
        run_on(run, 0.3)
        assert machine.duty == 0
        run.stop_recording()
        tracking = tracking_of(open_recording(path).blocks())
        assert tracking.error_percent < 15
        scores = re.compile(
            f"{tracking.error_percent:#.3g} %.*{tracking.out_of_reach_percent:#.3g} %", re.S
        )
        shows(page, "[data-panel=tracking]", scores)

        press(page, "Start control")
        shows(page, "header", "Under control")
        assert page.locator(".entry", has_text="Identifying").count() == 1
        click_twice(page, "Stop control", run)
        shows(page, "header", "Output off")
        assert page.locator(".entry", has_text="Listening").count() == 2
        press(page, "Identify again")
        expect(page.locator(".entry", has_text="Identifying")).to_have_count(2)
        page.get_by_role("button", name="Stop control").dblclick(delay=150)
        run_on(run, 1)
        assert page.locator(".entry", has_text="Listening").count() == 3 and not machine.duty
        press(page, "Record")
        click_twice(page, "Stop recording", run)
        assert run.recording is None

    with open_monitor(path, http_port=0) as monitor, opened(browser, monitor.url) as page:
        pause(page)
        seek(page, controlled_s)
        shows(page, "header", "Under control")
        page.locator(".entry", has_text="Control stopped").get_by_role("button").click()
        shows(page, "header", "Output off")
        seek(page, open_recording(path).first_sample / 500 + 0.5)
        expect(page.locator("[data-panel=tracking]")).to_be_hidden()


def test_control_lasts_only_while_a_page_answers_and_takes_no_other_drive(source, clock):
    machine, run, source = source
    source.dispatch("start_control", DASHPOT).result(PATIENCE_S)
    until(lambda: source.scene().output.is_controlled)
    for control, fields in (("drive", {"level": "1", "ramp_s": "0"}), ("start_control", DASHPOT)):
        with pytest.raises(InputError, match="Stop it first"):
            source.dispatch(control, fields).result(PATIENCE_S)
    clock.now_s += 6
    until(lambda: any("no page answered" in entry.text for entry in source.scene().entries))
    run_on(run, 0.2)
    assert not (machine.duty or source.scene().output.is_on)


def test_a_page_only_watches_a_deployed_board_until_coil_off(tmp_path, clock):
    with virtual_run(moving_rig()) as (machine, run):
        deploy(run.board, Law(damping_n_s_mm=9), spencer_1997(), max_power_percent=100)
        machine.set_enable(True)
        with closing(LiveSource(run, tmp_path, 5)) as source:
            run.start()
            until(lambda: source.scene().output.is_controlled)
            source.keep_alive()
            clock.now_s += 60
            run_on(run, 0.5)
            assert source.scene().output.is_controlled
            assert "Start control" not in panels.render(source, source.scene())["control_state"]
            source.dispatch("coil_off", {}).result(PATIENCE_S)
            until(lambda: source.scene().output.trip == "stopped by host")
            assert not machine.duty
            source.dispatch("clear_trip", {}).result(PATIENCE_S)
            until(lambda: source.scene().output.is_controlled)
        assert show_deployment(run.board).controlling


def test_coil_off_while_the_tracker_is_derived_means_that_control_never_starts(source, monkeypatch):
    _, run, source = source
    may_go_on, derive = threading.Event(), commissioning.from_model
    monkeypatch.setattr(
        commissioning, "from_model", lambda *given: may_go_on.wait() and derive(*given)
    )
    source.dispatch("start_control", DASHPOT).result(PATIENCE_S)
    until(lambda: any("Deriving" in entry.text for entry in source.scene().entries))
    source.dispatch("coil_off", {}).result(PATIENCE_S)
    may_go_on.set()
    source.scene().facts["control"].wait_while_busy()
    run_on(run, 0.3)
    events = [event for block in run.view.blocks_since()[0] for event in block.events]
    assert not any(isinstance(event, ControlStarted) for event in events)


def test_the_form_tightens_the_monitors_limits_for_one_spell(tmp_path, clock):
    with virtual_run(moving_rig()) as (_, run):
        with open_monitor(
            run, http_port=0, folder=tmp_path, max_drive=1, max_power_percent=25
        ) as it:
            source = it._source
            run.start()
            until(lambda: source.scene().phase == "live")
            with pytest.raises(InputError, match=r"0\.5 V at most"):
                source.dispatch("drive", {"level": "0.6", "ramp_s": "0"}).result(PATIENCE_S)
            typed = {"max_drive": "2", "max_power_percent": "20", "force_limit_n": "1500"}
            source.dispatch("start_control", DASHPOT | typed | {"seconds": "1"}).result(PATIENCE_S)
            until(lambda: source.scene().output.is_controlled)
            assert run.board.calibration.force_limit_n == 1500
            until(lambda: not source.scene().facts["control"].is_on)
            drive = np.concatenate([block.drive for block in run.view.blocks_since()[0]])
        assert run.board.calibration.force_limit_n is None
    assert 0.99 < drive.max() < 1.01 and np.mean(drive**2) <= 0.2


def test_a_click_on_a_picture_from_before_a_stop_starts_nothing(source):
    machine, run, source = source
    seen = {"epoch": str(source.scene().facts["epoch"])}
    source.dispatch("coil_off", {}).result(PATIENCE_S)
    with pytest.raises(CoilStopped):
        source.dispatch("drive", {"level": "1", "ramp_s": "0"} | seen).result(PATIENCE_S)
    source.dispatch("start_control", DASHPOT | seen).result(PATIENCE_S)
    assert isinstance(until(lambda: source.scene().facts["control"].error), CoilStopped)
    assert (run.marks, machine.duty) == ([], 0)


def test_control_that_a_demo_began_needs_a_page_once_it_has_had_one(source, clock):
    machine, run, source = source
    control = source.scene().facts["control"]
    control.start(Law(damping_n_s_mm=9), run.board.coil.epoch, control.limits)
    clock.now_s += 60
    until(lambda: source.scene().output.is_controlled)
    source.keep_alive()
    assert "goes off 5 s after" in panels.render(source, source.scene())["coil_hint"]
    clock.now_s += 6
    until(lambda: not source.scene().output.is_on)
    assert machine.duty == 0


def test_one_flag_shows_a_frame_that_beats_both_passive_cases(cli, tmp_path):
    out = tmp_path / "frame.mrd"
    result = cli(
        "demo", "--frame", "--fast", "--no-browser", "--seconds", 7, "--out", out, "--json"
    ).json
    assert result["seconds"] - result["control_started_s"] == pytest.approx(7)
    assert result["lost_samples"] == 0
    controlled, *_ = result["motions"]
    # The roof's peaks with the coil off, by Runge-Kutta, are 4.03 mm and 5.24 m/s².
    assert result["passive"]["off"]["peak_displacement_m"][-1] == pytest.approx(4.03e-3, rel=0.02)
    for passive in result["passive"].values():
        for measure, peaks in passive.items():
            assert controlled[measure][-1] < peaks[-1], measure
    assert "Leave out --system" in cli("demo", "--frame", "--system", out).err
