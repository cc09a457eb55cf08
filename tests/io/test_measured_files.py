"""The files that laboratories saved, against their twins in the clean layout."""

import numpy as np
import pytest

from mrdamper.io.channels import read_channels
from mrdamper.io.ground_motion import read_ground_motion
from mrdamper.io.read import read_record

LOGGER = {"displacement": "CHANNEL0:10mm", "force": "CHANNEL1:980.665N"}
WORKSPACE = {"displacement": "dist:mm", "force": "forc:N"}
DYKE = {"displacement": "D:cm", "force": "F:N", "drive": "Y:V", "to_s": 21.02}
TO_500_HZ = {"resample_hz": 500, "from_s": 0.02}
LEVELS = "0.00", "0.25", "0.50", "0.75", "1.00"
TWINS = {
    "dyke-random": ("ranran_50_converted.csv", DYKE | TO_500_HZ),
    "utfpr-0.00V": ("ensaio1.1.mat", WORKSPACE),
    "utfpr-1.98V": ("ensaio.B.1.mat", WORKSPACE),
} | {
    f"utfsm-sine-{level}A": (
        "ME10mm2Hz.txt",
        LOGGER | TO_500_HZ | {"segment": number, "drive_level": ",".join(LEVELS) + "A"},
    )
    for number, level in enumerate(LEVELS, 1)
}


def results(record):
    """The force's spread, and the one-step errors of persistence and of a least-squares fit."""
    x, force = record.displacement_mm, record.force_n
    terms = np.column_stack([force[1:-1], force[:-2], x[2:], x[1:-1], x[:-2]])
    residuals = force[2:] - terms @ np.linalg.lstsq(terms, force[2:])[0]
    return force.std(), np.diff(force).std(), residuals.std(), x.std()


@pytest.mark.parametrize("name", TWINS)
def test_twins_agree(data, name):
    file, options = TWINS[name]
    raw, twin = read_record(data / "raw" / file, **options), read_record(data / f"clean/{name}.csv")
    raw = raw.cut(0, len(twin))
    assert (len(raw), raw.rate_hz, raw.warnings) == (len(twin), twin.rate_hz, ())
    assert results(raw) == pytest.approx(results(twin), rel=0.02)
    assert np.std(raw.force_n - twin.force_n) < 0.02 * twin.force_n.std()
    if twin.drive is not None:
        assert raw.drive.mean() == pytest.approx(twin.drive.mean(), rel=0.02)


def test_swapped_channels_are_named_with_the_flags_that_mend_them(data):
    path = data / "raw/ME2mm5Hz.txt"
    gaps, swapped = read_record(path, **LOGGER).warnings
    assert "5 blocks" in gaps
    assert "--displacement CHANNEL1:10mm --force CHANNEL0:980.665N" in swapped
    mended = read_record(path, displacement="CHANNEL1:10mm", force="CHANNEL0:980.665N")
    assert mended.warnings == (gaps,)


def test_a_file_with_no_header_by_displacement_or_by_velocity(data):
    path, flags = data / "raw/2mm5Hz0x5A.txt", {"time": "1:s", "force": "4:N"}
    logged = read_record(path, displacement="2:mm", **flags)
    integrated = read_record(path, velocity="3:mm/s", **flags)
    assert (len(logged), logged.rate_hz, logged.force_n[0]) == (448, 200, -96.34018)
    assert np.ptp(integrated.displacement_mm) == pytest.approx(np.ptp(logged.displacement_mm), 0.02)


def test_an_mts_export_needs_no_flags(data):
    record = read_record(data / "raw/mts793_specimen.dat")
    assert (len(record), record.rate_hz) == (386, 2)
    assert (record.displacement_mm[0], record.force_n[0]) == pytest.approx((4.9974108, -41.782856))


def test_a_labview_file_gives_its_rate_and_units(data):
    record = read_record(data / "raw/short.lvm", displacement="Response (Trigger):mm")
    assert (len(record), record.rate_hz, record.force_n[0]) == (10, 25_600, 0.914018)


@pytest.mark.parametrize(
    ("file", "options", "samples", "rate_hz", "peak_g"),
    [
        ("elcentro_chopra.csv", {}, 1560, 50, 0.31882),
        ("elcentro_akchopra.dat", {"unit": "g", "rate_hz": 50}, 1560, 50, 0.31882),
        ("elcentro_2688.dat", {"unit": "g"}, 2688, 50, 0.34874),
        ("RSN6_IMPVALL.I_I-ELC180.AT2", {}, 5372, 100, 0.2808),
    ],
)
def test_ground_motions(data, file, options, samples, rate_hz, peak_g):
    motion = read_ground_motion(data / "motions" / file, **options)
    assert (len(motion.time_s), motion.rate_hz, motion.warnings) == (samples, rate_hz, ())
    assert np.abs(motion.acceleration_m_s2).max() == pytest.approx(peak_g * 9.80665, rel=1e-3)


def test_a_structures_channels(data):
    tower = read_channels(data / "structures/tower-measured.csv")
    assert (tower.acceleration_m_s2.shape, tower.rate_hz) == ((1560, 8), 50)
    assert (tower.names[7], tower.acceleration_m_s2[0, 7]) == ("level 8", -0.0296507)
