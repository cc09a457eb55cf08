"""Time and memory of a campaign of 50 and of 500 runs of a minute, and how soon Ctrl-C ends it.

`python -m benchmarks.bench_campaign report` does the same for the data sheet, in some minutes.
"""

import signal
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.timing import run_command, start_command
from tests.analysis.campaign.dynos import dyno_log
from tests.records.dampers import save_csv

COMMANDS = {"fit": ["--model", "auto"], "report": ["--out", "report.html"]}
MOTIONS = [(5, 1), (10, 1), (5, 2), (10, 2), (2, 4)]
#: The first only compiles.
COUNTS = (10, 50, 500)


def write_campaigns(folder: Path) -> dict[int, Path]:
    """Logs at 500 Hz, over five days. No two are alike, since a fit leaves copies out."""
    random, runs = np.random.default_rng(0), []
    for number in range(max(COUNTS)):
        (amplitude_mm, frequency_hz), amperes = MOTIONS[number % 5], float(number % 2)
        step = amplitude_mm * random.uniform(0.9, 1.1), frequency_hz
        log = dyno_log([step], amperes, noise=2, cycles=60 * frequency_hz)
        log = replace(log, force_n=log.force_n + random.normal(0, 2, len(log)))
        save_csv(folder / f"run-{number}.csv", log)
        runs.append(f'[[runs]]\nfile = "run-{number}.csv"\nday = {number // 10 % 5}\n')
    campaigns = {count: folder / f"{count}.toml" for count in COUNTS}
    for count, path in campaigns.items():
        path.write_text("".join(runs[:count]), encoding="utf-8")
    return campaigns


def seconds_to_stop(arguments: list[str], folder: Path, after_s: float) -> float:
    with start_command(arguments, folder) as process:
        time.sleep(after_s)
        process.send_signal(signal.SIGINT)
        sent_s = time.perf_counter()
        process.wait()
    return time.perf_counter() - sent_s


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        campaigns = write_campaigns(folder := Path(name))
        for command in sys.argv[1:] or ["fit"]:
            arguments = {
                n: [command, str(path), *COMMANDS[command]] for n, path in campaigns.items()
            }
            _, few, many = (run_command(each, folder) for each in arguments.values())
            for count, ran in ((50, few), (500, many)):
                print(
                    f"{command}, {count} runs: {ran.seconds:.1f} s, {ran.cpu_s:.1f} s of CPU, "
                    f"{ran.peak_mb:.0f} MB at most",
                    flush=True,
                )
            print(f"Ten times the files take {many.seconds / few.seconds:.1f} times as long.")
            stops = (seconds_to_stop(arguments[50], folder, x * few.seconds) for x in (0.3, 0.7))
            print(f"Ctrl-C ends it within {max(stops):.2f} s.")


if __name__ == "__main__":
    main()
