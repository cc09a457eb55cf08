"""A sweep whose cable is pulled at any instant and phase of its steps, and the replay of it.

The truth is the board's pin, and the drive that the rig's own sensor measured.
"""

import random
import time
from dataclasses import replace

import pytest

from mrdamper.board.runs.player import Player
from mrdamper.board.runs.sweep_plan import Plan, Steps
from mrdamper.board.runs.sweeper import Sweep
from mrdamper.board.stream.events import Loss, Reconnected, Trip
from mrdamper.board.stream.recorder import Recorder
from mrdamper.board.stream.recording import open_recording
from mrdamper.views.monitor import panels
from mrdamper.views.monitor.replay import Replay
from tests.views.monitor.pages import log_of, opened, pause, seek, shows
from tests.views.monitor.rigs import PATIENCE_S, run_on, until, virtual_run

HIGH_V, SILENCE_S = 2.25, 1.0
#: Each is a seed, and whether the cable stays out until the board has tripped.
CASES = [(1, True), (2, True), (3, False)]
CASES += [pytest.param((seed, seed % 3 > 0), marks=pytest.mark.soak) for seed in range(4, 28)]


@pytest.fixture(scope="module", params=CASES, ids=str)
def unplugged(request, tmp_path_factory):
    """The recording, and whether the board tripped."""
    seed, waits_for_trip = request.param
    chance, path = random.Random(seed), tmp_path_factory.mktemp("outage") / "run.mrd"
    hold_s = chance.uniform(0.3, 0.8)
    with virtual_run("spencer", silence_s=SILENCE_S) as (machine, run):
        run.start_recording(path)
        run.start(steering=Sweep(run, Plan((Steps(0, HIGH_V, hold_s, count=99),))))
        until(lambda: machine.duty)
        # Odd seeds pull it at full drive.
        run_on(run, chance.uniform(0.1, 0.7 if seed % 2 else 2) * hold_s)
        machine.unplug()
        time.sleep(chance.uniform(0.3, 0.5) + waits_for_trip * SILENCE_S)
        machine.plug()
        assert run.wait(PATIENCE_S) and run.error and machine.duty == 0
        assert run.board.health.trip or not waits_for_trip
        return open_recording(path), run.board.health.trip is not None


def outage_of(recording):
    return max(recording.events(Loss), key=lambda loss: loss.missing)


def shown_at(replay, time_s):
    replay.dispatch("seek", {"time_s": str(time_s)})
    return replay.scene(), panels.render(replay, replay.scene())


@pytest.mark.usefixtures("no_plots")
def test_the_page_follows_the_coil_through_the_outage(unplugged, browser, open_replay):
    recording, has_tripped = unplugged
    outage = outage_of(recording)
    assert [trip.cause for trip in recording.events(Trip)] == ["host silent"] * has_tripped
    assert recording.events(Reconnected)
    with opened(browser, open_replay(recording.path)) as page:
        pause(page)
        began = f"{(outage.sample - outage.missing) / 500:.1f} s"
        assert [at for at, text in log_of(page) if f"{outage.missing} samples" in text] == [began]
        page.locator(".entry", has_text=f"{outage.missing} samples").get_by_role("button").click()
        shows(page, "#phase", "No data")
        assert "Output on" not in page.locator("header").inner_text()
        seek(page, recording.duration_s)
        shows(page, "header", "Tripped: host silent" if has_tripped else "Output off")
        shows(page, ".health", f"Lost{sum(it.missing for it in recording.events(Loss)):,}of")
        assert "wiring" not in page.locator("body").inner_text()


def test_a_recording_that_ends_before_the_boards_account_is_replayed_truly(unplugged, tmp_path):
    """As those of the last release do, and that of a recorder which was killed."""
    recording, _ = unplugged
    blocks, outage = list(recording.blocks()), outage_of(recording)
    back = next(place for place, block in enumerate(blocks) if outage in block.events)
    was_on = next(filter(len, reversed(blocks[:back]))).drive[-1] > 0.9 * HIGH_V
    first_samples = next(filter(len, blocks[back:]))
    bare = first_samples.cut(0, first_samples.first + 5)
    bare = replace(bare, events=(outage,), health=blocks[back - 1].health)
    endings = [
        [bare],
        [bare.cut(0, bare.first)],
        *(blocks[back:end] for end in range(back + 1, len(blocks))),
    ]
    for number, ending in enumerate(endings):
        recorder = Recorder(path := tmp_path / f"{number}.mrd", recording.description)
        for block in blocks[:back] + ending:
            recorder.add(block)
        recorder.close()
        player, last = Player(path), ending[-1]
        scene, shown = shown_at(Replay(player, tmp_path), 1e3)
        end_s = (last.first + len(last)) / 500
        assert scene.time_s == end_s == player.summary().seconds == player.recording.duration_s
        assert scene.lost_samples == player.summary().lost_samples >= outage.missing
        assert "wiring" not in shown["alerts"]
        if not any(map(len, ending)):
            assert "Output o" not in shown["coil_state"] and player.summary().drive is None
        elif next(filter(len, reversed(ending))).drive.max() < 0.01 * HIGH_V:
            assert not scene.output.is_on
            assert not was_on or "coil off" in shown["log"]
