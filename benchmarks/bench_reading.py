"""Reading and checking an hour at 500 Hz in three kinds of text, beside pandas told the layout."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import cpu_s
from mrdamper.io.read import read_record

RATE_HZ = 500


def _hour() -> pd.DataFrame:
    time_s = np.arange(3600 * RATE_HZ) / RATE_HZ
    velocity = np.cos(9 * time_s)
    return pd.DataFrame(
        {
            "time (s)": time_s,
            "displacement (mm)": np.round(10 * np.sin(9 * time_s), 5),
            "force (N)": np.round(900 * np.tanh(8 * velocity) + 200 * velocity, 2),
            "drive (V)": np.round(1 + np.sin(0.1 * time_s), 4),
        }
    )


def _compare(kind: str, path: Path, **layout: object) -> None:
    theirs_s = cpu_s(partial(pd.read_csv, path, **layout))
    ours_s = cpu_s(partial(read_record, path))
    print(
        f"{kind:28} read_record {ours_s:5.2f} CPU s, pandas.read_csv {theirs_s:5.2f} CPU s: "
        f"{ours_s / theirs_s:.1f} x",
        flush=True,
    )


def main() -> None:
    frame = _hour()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "hour.csv"
        frame.to_csv(path, index=False)
        _compare("the clean layout", path)
        path.write_bytes(path.read_bytes().replace(b",", b";").replace(b".", b","))
        _compare("semicolons, decimal commas", path, sep=";", decimal=",")
        frame["time (s)"] = pd.date_range("2024-03-09 23:30", periods=len(frame), freq="2ms")
        frame.to_csv(path, index=False)
        _compare("dates and clock times", path, parse_dates=[0])


if __name__ == "__main__":
    main()
