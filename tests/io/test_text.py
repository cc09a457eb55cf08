import datetime

import numpy as np
import pytest

from mrdamper.errors import InputError
from mrdamper.io.formats import text
from mrdamper.io.formats.clock_times import Clock
from mrdamper.io.read import read_record
from tests.io.samples import (
    CLEAN_HEADER,
    DISPLACEMENT_MM,
    FORCE_N,
    TIME_S,
    assert_is_the_run,
    lines,
    write,
)

HEADINGS = CLEAN_HEADER.split(",")


@pytest.mark.parametrize(
    ("separator", "mark"),
    [(",", "."), (", ", "."), ("|", "."), *((s, m) for s in (";", "\t", " ", "   ") for m in ".,")],
)
def test_separators_and_decimal_marks(tmp_path, separator, mark):
    path = write(tmp_path, separator.join(HEADINGS), lines(separator=separator, mark=mark))
    assert_is_the_run(read_record(path))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, end):
    rows = lines(TIME_S, DISPLACEMENT_MM * 1000, FORCE_N)
    header = "Prüfzeit [s],Weg [µm],Kraft [N]"
    assert_is_the_run(read_record(write(tmp_path, header, rows, encoding=encoding, end=end)))


@pytest.mark.parametrize(
    "above",
    [
        ["Damper 7, test 12", "", CLEAN_HEADER],
        ["2024", "13/05/2022 10:00:00", "Gain,2.5", CLEAN_HEADER, ""],
        ["# " + CLEAN_HEADER],
        ["sep=,", "Time,Stroke,Load", "(s),(mm),(N)"],
        ["Rig,,", "Time,Position,Force", "sec,mm,N", "Smp,Smp,Smp"],
        ["Specimen,Peak", "1,1226.3", "", "TIME (S),DISPLACEMENT (MM),FORCE (N)"],
        ["time_s,disp_mm,force_N"],
        ["t/s,x/mm,F/N"],
        ["Zeit in s,Weg in mm,Kraft in N"],
        ["timeSec,posMm,loadN"],
        ['"a [s]","b [mm]","c [N]"'],
        ["s,mm,N"],
        ['"Time', '(s)","Stroke', '(mm)","Load', '(N)"'],
        ["时间（s）,位移（mm）,力（N）"],
    ],
)
def test_headers(tmp_path, above):
    assert_is_the_run(read_record(write(tmp_path, above, lines())))


@pytest.mark.parametrize(
    "spell",
    [
        lambda value: f"{value:.2f}".replace("-", "−"),
        lambda value: f"({-value:.2f})" if value < 0 else f"{value:.2f}",
        lambda value: f"{-value:.2f}-" if value < 0 else f"{value:.2f}",
        lambda value: f'"{value:,.2f}"',
        lambda value: f"{value:.2f} N",
        lambda value: f"{value:.7E}".replace("E", "D"),
    ],
)
def test_spellings_of_numbers(tmp_path, spell):
    rows = lines(TIME_S, DISPLACEMENT_MM, [spell(value) for value in FORCE_N])
    assert_is_the_run(read_record(write(tmp_path, CLEAN_HEADER, rows)))


def test_a_comma_that_could_mark_thousands_is_not_guessed(tmp_path):
    path = write(tmp_path, "x (mm);F (N)", [f"{n};1,{n:03}" for n in range(100)])
    with pytest.raises(InputError, match=r"1,099 may mark decimals or thousands.*--decimal"):
        read_record(path, rate_hz=10)
    assert read_record(path, rate_hz=10, decimal=",").force_n[7] == 1.007
    assert read_record(path, rate_hz=10, decimal=".").force_n[7] == 1007


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%dT%H:%M:%S.%f+02:00",
        "%m/%d/%Y %I:%M:%S.%f %p",
        "%d.%m.%Y %H:%M:%S,%f",
        "%d %b %Y %H:%M:%S.%f",
        "%a %b %d %H:%M:%S.%f",
        "%H:%M:%S.%f",
        "%M:%S.%f",
    ],
)
def test_clock_times_across_midnight(tmp_path, pattern):
    start = datetime.datetime(2024, 2, 1, 23, 59, 54)
    stamps = [(start + datetime.timedelta(seconds=t)).strftime(pattern) for t in TIME_S]
    rows = lines(stamps, DISPLACEMENT_MM, FORCE_N, separator=";")
    record = read_record(write(tmp_path, "Stamp;x (mm);F (N)", rows))
    assert_is_the_run(record)
    assert record.start_s == 0


