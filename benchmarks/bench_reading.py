"""Reading and checking a long record in the clean layout, beside pandas' own read_csv."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from mrdamper.records.write import write_columns

RATE_HZ = 500
_TIMED = """
import resource, sys, time
import pandas
from mrdamper.records.read import read_record
started = time.process_time()
{call}(sys.argv[1])
print(time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3)
"""


def _write(path: Path, hours: float) -> None:
    time_s = np.arange(int(hours * 3600 * RATE_HZ)) / RATE_HZ
    velocity = np.cos(9 * time_s)
    columns = {
        "time (s)": time_s,
        "displacement (mm)": np.round(10 * np.sin(9 * time_s), 5),
        "force (N)": np.round(900 * np.tanh(8 * velocity) + 200 * velocity, 2),
        "drive (V)": np.round(1 + np.sin(0.1 * time_s), 4),
    }
    write_columns(path, columns)


def _measure(call: str, path: Path) -> tuple[float, float]:
    command = [sys.executable, "-c", _TIMED.format(call=call), str(path)]
    seconds, megabytes = subprocess.check_output(command, encoding="utf-8").split()
    return float(seconds), float(megabytes)


def main() -> None:
    for hours in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            _write(path := Path(folder) / "long.csv", hours)
            for call in ("pandas.read_csv", "read_record"):
                seconds, megabytes = _measure(call, path)
                print(
                    f"{hours:2} h  {call:16} {seconds:6.2f} CPU s  {megabytes:5.0f} MB", flush=True
                )
