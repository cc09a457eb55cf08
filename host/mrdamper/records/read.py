"""The one reader behind every command."""

from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from mrdamper.records.options import ReadOptions
from mrdamper.records.record import Record


def read_record(
    path: str | Path, *, need_force: bool = True, **options: Unpack[ReadOptions]
) -> Record:
    frame = pd.read_csv(path)
    time_s = frame["time (s)"].to_numpy()
    unit = next((unit for unit in ("V", "A") if f"drive ({unit})" in frame), None)
    return Record(
        rate_hz=round((len(time_s) - 1) / (time_s[-1] - time_s[0]), 6),
        displacement_mm=frame["displacement (mm)"].to_numpy(),
        force_n=frame["force (N)"].to_numpy()
        if "force (N)" in frame
        else np.full(len(frame), np.nan),
        drive=frame[f"drive ({unit})"].to_numpy() if unit else None,
        drive_unit=unit,
        start_s=float(time_s[0]),
        origin=str(path),
    )


def read_records(
    paths: Iterable[str | Path], *, need_force: bool = True, **options: Unpack[ReadOptions]
) -> list[Record]:
    return [read_record(path, need_force=need_force, **options) for path in paths]
