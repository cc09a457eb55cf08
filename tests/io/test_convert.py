import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

from mrdamper.io.read import read_record
from mrdamper.io.write import write_columns
from tests.io.samples import CLEAN_HEADER, DISPLACEMENT_MM, FORCE_N, TIME_S, lines, write

PAUSED_S = TIME_S + 9.1234 * (TIME_S >= 4)


@pytest.mark.parametrize("suffix", [".csv", ".mat"])
def test_what_is_written_reads_back_with_no_flags(cli, tmp_path, suffix):
    path = write(tmp_path, lines(PAUSED_S, DISPLACEMENT_MM / 10, FORCE_N / -1e3, separator=" "))
    flags = "--time", "1:s", "--displacement", "2:cm", "--force", "3:-1kN"
    out = tmp_path / f"out{suffix}"
    ran = cli("convert", path, *flags, "--drive-level", "0,0.5A", "--out", out, "--json")
    assert (ran.json["samples"], ran.json["rate_hz"], ran.json["blocks"]) == (1500, 200, 2)
    assert "force is column 3 (-1kN)" in ran.err
    assert "1 gap" in ran.json["warnings"][0]
    again = read_record(out)
    np.testing.assert_allclose(again.time_s, PAUSED_S)
    np.testing.assert_allclose(again.force_n, FORCE_N)
    assert (again.drive[0], again.drive[-1], again.drive_unit) == (0, 0.5, "A")
    if suffix == ".csv":
        assert list(pd.read_csv(out)) == [*CLEAN_HEADER.split(","), "drive (A)"]
    else:
        assert loadmat(out)["displacement_mm"].shape == (1500, 1)


def test_corrections_apply_to_what_is_read(cli, tmp_path):
    path, out = write(tmp_path, CLEAN_HEADER, lines()), tmp_path / "out.csv"
    assert cli("convert", path, "--fixture-stiffness", 1000, "--out", out).code == 0
    stretch_mm = DISPLACEMENT_MM - read_record(out).displacement_mm
    assert np.ptp(stretch_mm) == pytest.approx(np.ptp(FORCE_N) / 1000, rel=0.02)


def test_a_ground_motion_is_converted(cli, tmp_path):
    path, out = write(tmp_path, "time,acc (g)", lines(TIME_S, FORCE_N / 1e4)), tmp_path / "out.csv"
    assert cli("convert", path, "--out", out).code == 0
    np.testing.assert_allclose(pd.read_csv(out)["acceleration (m/s2)"], FORCE_N * 9.80665e-4)


@pytest.mark.parametrize("out", ["run.csv", "out.xlsx", "absent/out.csv"])
def test_a_bad_output_is_refused_and_the_input_kept(cli, tmp_path, out):
    path = write(tmp_path, CLEAN_HEADER, lines())
    before = path.read_bytes()
    assert cli("convert", path, "--to", 1, "--out", tmp_path / out).code == 2
    assert path.read_bytes() == before


def test_named_columns_leave_missing_values_empty(tmp_path):
    write_columns(path := tmp_path / "p.csv", {"a, b": [0.1, np.nan], "nan": [np.inf, -2e-9]})
    assert path.read_text(encoding="utf-8") == '"a, b",nan\n0.1,\n,-2e-09\n'
