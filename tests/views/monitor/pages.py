"""Working the page as a user does, and reading what it shows."""

import re
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
from playwright.sync_api import expect

from mrdamper.views.monitor.server import open_monitor
from tests.views.monitor.rigs import PATIENCE_S, virtual_run

_COLUMN = """([plot, column]) => Array.from(
    Bokeh.documents[0].get_model_by_name(plot).renderers[0].data_source.get(column))"""


@contextmanager
def opened(browser, url, width=1400):
    """Fails if the page has an error, or asks another host for anything."""
    page, troubles = browser.new_page(viewport={"width": width, "height": 1000}), []
    page.set_default_timeout(1000 * PATIENCE_S)
    page.on("pageerror", troubles.append)
    page.on("console", lambda said: said.type == "error" and troubles.append(said.text))
    hosts = set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))
    try:
        page.goto(url)
        expect(page.locator("#phase")).to_have_text(re.compile("Live|Replay|Paused|No data"))
        yield page
    finally:
        page.close()
    # These are logged of any message that crosses the server's goodbye, or follows it.
    too_late = re.compile("already in CLOSING or CLOSED state|not connected so cannot send")
    troubles = [it for it in troubles if not too_late.search(str(it))]
    assert not troubles, troubles
    assert hosts - {""} == {urlsplit(url).netloc}


@contextmanager
def watched(browser, folder, rig="paper", regressor="paper", width=1400, **options):
    with virtual_run(rig, regressor) as (machine, run):
        options = {"coil_timeout_s": PATIENCE_S} | options
        with open_monitor(run, http_port=0, folder=folder, **options) as monitor:
            run.start()
            with opened(browser, monitor.url, width) as page:
                yield machine, run, page


def column(page, plot, name):
    return np.array(page.evaluate(_COLUMN, [plot, name]), dtype=float)


def press(page, name):
    page.get_by_role("button", name=name, exact=name == "Record").click()


def set_drive(page, level, ramp_s=0):
    page.get_by_label("Drive (V)").fill(str(level))
    page.get_by_label("Ramp").fill(str(ramp_s))
    press(page, "Set drive")


def shows(page, place, text):
    expect(page.locator(place)).to_contain_text(text)


def log_of(page):
    """Each line's time and text, oldest first."""
    lines = page.evaluate(
        """[...document.querySelectorAll(".entry")].map(line =>
            [...line.querySelectorAll("time, button, span")].map(part => part.textContent))"""
    )
    return [tuple(line) for line in (lines if page.locator("#position").count() else lines[::-1])]


def seek(page, time_s):
    page.evaluate(
        """time_s => {
            position.value = time_s;
            position.dispatchEvent(new Event("input", {bubbles: true}));
        }""",
        time_s,
    )
    expect(page.locator("#clock")).to_have_text(f"{time_s:.1f} s")


def pause(page):
    """A replay plays as soon as it is drawn, and may have reached its end."""
    page.evaluate("""document.querySelector("[value=pause]")?.click()""")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
