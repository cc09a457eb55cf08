"""One run, as different instruments and programs would save it."""

import gzip

import numpy as np
import pytest
from scipy.io import savemat

from mrdamper.errors import InputError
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

RUN = TIME_S, DISPLACEMENT_MM, FORCE_N


def shaped(pattern):
    return [pattern.format(*row) for row in zip(*RUN, strict=True)]


def thrice(*settings):
    return [",".join([setting] * 3) for setting in settings]


LAYOUTS = {
    "settings under the units": [
        "Time 1,WA20,U9C",
        "s,mm,N",
        *thrice("09.03.24 12:59:58", "dt =5 ms", "Range: Auto", "Filter: Bessel", "Tare: 0"),
        *lines(),
    ],
    "labelled settings, and no time": [
        "TraceName,Disp,Load",
        "BlockSize,1500,1500",
        "VUnit,mm,N",
        "SampleRate,200.0,200.0",
        "HUnit,s,s",
        *shaped(",{1},{2}"),
    ],
    "names far above the units": [
        "Sampling Frequency (Hz),200",
        "CH Name,Disp,Load",
        "CH No,CH1,CH2",
        "Range,10,2000",
        "Unit,mm,N",
        *lines(),
    ],
    "units above the names": ["s,mm,N", "time,displacement,force", *lines()],
    "units for names": ["Time (s),mm,N", *lines()],
    "MATLAB's names": ["Time_s_,Displacement_mm_,Force_N_", *lines()],
    "a rule under the header": [
        "Time  Disp  Force",
        "s  mm  N",
        "---  ---  ---",
        *shaped("{} {} {}"),
    ],
    "a space after the sign": [
        CLEAN_HEADER,
        *(row.replace("-", "- ") for row in shaped("{},{},{}")),
    ],
    "notes and totals in the margin": [
        f"Notes,{CLEAN_HEADER}",
        *(f"{'Rig B' if at in (0, 1, 700) else ''},{row}" for at, row in enumerate(lines())),
        "Max,7.495,10,1226",
        "Min,0,-10,-1226",
    ],
    "a time for each channel": ["t (s),x (mm),t (s),F (N)", *shaped("{0},{1},{0},{2}")],
    "a line for each channel": [
        ",".join([name, *map(str, values)])
        for name, values in zip(CLEAN_HEADER.split(","), RUN, strict=True)
    ],
    "a line in one cell": [f'"{row}"' for row in (CLEAN_HEADER, *lines())],
    "a serial monitor's stamps": [f"12:59:58.031 -> {row}" for row in (CLEAN_HEADER, *lines())],
    "a serial plotter's names": ["ready", *shaped("time_s:{},disp_mm:{},force_N:{}")],
    "names and units on every line": shaped("t={}s x={} mm F={} N"),
    "JSON lines": shaped('{{"t_s": {}, "x_mm": {}, "force_n": {}}}'),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, layout):
    assert_is_the_run(read_record(write(tmp_path, LAYOUTS[layout])))


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("时间（秒）;位移（毫米）;阻尼力（牛）", "gbk"),
        ("时间/s;位移/mm;阻尼力/N", "utf-8"),
        ("時間 sec;変位 mm;試験力 N", "shift_jis"),
        ("시간 s;변위 mm;하중 N", "cp949"),
        ("Время, с;Перемещение, мм;Сила, Н", "cp1251"),
    ],
)
def test_code_pages(tmp_path, header, encoding):
    assert_is_the_run(read_record(write(tmp_path, header, lines(separator=";"), encoding=encoding)))


def structures(fields, *rows):
    return np.array(list(rows), dtype=[(field, "O") for field in fields.split()])


WORKSPACES = {
    "Simulink": {
        "Ts": 0.005,
        "signals": structures("values label", (DISPLACEMENT_MM, "x (mm)"), (FORCE_N, "F (N)")),
    },
    "dSPACE": {
        "X": {"Data": TIME_S, "Unit": "s"},
        "Y": structures("Name Data Unit", ("a", DISPLACEMENT_MM, "mm"), ("b", FORCE_N, "N")),
    },
    "importdata": {
        "data": np.column_stack(RUN),
        "colheaders": np.array(CLEAN_HEADER.split(","), dtype=object),
    },
    "catman": {
        f"Channel_{number}_{part}": value
        for number, (values, unit) in enumerate(zip(RUN, ("s", "mm", "N"), strict=True))
        for part, value in (("Data", values), ("Header", {"SignalName": "a", "Unit": unit}))
    },
    "a slow thermometer": {"t_s": TIME_S, "x_mm": RUN[1], "f_n": FORCE_N, "temp_c": [20.0, 21.0]},
}


