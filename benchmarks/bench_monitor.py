"""How old the page's picture gets in a slow Chromium, beside updates that wait for nothing."""

import tempfile
import time
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
from playwright.sync_api import Browser

from mrdamper.board.stream.block import Block
from mrdamper.views.monitor.page import Page
from mrdamper.views.monitor.server import open_monitor
from tests.views.monitor.browsing import chromium
from tests.views.monitor.rigs import virtual_run

#: How many times the browser is slowed, and the board's rate. The run is recorded too.
CASES = ((1, 500), (4, 500), (8, 500), (1, 4000))
SETTLING_S, MEASURED_S = 3.0, 12.0

# Notes the wall time at which each frame has been painted, and its newest sample's time.
_KEEP_PAINTS = """() => {
    const show = monitor.show;
    window.paints = [];
    monitor.show = frame => {
        show(frame);
        const note = () => paints.push([Date.now() / 1000, frame.time_s]);
        requestAnimationFrame(() => requestAnimationFrame(note));
    };
}"""


def _measure(browser: Browser, slowdown: int, rate_hz: float) -> tuple[float, float, int]:
    """Pictures a second, the greatest age that any reached on screen, and samples lost."""
    arrivals = []

    def note_arrival(block: Block) -> bool:
        arrivals.append(((block.first + len(block)) / block.rate_hz, time.time()))
        return True

    with (
        tempfile.TemporaryDirectory() as folder,
        virtual_run(rate_hz=rate_hz) as (_, run),
        open_monitor(run, http_port=0) as monitor,
    ):
        run.start_recording(Path(folder) / "run.mrd")
        run.start(steering=note_arrival)
        page = browser.new_page(viewport={"width": 1440, "height": 1000})
        page.goto(monitor.url)
        monitor.wait_for_page(60)
        page.evaluate(_KEEP_PAINTS)
        page.context.new_cdp_session(page).send(
            "Emulation.setCPUThrottlingRate", {"rate": slowdown}
        )
        time.sleep(SETTLING_S + MEASURED_S)
        painted_s, shown_s = np.array(page.evaluate("paints")).T
        page.close()
    sampled_s, arrived_s = np.array(arrivals).T
    ages_s = painted_s[1:] - np.interp(shown_s[:-1], sampled_s, arrived_s)
    settled = painted_s[1:] > painted_s[0] + SETTLING_S
    # Frames that come in a heap are painted as one.
    pictures = np.count_nonzero(np.diff(painted_s)[settled] > 0.01)
    seconds = painted_s[-1] - painted_s[0] - SETTLING_S
    return pictures / seconds, ages_s[settled].max(), run.view.status().lost_samples


def main() -> None:
    peers: dict[str, AbstractContextManager[object]] = {
        "acknowledged": nullcontext(),
        "pushed regardless": patch.object(Page, "is_ready", lambda page: bool(page.answered_s)),
    }
    with chromium() as browser:
        for slowdown, rate_hz in CASES:
            for name, change in peers.items():
                with change:
                    pictures_hz, age_s, lost = _measure(browser, slowdown, rate_hz)
                print(
                    f"{rate_hz:4} Hz  CPU / {slowdown}  {name:18} {pictures_hz:4.1f} pictures/s  "
                    f"at worst {age_s:5.2f} s behind  {lost} samples lost",
                    flush=True,
                )


if __name__ == "__main__":
    main()
