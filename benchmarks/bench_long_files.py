"""Reading and identifying one hour and ten at 500 Hz, beside pandas only reading the file."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mrdamper
from benchmarks.bench_commands import RATE_HZ, random_record
from benchmarks.timing import cpu_s, run_command

OTHER_FLAGS = ("--holdout 0.5", "--arithmetic fixed", "--regressor physical")


def show_reading(kind: str, path: Path, **layout: object) -> None:
    """pandas is told the layout."""
    theirs_s = cpu_s(partial(pd.read_csv, path, **layout))
    ours_s = cpu_s(partial(mrdamper.read_record, path))
    print(f"{kind:40}{ours_s:7.2f}{ours_s / theirs_s:10.1f}", flush=True)


def show_identify(hours: int, path: Path, flags: str = "") -> None:
    theirs_s = cpu_s(partial(pd.read_csv, path))
    ran = run_command(["identify", path, *flags.split()], path.parent)
    name = f"identify, {hours} h {flags}"
    print(f"{name:40}{ran.cpu_s:7.2f}{ran.cpu_s / theirs_s:10.1f}{ran.peak_mb:7.0f}", flush=True)


def main() -> None:
    print(f"{'':40}  CPU s  x pandas     MB")
    with tempfile.TemporaryDirectory() as folder:
        mrdamper.write_record(path := Path(folder) / "log.csv", random_record(60))
        for flags in OTHER_FLAGS:  # which compiles
            run_command(["identify", path, *flags.split()], path.parent)
        minute = pd.read_csv(path).round(5)
        for hours in (10, 1):
            frame = pd.concat([minute] * 60 * hours)
            frame["time (s)"] = np.arange(len(frame)) / RATE_HZ
            frame.to_csv(path, index=False)
            show_identify(hours, path)
        for flags in OTHER_FLAGS:
            show_identify(1, path, flags)
        show_reading("reading the clean layout", path)
        path.write_bytes(path.read_bytes().replace(b",", b";").replace(b".", b","))
        show_reading("semicolons, decimal commas", path, sep=";", decimal=",")
        frame["time (s)"] = pd.date_range("2024-03-09 23:30", periods=len(frame), freq="2ms")
        frame.to_csv(path, index=False)
        show_reading("dates and clock times", path, parse_dates=[0])


if __name__ == "__main__":
    main()
