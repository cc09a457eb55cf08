"""Files that are whole, and easy to read wrongly."""

import json
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

from mrdamper import InputError, read_channels, read_record
from mrdamper.io.formats.dispatch import read_table
from tests.io.samples import (
    CLEAN_HEADER,
    DISPLACEMENT_MM,
    FORCE_N,
    TIME_S,
    VELOCITY_MM_S,
    assert_is_the_run,
    lines,
    write,
)

FRAME = pd.DataFrame(
    dict(zip(CLEAN_HEADER.split(","), (TIME_S, DISPLACEMENT_MM, FORCE_N), strict=True))
)


def codes(record):
    return [warning.code for warning in record.warnings]


@pytest.mark.parametrize("layout", ["columns", "records", "split"])
@pytest.mark.parametrize("indent", [0, 2])
def test_json_as_pandas_writes_it(tmp_path, layout, indent):
    FRAME.to_json(tmp_path / "run.json", orient=layout, indent=indent)
    assert_is_the_run(read_record(tmp_path / "run.json"))


def test_a_json_matrix(tmp_path):
    rows = np.column_stack([TIME_S, DISPLACEMENT_MM / 25.4, FORCE_N / 4448.2216152605]).tolist()
    path = write(tmp_path, json.dumps({"dt": 0.005, "data": rows}), name="run.json")
    assert_is_the_run(read_record(path, time="1:s", displacement="2:in", force="3:kip"))
    path.write_text(path.read_text()[:-99])
    with pytest.raises(InputError, match="JSON that is cut off"):
        read_record(path)


def test_a_word_among_jsons_numbers_costs_only_its_row(tmp_path):
    lists = FRAME.to_dict("list")
    lists["force (N)"][9] = "n/a"
    record = read_record(write(tmp_path, json.dumps(lists), name="run.json"))
    assert (len(record), codes(record)) == (1499, ["rows-left-out", "gaps"])


def test_a_data_frame_and_its_index():
    assert_is_the_run(read_record(FRAME))
    assert_is_the_run(read_record(FRAME.set_index("time (s)")))
    stamps = pd.Timestamp("2024-05-13 10:00") + pd.to_timedelta(np.round(TIME_S * 1e3), "ms")
    assert_is_the_run(read_record(FRAME.iloc[:, 1:].set_index(stamps)))
    pd.testing.assert_frame_equal(read_record(FRAME).to_pandas(), FRAME)


@pytest.mark.parametrize(("heading", "factor"), [("Millis", 1e3), ("micros()", 1e6)])
def test_an_arduinos_clock(tmp_path, heading, factor):
    rows = lines(TIME_S * factor, FORCE_N, DISPLACEMENT_MM)
    assert_is_the_run(read_record(write(tmp_path, f"{heading},Load (N),Position (mm)", rows)))


def test_simulinks_clock_is_in_seconds(tmp_path):
    signals = [
        {"values": DISPLACEMENT_MM, "label": "Displacement (mm)"},
        {"values": FORCE_N, "label": "Force (N)"},
    ]
    savemat(tmp_path / "scope.mat", {"ScopeData": {"time": TIME_S, "signals": signals}})
    savemat(tmp_path / "out.mat", {"tout": TIME_S, "x_mm": DISPLACEMENT_MM, "force_n": FORCE_N})
    assert_is_the_run(read_record(tmp_path / "scope.mat"))
    assert_is_the_run(read_record(tmp_path / "out.mat"))


@pytest.mark.parametrize(
    ("header", "per_radian", "per_n_m"),
    [("Rotation (deg),Torque (N·m)", 180 / np.pi, 1), ("phi [rad],M [lbf in]", 1, 8.8507457913)],
)
def test_a_rotary_damper_needs_a_lever_arm(tmp_path, header, per_radian, per_n_m):
    rows = lines(TIME_S, DISPLACEMENT_MM / 50 * per_radian, FORCE_N * 0.05 * per_n_m)
    path = write(tmp_path, f"Time (s),{header}", rows)
    with pytest.raises(InputError, match=r"lever arm: give --lever-arm MM.* --force 3:"):
        read_record(path)
    assert_is_the_run(read_record(path, lever_arm_mm=50))


def test_rotary_units_in_the_flags(tmp_path):
    path = write(tmp_path, lines(TIME_S, DISPLACEMENT_MM / 50, -FORCE_N * 0.05))
    flags = {"time": "1:s", "displacement": "2:rad", "force": "3:-1Nm"}
    assert_is_the_run(read_record(path, lever_arm_mm=50, **flags))