@pytest.mark.parametrize("program", WORKSPACES)
def test_workspaces(tmp_path, program):
    savemat(tmp_path / "run.mat", WORKSPACES[program])
    assert_is_the_run(read_record(tmp_path / "run.mat"))


def test_a_channel_on_a_slower_clock_of_its_own_is_interpolated(tmp_path):
    slow = [*lines(TIME_S[::2], 3 * TIME_S[::2] ** 2), *[","] * 750]
    rows = map(",".join, zip(slow, lines(TIME_S, DISPLACEMENT_MM), strict=True))
    record = read_record(write(tmp_path, "t (s),F (N),t (s),x (mm)", rows))
    assert (record.rate_hz, len(record)) == (200, 1499)
    np.testing.assert_allclose(record.force_n, 3 * record.time_s**2, atol=1e-4)
    assert "times of its own" in record.warnings[0]


@pytest.mark.parametrize("rows", [1, 900])
def test_rows_of_zeros_at_the_end_are_left_out(tmp_path, rows):
    record = read_record(write(tmp_path, CLEAN_HEADER, lines(), ["0,0,0"] * rows))
    assert (len(record), record.rate_hz) == (1500, 200)
    assert f"last {rows} row(s)" in record.warnings[0]


@pytest.mark.parametrize(
    ("column", "value", "samples", "warning"),
    [
        (2, 9.9e37, 1499, "row 701"),
        (
            2,
            -99999,
            1500,
            "force has 1 spike(s) far outside its range, the first of -99999 N at 3.5",
        ),
        (1, -999, 1500, "displacement has 1 spike"),
    ],
)
def test_marks_of_a_failed_reading(tmp_path, column, value, samples, warning):
    columns = np.array(RUN)
    columns[column, 700] = value
    record = read_record(write(tmp_path, CLEAN_HEADER, lines(*columns)))
    assert len(record) == samples
    assert warning in record.warnings[0]


def test_a_channel_that_was_repeated_to_fill_the_rows(tmp_path):
    held_n = np.repeat(FORCE_N[::5], 5)
    path = write(tmp_path, CLEAN_HEADER, lines(TIME_S, DISPLACEMENT_MM, held_n))
    assert read_record(path).rate_hz == pytest.approx(40)
    assert read_record(path, resample_hz=100).rate_hz == 100


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(b"1,2,3\n" * 99, mtime=0), "Unpack"),
        (b"# Created by Octave 7\n# name: x\n 1\n 2\n 3\n", "save -v7"),
        (b'{"format": "mrdamper-model", "version": 1}', "not a record"),
        (b'{"t": [0, 1, 2', "JSON"),
        ("\n".join(shaped("{:.3f},{:.3f},{:.3f}")).replace(".", ",").encode(), "semicolons"),
        ("\n".join(["t (s),x (mm),force x10 (N)", *lines()]).encode(), "factor"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_known_is_refused_with_a_remedy(tmp_path, content, cause):
    (tmp_path / "run.dat").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_record(tmp_path / "run.dat")


def test_labels_with_spaces_stay_apart(tmp_path):
    rows = shaped("INFO t:{0} s,  Displacement_mm:{1},  Front Load:{2},  Rear Load:{1}")
    assert_is_the_run(read_record(write(tmp_path, rows), force="Front Load:N"))


def test_labels_that_touch_their_numbers_and_lines_that_are_cut(tmp_path):
    rows = shaped("Time: {0}Load: {2}Distance: {1}MeanLoad: {2}")
    path = write(tmp_path, rows[:-1], rows[-1][: rows[-1].index("nLoad")])
    flags = {"time": "Time:s", "displacement": "Distance:mm", "force": "Load:N"}
    record = read_record(path, **flags)
    np.testing.assert_array_equal(record.force_n, FORCE_N[:-1])
    assert [warning.code for warning in record.warnings] == ["file-cut-off"]
    run_on = read_record(write(tmp_path, rows[:700], rows[700] + rows[701], rows[702:]), **flags)
    np.testing.assert_array_equal(run_on.force_n, np.delete(FORCE_N, [700, 701]))
