"""Finds records that hold the very samples of others, whole or in part and under any name."""

from collections.abc import Sequence

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.records.record import Record

_PROBES, _PROBE_SAMPLES = 8, 32


def find_copies(records: Sequence[Record], originals: Sequence[Record]) -> dict[int, int]:
    """The place of each record that shares a stretch of an original, and that original's place."""
    probes: dict[float, list[tuple[int, Floats]]] = {}
    for place, original in enumerate(originals):
        samples = _joined(original)
        for start in np.linspace(0, max(len(samples) - _PROBE_SAMPLES, 0), _PROBES).astype(int):
            probe = samples[start : start + _PROBE_SAMPLES]
            if len(np.unique(probe)) > _PROBE_SAMPLES / 2:  # Any two records are alike at rest.
                probes.setdefault(float(probe[0]), []).append((place, probe))
    copies = {}
    for place, record in enumerate(records if probes else ()):
        samples = _joined(record)
        for start in np.flatnonzero(np.isin(samples, list(probes))).tolist():
            for source, probe in probes[samples[start]]:
                if np.array_equal(samples[start : start + len(probe)], probe):
                    copies[place] = source
    return copies


def _joined(record: Record) -> Floats:
    """One number for each sample, which two different samples hardly ever share."""
    return record.force_n + np.pi * record.displacement_mm