def test_a_column_of_clocks_reads_as_its_cells_do_one_by_one():
    start = datetime.datetime(2024, 12, 31, 23, 58, 59)
    cells = [
        f"{start + datetime.timedelta(seconds=0.37 * k):%d.%m.%Y %H:%M:%S.%f}" for k in range(400)
    ]
    cells[5], cells[6], cells[90] = "", cells[6][:-4], cells[90].replace(".", "x")
    one_by_one = Clock()
    expected = [one_by_one.seconds(cell) for cell in cells]
    np.testing.assert_allclose(Clock().read(cells), expected, rtol=0, atol=1e-9)
    assert expected[-1] - expected[0] == pytest.approx(0.37 * 399)


def test_labels_ragged_events_blank_rows_and_remarks(tmp_path):
    rows = lines(["rig A"] * len(TIME_S), TIME_S, DISPLACEMENT_MM, FORCE_N)
    rows[0] += ",started"
    rows[1300] += ",checked, and fine"
    rows[1200:1200] = ["", ",,,", "  ", "# oil topped up"]
    record = read_record(write(tmp_path, f"Rig,{CLEAN_HEADER},Events", rows))
    assert_is_the_run(record)
    assert any("oil topped up" in note for note in record.notes)


def test_mts_blocks_are_joined_by_name_and_other_tables_left_out(tmp_path):
    title = "Data Acquisition\t\t\tTime:\t4.5\tSec\t3/29/2016 1:54:32 PM"
    first = lines(TIME_S, DISPLACEMENT_MM, FORCE_N / 1e3, FORCE_N * 0, separator="\t")
    second = lines(FORCE_N / 1e3, TIME_S, FORCE_N * 0, DISPLACEMENT_MM, separator="\t")
    names = "Time\tAxial Displacement\tAxial Force\tAxial Force Command"
    path = write(
        tmp_path,
        ["MTS793|MPT|ENU|1|2|.|/|:|1|0|0|A", "", title, names, "Sec\tmm\tkN\tkN", *first[:1024]],
        ["", title, "Axial Force\tAxial Count", "kN\tsegments", "1.2\t1", "-1.2\t2"],
        ["", title, "Axial Force\tTime\tAxial Force Command\tAxial Displacement"],
        ["kN\tSec\tkN\tmm", *second[1024:]],
    )
    assert_is_the_run(read_record(path))


@pytest.mark.parametrize("title", ["Sampling Rate: 200", "fs = 0.2 kHz", "Sample interval (ms),5"])
def test_a_rate_among_the_titles(tmp_path, title):
    path = write(tmp_path, title, "x (mm),F (N)", lines(DISPLACEMENT_MM, FORCE_N))
    assert_is_the_run(read_record(path))


@pytest.mark.parametrize("row", [3, 1400])
@pytest.mark.parametrize(
    "damage", ["{0},{1},", "{0},n/a,{2}", "{0},{1},inf", "about {0},{1},{2}", "{0},{1},1,226.5"]
)
@pytest.mark.parametrize("clock", [{}, {"time": "none", "rate_hz": 200}])
def test_a_damaged_row_leaves_a_gap(tmp_path, row, damage, clock):
    rows = lines()
    rows[row] = damage.format(*rows[row].split(","))
    record = read_record(write(tmp_path, CLEAN_HEADER, rows), **clock)
    if clock and damage.startswith("about"):
        assert_is_the_run(record)
        return
    assert [(gap.index, gap.missing_s) for gap in record.gaps] == [(row, pytest.approx(0.005))]
    np.testing.assert_array_equal(record.force_n, np.delete(FORCE_N, row))
    assert any("1 gap" in warning for warning in record.warnings)


@pytest.mark.parametrize("lost", [2, 5, 9, 14])
def test_a_line_that_was_cut_off_is_left_out_with_one_warning(tmp_path, lost):
    rows = [f"{t:.3f},{x:.4f},{f:.2f}" for t, x, f in np.c_[TIME_S, DISPLACEMENT_MM, FORCE_N]]
    path = write(tmp_path, CLEAN_HEADER, rows)
    path.write_bytes(path.read_bytes()[:-lost] + b"\0" * 40)
    record = read_record(path)
    np.testing.assert_array_equal(record.force_n, FORCE_N[:-1])
    assert ["cut off" in warning for warning in record.warnings] == [True]


def test_a_damaged_first_row_is_not_taken_for_a_title(tmp_path):
    record = read_record(write(tmp_path, CLEAN_HEADER, "about 0.000,0,1", lines()[1:]))
    assert "'about 0.000'" in record.warnings[0]


def test_chunks_join_without_a_seam(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_CHUNK_CHARACTERS", 997)
    rows = lines()
    rows[700:700] = [CLEAN_HEADER]
    assert_is_the_run(read_record(write(tmp_path, CLEAN_HEADER, rows)))
