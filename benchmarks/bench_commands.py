"""Every command as a user waits for it: cold and warm on a small input, and warm on a large one.

Cold is the first run after installing, with nothing compiled. The inputs are simulated afresh, from
Spencer's damper under random motion and a stepped drive. Name commands to time only those.
"""

import shlex
import shutil
import sys
import tempfile
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np
from scipy import signal

import mrdamper
from benchmarks.timing import Finished, run_command
from mrdamper.io.write import write_columns
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.rig import Rig
from mrdamper_hil.virtual.board import VirtualBoard
from tests.needs import ROOT

RATE_HZ = 500
SMALL_S, LARGE_S = 20, 600
#: An earthquake, and a board's recording, last this share of the damper's log.
SHORT_SHARE = 0.1

#: A line may read what an earlier one wrote.
AT_THE_DESK = """
--help
demo --fast --no-browser --regressor physical --seconds {recording_s} --out run.mrd --overwrite
diagnose run.mrd
learnt run.mrd
monitor run.mrd --json
convert logs/run.csv --out clean.csv
campaign logs --overwrite
cycles logs/run.csv
identify logs/run.csv
select logs/run.csv
fit logs/run.csv --out model.json
predict model.json logs/run.csv
inverse model.json logs/run.csv --resist 500
export model.json --format c --out exported
bayes logs/run.csv --model dahl
compare logs/run.csv
report logs/run.csv --out sheet.html
simulate frame.toml --motion quake.csv --time-scale 1
update frame.toml --motion quake.csv --simulate
tune frame.toml --motion quake.csv
"""
#: These wait for a virtual board, which runs in real time, so they have no large input.
AT_THE_RIG = """
selftest
calibrate --show
record --seconds 1 --out record.mrd --overwrite
sweep ramp --seconds 1 --out sweep.mrd --overwrite
sweep endurance --cycles 5 --levels 1V --out life.mrd --overwrite
sweep auto --out auto.mrd --overwrite --seconds 10
control --damping 9 --model spencer.json --seconds 1 --out control.mrd --overwrite
deploy --damping 9 --model spencer.json --max-power 50
"""


def smooth_noise(random: np.random.Generator, seconds: float, top_hz: float) -> np.ndarray:
    """With an RMS of 1."""
    band = signal.butter(4, [0.3, top_hz], "bandpass", fs=RATE_HZ, output="sos")
    noise = signal.sosfilt(band, random.normal(size=round(seconds * RATE_HZ)))
    return np.asarray(noise / noise.std())


def random_record(seconds: int) -> mrdamper.Record:
    random = np.random.default_rng(seconds)
    stroke_mm = 3 * smooth_noise(random, seconds, 4)
    volts = np.repeat(random.uniform(0, 2.25, 2 * seconds), RATE_HZ // 2)
    motion = mrdamper.Record(
        rate_hz=RATE_HZ, displacement_mm=stroke_mm, force_n=0 * volts, drive=volts, drive_unit="V"
    )
    force_n = mrdamper.spencer_1997().simulate(motion) + random.normal(0, 5, len(volts))
    return replace(motion, force_n=force_n)


def write_inputs(folder: Path, seconds: int) -> None:
    (folder / "logs").mkdir(parents=True)
    shutil.copy(ROOT / "examples" / "three-storey.toml", folder / "frame.toml")
    mrdamper.save_model(mrdamper.spencer_1997(), folder / "spencer.json")
    mrdamper.write_record(folder / "logs" / "run.csv", random_record(seconds))
    shaking = smooth_noise(np.random.default_rng(0), SHORT_SHARE * seconds, 15)
    columns = {"time (s)": np.arange(len(shaking)) / RATE_HZ, "acceleration (m/s2)": shaking}
    write_columns(folder / "quake.csv", columns)


def run_line(line: str, folder: Path, seconds: int) -> Finished:
    return run_command(shlex.split(line.format(recording_s=SHORT_SHARE * seconds)), folder)


def time_line(line: str, small: Path, large: Path | None) -> None:
    name = " ".join(takewhile(str.isalpha, line.split())) or line
    if sys.argv[1:] and name not in sys.argv[1:]:
        return
    shutil.rmtree(small / "cache", ignore_errors=True)
    (small / "cache").mkdir()
    cold, warm = (run_line(line, small, SMALL_S) for _ in range(2))
    row = f"{name:16}{cold.seconds:8.2f}{warm.seconds:8.2f}"
    if large is not None:
        shutil.copytree(small / "cache", large / "cache", dirs_exist_ok=True)
        long = run_line(line, large, LARGE_S)
        row += f"{long.seconds:9.2f}{long.cpu_s:8.2f}{long.peak_mb:8.0f}"
    print(row, flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        small, large = Path(name) / "small", Path(name) / "large"
        write_inputs(small, SMALL_S)
        write_inputs(large, LARGE_S)
        print(f"{'':16}  cold s  warm s  large s   CPU s      MB")
        for line in AT_THE_DESK.strip().splitlines():
            time_line(line, small, large)
        with VirtualBoard(Rig(BENCHES["spencer"])) as board:
            for line in AT_THE_RIG.strip().splitlines():
                time_line(f"{line} --port {board.port}", small, None)


if __name__ == "__main__":
    main()
