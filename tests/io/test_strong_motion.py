"""The networks' formats, written here to their layouts, and real files with their stated peaks."""

import numpy as np
import pytest

from mrdamper import InputError, read_ground_motion
from tests.io.samples import write

TIME_S = np.arange(400) / 200
#: So strong that its numbers fill their fields, and touch.
GAL = np.round(900 * np.sin(6 * np.pi * TIME_S), 2)


def fields(values, count, pattern):
    cells = [format(value, pattern) for value in values]
    return ["".join(cells[at : at + count]) for at in range(0, len(cells), count)]


def k_net():
    header = ["Station Code      ABC001", "Sampling Freq(Hz) 200Hz", "Duration Time(s)  2"]
    header += ["Dir.              5", "Scale Factor      3920(gal)/392000", "Memo."]
    return header + fields(np.round(100 * GAL).astype(int) - 5000, 8, "9d")


def esm():
    header = ["EVENT_NAME: A", "SAMPLING_INTERVAL_S: 0.005000", "NDATA: 400", "STREAM: HNE"]
    return [*header, "UNITS: cm/s^2", "DATA_TYPE: ACCELERATION", "USER5: ", *fields(GAL, 1, "f")]


def cesmd():
    def channel(name, gal, form):
        yield from (f"Chan  {name}", " 400 points of instrument- and baseline-corrected accel")
        yield from fields(range(100), 16, "5d")
        for kind, unit in (("accel", "cm/sec2"), ("veloc", "cm/sec"), ("displ", "cm")):
            spaced = f"equally spaced at  .005 sec, in {unit}. (8f{form})"
            yield f" {len(gal)} points of {kind} data {spaced}"
            yield from fields(gal if kind == "accel" else gal / 7, 8, f"{form}f")
        yield "/&  ----------  End of data for channel  ----------"

    return [*channel("1:  Up", np.abs(GAL[1:]), "10.6"), *channel("2: 360 Deg", GAL, "10.5")]


def geonet():
    def component(name, gal):
        yield from ("Corrected accelerogram", "Number of points   400    Duration   2.00 sec")
        yield from ("Instrument corrected data at 0.005 sec intervals", f"Component {name}  Axis")
        yield "Acceleration:  peak   9000.0 mm/s/s at   0.08 sec"
        yield from fields(range(100), 10, "8d") + fields(10 * gal, 10, "8.1f")
        yield from 2 * fields(gal / 7, 10, "8.1f")

    return [*component("Up", np.abs(GAL)), *component("N28W", GAL)]


def cosmos(unit="cm/sec2(04)"):
    def channel(name, gal):
        reals = np.full(100, -999.0)
        reals[[21, 41, 46, 61]] = 20, 0.980665, 2, 5  # A count is then 0.01 gal.
        yield from ("Corrected acceleration  (Format v01.20)", f"Sta Chan   {name} Location: Roof")
        yield " 100 Real-header values follow on  17 lines, Format= (6F13.6)"
        yield from fields(reals, 6, "13.6f")
        yield f"     400 acceleration pts, approx    3 secs, units={unit},Format=(5E15.6)"
        yield from fields(100 * gal + 5000 if "counts" in unit else gal, 5, "15.6E")
        yield "End-of-data"

    return [*channel("1: Up", GAL / 2), *channel("2: 90 Deg", GAL)]


def cosmos_counts():
    return cosmos("counts (50)")


every_format = pytest.mark.parametrize("text", [k_net, esm, cesmd, geonet, cosmos, cosmos_counts])


@every_format
@pytest.mark.parametrize(("end", "encoding"), [("\n", "ascii"), ("  \r\n\r\n", "utf-16")])
def test_the_first_horizontal_component_is_read(tmp_path, text, end, encoding):
    motion = read_ground_motion(write(tmp_path, text(), end=end, encoding=encoding))
    assert (motion.rate_hz, motion.warnings) == (200, ())
    np.testing.assert_allclose(motion.acceleration_m_s2, GAL / 100, atol=1e-9)


@pytest.mark.parametrize(("text", "column"), [(cesmd, "1"), (geonet, "up")])
def test_another_component_is_picked(tmp_path, text, column):
    found = read_ground_motion(write(tmp_path, text()), column=column).acceleration_m_s2
    np.testing.assert_allclose(found, np.abs(GAL[-len(found) :]) / 100, atol=1e-9)


@every_format
def test_a_line_that_is_lost_is_noticed(tmp_path, text):
    rows = text()
    del rows[45]
    with pytest.raises(InputError, match="promises"):
        read_ground_motion(write(tmp_path, rows))


@pytest.mark.parametrize(
    ("name", "rate_hz", "peak_gal"),
    [
        ("AOM0051801241951.EW", 100, 29.07),
        ("ce36456p_CE36456.V2", 50, 267.96),
        ("20161113_110259_WTMC_20.V2A", 50, 973.31),
        ("HL.DLFA..HNE.D.20190728.160908.C.ACC.ASC", 200, 0.22797),
        ("AKBMR.BNZ.acc.V2c", 200, 6.852),
    ],
)
def test_real_files_have_the_peaks_that_their_headers_state(
    cli, data, tmp_path, name, rate_hz, peak_gal
):
    ran = cli("convert", data / "motions" / name, "--out", tmp_path / "out.csv", "--json").json
    peak = np.abs(np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)[:, 1]).max()
    assert (ran["rate_hz"], ran["warnings"]) == (rate_hz, [])
    assert 100 * peak == pytest.approx(peak_gal, rel=1e-4)