def sheet_of(path, rows, format_far_column=False):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for number in range(1, 3000) if format_far_column else ():
        book.active.cell(number, 16384).number_format = "0.00"
    book.save(path)
    return path


def test_titles_above_two_tables_side_by_side(tmp_path):
    titles = [["Specimen:", None, "S-1", None, "Peak force:", 0.53, "Stroke:"], ["Raw data"], []]
    names, units = ["Zeit", "DL", "F"], ["[s]", "[mm]", "[N]"]
    rows = [[*row, None, *row] for row in (names, units, *FRAME.to_numpy().tolist())]
    path = sheet_of(tmp_path / "run.xlsx", titles + rows)
    assert [column.name for column in read_table(path).columns if column.has_numbers] == names * 2
    assert_is_the_run(read_record(path, displacement="2", force="3"))


def test_formatted_cells_in_the_last_column(tmp_path):
    rows = [list(FRAME), *FRAME.to_numpy().tolist()]
    path = sheet_of(tmp_path / "run.xlsx", rows, format_far_column=True)
    assert len(read_table(path).columns) == 3
    assert_is_the_run(read_record(path))


def test_a_librarys_warning_reaches_the_user(tmp_path):
    path = tmp_path / "run.mat"
    savemat(path, {"time_s": TIME_S, "x_mm": DISPLACEMENT_MM, "force_n": FORCE_N})
    savemat(tmp_path / "again.mat", {"force_n": 2 * FORCE_N})
    path.write_bytes(path.read_bytes() + (tmp_path / "again.mat").read_bytes()[128:])
    with warnings.catch_warnings(action="ignore"):
        (warning,) = read_record(path).warnings
    assert (warning.code, 'Duplicate variable name "force_n"' in warning) == (
        "library-warning",
        True,
    )


@pytest.mark.parametrize("row", [1, 700, 1498])
@pytest.mark.parametrize("wild", [-9999, 32767])
@pytest.mark.parametrize("column", range(5))
def test_one_wild_cell_is_named_and_sets_no_scale(tmp_path, column, wild, row):
    sound = np.array([TIME_S, DISPLACEMENT_MM, FORCE_N, np.floor(TIME_S / 2) / 4, 0 * TIME_S + 21])
    cells = sound.copy()
    cells[column, row] = wild
    record = read_record(write(tmp_path, f"{CLEAN_HEADER},drive (A),temp (C)", lines(*cells)))
    assert codes(record) == [
        f"{('time', 'displacement', 'force', 'drive', 'temperature')[column]}-spikes"
    ]
    assert str(wild) in record.warnings[0]
    errors = np.abs(record.to_pandas().to_numpy().T - sound).max(axis=1)
    assert (errors <= np.abs(np.diff(sound)).max(axis=1) / 2 + 1e-9).all()


def test_a_wild_velocity_leaves_no_step_in_the_displacement(tmp_path):
    cells = np.where(np.arange(1500) == 600, -99999, VELOCITY_MM_S)
    record = read_record(write(tmp_path, "t (s),v (mm/s),F (N)", lines(TIME_S, cells, FORCE_N)))
    np.testing.assert_allclose(record.displacement_mm, DISPLACEMENT_MM, atol=0.02)


def test_a_flicker_or_a_short_test_in_a_long_rest_is_no_spike(tmp_path):
    time_s = np.arange(30_000) / 200
    burst = np.exp(-(((time_s - 70) / 0.2) ** 2))
    noise = np.random.default_rng(1).normal(size=(2, len(time_s)))
    flicker = np.arange(len(time_s)) % 4001 == 9
    motion = 5 * burst * np.sin(20 * time_s) + 1e-3 * noise[0]
    force = 500 * burst * np.cos(20 * time_s) + noise[1]
    rows = lines(time_s, motion, force, 0.01 * flicker, 21 + 0.5 * flicker)
    record = read_record(write(tmp_path, f"{CLEAN_HEADER},drive (A),temp (C)", rows))
    assert not any(code.endswith("spikes") for code in codes(record))


def test_a_wild_acceleration_is_named(tmp_path):
    cells = np.where(np.arange(1500) == 600, -9999, DISPLACEMENT_MM / 10)
    measured = read_channels(write(tmp_path, "t (s),roof (m/s2)", lines(TIME_S, cells)))
    assert "'roof' has 1 spike" in measured.warnings[0]


def test_a_stated_temperature(tmp_path):
    path = write(tmp_path, CLEAN_HEADER, lines())
    assert set(read_record(path, temperature_level="40 °C").temperature_c) == {40}
    with pytest.raises(InputError, match="degrees Celsius"):
        read_record(path, temperature_level="104F")
