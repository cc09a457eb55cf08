"""Random controls, outages, trips and reloads, with the page held to the recording throughout.

What the page should show is worked out from the board's pin and from the recording's own events,
with none of the monitor's code.
"""

import random
import time

import pytest
from playwright.sync_api import expect

from mrdamper.board.stream.events import DriveSet, Loss, Patched, Reconnected, Trip, TripCleared
from mrdamper.board.stream.marks import Note
from mrdamper.board.stream.recording import open_recording
from mrdamper.views.monitor.server import open_monitor
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.rig import Rig
from tests.views.monitor.pages import log_of, opened, pause, press, seek, set_drive, shows
from tests.views.monitor.rigs import run_on, time_s, until, virtual_run

pytestmark = pytest.mark.usefixtures("no_plots", "clock")

STEPS = "drive", "drive", "off", "freeze", "reset", "note", "outage", "restart", "trip", "reload"
OUTPUT, ESTIMATORS, LOST = (
    "[data-panel=coil_state] .tag",
    ".health b >> nth=5",
    ".health b >> nth=1",
)


class Session:
    def __init__(self, rig, machine, run, page, chance):
        self.rig, self.machine, self.run, self.page, self.chance = rig, machine, run, page, chance
        self.is_frozen = False
        #: A time after each step, and what the page showed then.
        self.seen = []

    def drive(self):
        if self.run.board.health.trip:
            press(self.page, "Clear the trip")
        level_v = self.chance.randint(1, 100) / 10
        set_drive(self.page, level_v)
        shows(self.page, "body", f"Output on: {level_v:.2f} V")
        assert 12 * self.machine.duty == pytest.approx(level_v, abs=1e-3)

    def off(self):
        self.page.keyboard.press("Escape")
        until(lambda: self.machine.duty == 0)

    def freeze(self):
        press(self.page, "Resume" if self.is_frozen else "Freeze")
        self.is_frozen = not self.is_frozen

    def reset(self):
        press(self.page, "Reset")

    def note(self):
        text = f"note {self.chance.random()}"
        self.page.get_by_label("Note").fill(text)
        press(self.page, "Add note")
        shows(self.page, ".log", text)

    def outage(self):
        self.machine.unplug()
        shows(self.page, "#phase", "No data")
        time.sleep(self.chance.uniform(0, 1))
        self._wait_for_return(self.machine.plug)

    def restart(self):
        self._wait_for_return(self.machine.reset)

    def trip(self):
        self.drive()
        self.rig.load_n = 20
        until(lambda: self.run.board.health.trip)
        self.rig.load_n = 0

    def reload(self):
        self.page.reload()

    def check(self):
        shows(self.page, "#phase", "Live")
        run_on(self.run, 0.4)
        trip, level_v = self.run.board.health.trip, 12 * self.machine.duty
        output = f"Output on: {level_v:.2f} V" if level_v else "Output off"
        shown = {
            OUTPUT: f"Tripped: {trip}" if trip else output,
            ESTIMATORS: "Frozen" if self.is_frozen else "Learning",
            LOST: f"{self.run.view.status().lost_samples:,}",
        }
        for place, text in shown.items():
            expect(self.page.locator(place)).to_have_text(text)
        self.seen.append((time_s(self.run), shown))
        run_on(self.run, 0.1)

    def _wait_for_return(self, act):
        _, seen = self.run.view.blocks_since()
        act()
        events = lambda: [it for b in self.run.view.blocks_since(seen)[0] for it in b.events]  # noqa: E731
        until(lambda: any(isinstance(event, Reconnected) for event in events()))


def words_expected(recording):
    """For each line of the log, its sample and some words that it must have.

    A loss is logged where it begins.
    """
    actions = {"freeze": "frozen", "resume": "learning again", "reset": "reset"}
    words = {
        DriveSet: lambda it: f"set to {it.level:g} V" if it.level else "Output off",
        Patched: lambda it: actions[it.action],
        Trip: lambda _: "The board turned the coil off",
        TripCleared: lambda _: "Trip cleared",
        Reconnected: lambda it: "restarted" if it.was_reset else "is back",
        Loss: lambda it: f"{it.missing} samples lost",
        Note: lambda it: it.text,
    }
    return [
        (it.sample - getattr(it, "missing", 0), say(it))
        for kind, say in words.items()
        for it in recording.events(kind)
    ]


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(2, 6))]
)
def test_the_header_the_log_and_the_replay_agree_with_the_recording(browser, tmp_path, seed):
    chance, path, rig = random.Random(seed), tmp_path / "run.mrd", Rig(BENCHES["paper"])
    steps = chance.sample(STEPS, len(STEPS)) + chance.choices(STEPS, k=4)
    with virtual_run(rig) as (machine, run), open_monitor(run, http_port=0) as monitor:
        run.board.set_force_limit(15)
        run.start_recording(path)
        run.start()
        with opened(browser, monitor.url) as page:
            session = Session(rig, machine, run, page, chance)
            for step in steps:
                getattr(session, step)()
                session.check()
            run.stop()
            shows(page, "#phase", "Ended")
            live_log = log_of(page)

    unexplained = live_log.copy()
    for sample, words in words_expected(open_recording(path)):
        when = f"{sample / 500:.1f} s"
        lines = [line for line in unexplained if line[0] == when and words in line[1]]
        assert lines, (steps, when, words)
        unexplained.remove(lines[0])
    assert not unexplained

    with open_monitor(path, http_port=0) as monitor, opened(browser, monitor.url) as page:
        pause(page)
        assert log_of(page) == live_log
        for at_s, shown in chance.sample(session.seen, len(session.seen)):
            seek(page, at_s)
            for place, text in shown.items():
                expect(page.locator(place), f"at {at_s} s of {steps}").to_have_text(text)
