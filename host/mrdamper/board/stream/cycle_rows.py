"""The measures of an endurance test's cycles, as a recording keeps them: 48 bytes for each."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from mrdamper.board.stream.calibration import Calibration

#: Each is as in `analysis.cycles.measures.Loop`.
MEASURES = (
    "frequency_hz",
    "amplitude_mm",
    "peak_force_n",
    "rebound_force_n",
    "compression_force_n",
    "force_offset_n",
    "energy_j",
    "temperature_c",
    "drive",
)
CYCLE = np.dtype([("number", "<u4"), ("start_s", "<f8"), *((name, "<f4") for name in MEASURES)])
#: An array of `CYCLE`.
CycleRows = NDArray[np.void]
NO_CYCLES: CycleRows = np.empty(0, CYCLE)


def unpack_cycles(blobs: Iterable[bytes]) -> CycleRows:
    return np.frombuffer(b"".join(blobs), CYCLE)


def recalibrated(cycles: CycleRows, old: Calibration, new: Calibration) -> CycleRows:
    """As they would have been measured with the `new` scales."""
    rows = cycles.copy()
    stroke = new.displacement.per_count / old.displacement.per_count
    force = new.force.per_count / old.force.per_count
    rows["amplitude_mm"] *= abs(stroke)
    rows["peak_force_n"] *= abs(force)
    rows["energy_j"] *= stroke * force
    ways = ["rebound_force_n", "compression_force_n"]
    if stroke < 0:
        rows[ways] = cycles[ways[::-1]]
    channels = dict.fromkeys([*ways, "force_offset_n"], "force")
    for name, channel in (channels | {"temperature_c": "temperature", "drive": "drive"}).items():
        if (was := getattr(old, channel)) and (now := getattr(new, channel)):
            rows[name] = now.to_units(rows[name] / was.per_count + was.zero_counts)
    return rows
