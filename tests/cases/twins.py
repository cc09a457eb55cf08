"""Simulated twins of two measured dampers, and a fresh run on them."""

import numpy as np

import mrdamper
from mrdamper_hil import signals
from mrdamper_hil.benches import bench_of
from mrdamper_hil.rig import Rig
from tests.needs import DATA

TWINS = {"dyke": "dyke-random.csv", "utfsm": "utfsm-sine-*.csv"}
_RATE_HZ, _FRESH_S = 500, 20


def twin_bench(name):
    return bench_of(mrdamper.fit(sorted((DATA / "clean").glob(TWINS[name])), "series-plus").model)


def fresh_error_percent(model, bench, seed=100):
    """Under another random motion of the bench's usual size, and drives as `sweep random` has."""
    levels = bench.coil.maximum * np.random.default_rng(seed).random(4 * _FRESH_S)
    levels[0] = 0  # The coil is off when a sweep begins.
    motion = signals.noise(1.5 * bench.amplitude_mm, *bench.band_hz, seed)
    rig = Rig(bench, motion, signals.steps(levels.tolist(), 0.25), seed=seed)
    rig.start(_RATE_HZ)
    counts, scales = rig.read(_FRESH_S * _RATE_HZ, 0.0), rig.calibration
    record = mrdamper.Record(
        rate_hz=_RATE_HZ,
        displacement_mm=scales.displacement.to_units(counts[:, 0]),
        force_n=scales.force.to_units(counts[:, 1]),
        drive=scales.drive.to_units(counts[:, 2]),
        drive_unit=scales.drive_unit,
    )
    return mrdamper.predict(model, record).error_percent
