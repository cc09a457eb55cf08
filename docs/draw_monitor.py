"""Makes docs/monitor.svg: the real page on the virtual rig, printed by Chromium.

Run `python -m docs.draw_monitor` in the checkout. It needs chromium, pdftocairo and npx.
"""

import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import Page

from mrdamper.board.runs.live_run import LiveRun
from mrdamper.views.monitor import plots
from mrdamper.views.monitor.server import open_monitor
from tests.views.monitor.browsing import chromium
from tests.views.monitor.rigs import PATIENCE_S, run_on, virtual_run

PICTURE = Path(__file__).with_name("monitor.svg")
TITLE = "Spencer's damper, simulated"
WIDTH_PX = 1360
SVGO_SETTINGS = """export default {
    multipass: true, floatPrecision: 2, plugins: ["convertStyleToAttrs", "preset-default"],
};"""


def _work(page: Page, run: LiveRun) -> None:
    run_on(run, 1)
    page.get_by_role("button", name="Record", exact=True).click()
    page.get_by_label("Damping").fill("4")
    page.get_by_label("Stiffness").fill("-15")
    page.get_by_role("button", name="Start control").click()
    page.get_by_text("Under control", exact=True).wait_for(timeout=1000 * PATIENCE_S)
    run_on(run, 7)


def _print(page: Page, pdf: Path) -> None:
    page.mouse.click(1, 1)
    page.emulate_media(media="screen")
    height_px = page.evaluate("document.body.scrollHeight")
    page.pdf(path=pdf, width=f"{WIDTH_PX}px", height=f"{height_px}px", print_background=True)


def _convert(pdf: Path) -> None:
    svg, settings = pdf.with_suffix(".svg"), pdf.with_name("svgo.config.mjs")
    subprocess.run(["pdftocairo", "-svg", "-l", "1", pdf, svg], check=True)
    settings.write_text(SVGO_SETTINGS)
    command = ["npx", "--yes", "svgo@4", f"--config={settings}", str(svg), f"--output={PICTURE}"]
    subprocess.run(command, check=True)


def main() -> None:
    plots.PLOT_LOOK["output_backend"] = "svg"
    with tempfile.TemporaryDirectory() as folder:
        with (
            chromium() as browser,
            virtual_run("spencer") as (_, run),
            open_monitor(run, title=TITLE, http_port=0, folder=folder) as monitor,
        ):
            page = browser.new_page(viewport={"width": WIDTH_PX, "height": 900})
            page.goto(monitor.url)
            monitor.wait_for_page(60)
            run.start()
            _work(page, run)
            _print(page, pdf := Path(folder) / "page.pdf")
        _convert(pdf)


if __name__ == "__main__":
    main()
