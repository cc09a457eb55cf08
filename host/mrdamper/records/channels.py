"""Ground motions, and tables of a structure's measured channels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mrdamper.arrays import Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Channels:
    """Evenly sampled accelerations: one row for each sample, one column for each name."""

    rate_hz: float
    acceleration_m_s2: Floats
    names: tuple[str, ...]
    start_s: float = 0.0
    origin: str = "arrays"
    notes: tuple[str, ...] = ()

    @property
    def time_s(self) -> Floats:
        return self.start_s + np.arange(len(self.acceleration_m_s2)) / self.rate_hz


@dataclass(frozen=True, eq=False, kw_only=True)
class GroundMotion:
    """An evenly sampled ground acceleration."""

    rate_hz: float
    acceleration_m_s2: Floats
    start_s: float = 0.0
    origin: str = "arrays"
    notes: tuple[str, ...] = ()

    @property
    def time_s(self) -> Floats:
        return self.start_s + np.arange(len(self.acceleration_m_s2)) / self.rate_hz


def read_channels(
    path: str | Path, *, unit: str | None = None, rate_hz: float | None = None
) -> Channels:
    frame = pd.read_csv(path)
    values = frame.to_numpy()
    return Channels(
        rate_hz=round(1 / (values[1, 0] - values[0, 0]), 6),
        acceleration_m_s2=values[:, 1:],
        names=tuple(frame.columns[1:]),
        origin=str(path),
    )


def read_ground_motion(
    path: str | Path,
    *,
    column: str | None = None,
    unit: str | None = None,
    rate_hz: float | None = None,
) -> GroundMotion:
    table = read_channels(path)
    return GroundMotion(
        rate_hz=table.rate_hz,
        acceleration_m_s2=table.acceleration_m_s2[:, 0] * 9.80665,
        origin=str(path),
    )
