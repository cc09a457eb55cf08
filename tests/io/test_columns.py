import numpy as np
import pint
import pytest

from mrdamper.errors import InputError
from mrdamper.io.read import read_record, read_records
from mrdamper.records.units import common_unit, find_unit, parse_drive_levels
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

ONES = np.ones(len(TIME_S))


def test_units_agree_with_pint():
    registry = pint.UnitRegistry()
    spellings = {"g": "g0", "Gal": "galileo", "m/s/s": "m/s^2", "CM/SEC2": "cm/s^2", "KN": "kN"}
    spellings |= {"mil": "thou", "lb": "lbf", "kg": "kgf", "ips": "in/s", "mm_s": "mm/s"}
    plain = "ms µs min h µm cm m in ft mN daN kN MN lbf kip gf kgf tf m/s mm/min ft/s² mV mA kHz"
    for ours, theirs in (spellings | {name: name for name in plain.split()}).items():
        unit = common_unit(ours)
        expected = registry.Quantity(1, theirs).to(unit.base.replace("s2", "s^2")).magnitude
        assert unit.factor == pytest.approx(expected), ours
    assert 212 * common_unit("°F").factor + common_unit("°F").offset == pytest.approx(100)


def test_rare_units_are_found_and_wrong_ones_are_not():
    assert find_unit("ozf", ("N",)).factor == pytest.approx(0.27801385)
    assert [find_unit(text, ("N",)) for text in ("mm", "ton", "mn", "counts", "")] == [None] * 5


def test_units_are_converted_and_the_choice_is_told(tmp_path):
    rows = lines(FORCE_N / 4.4482216152605, TIME_S * 1e3, DISPLACEMENT_MM / 25.4, 250 * ONES)
    header = "Load (lbf),Elapsed (ms),Position (in),Coil current (mA)"
    record = read_record(write(tmp_path, header, rows))
    assert_is_the_run(record)
    assert (record.drive[0], record.drive_unit) == (0.25, "A")
    assert 'force is "Load" (lbf)' in record.notes[0]


def test_flags_take_names_numbers_factors_and_signs(tmp_path):
    rows = lines(TIME_S, DISPLACEMENT_MM / 10, FORCE_N / -980.665)
    path = write(tmp_path, "t,Dev1:ai0 (V),Dev1:ai1 (V)", rows)
    assert_is_the_run(
        read_record(path, time="T:s", displacement="Dev1:ai0:cm", force="3:-980.665N")
    )


@pytest.mark.parametrize(
    ("header", "asked"),
    [
        ("time,displacement (mm),force (N),n", "--time time:UNIT"),
        ("time (s),displacement,force (N),n", "--displacement displacement:UNIT"),
        ("time (s),displacement (mm),Load cell (V),n", '--force "Load cell:UNIT"'),
        ("time (s),displacement (mm),Load (10kN),n", "--force Load:UNIT"),
        ("time (s),displacement (mm),force (N),current", "--drive none"),
        ("time (s),displacement (mm),Load 1 (N),Load 2 (N)", "could each be the force"),
        ("n,displacement (mm),force (N),m", "--rate HZ"),
    ],
)
def test_nothing_is_guessed(tmp_path, header, asked):
    with pytest.raises(InputError) as refusal:
        read_record(write(tmp_path, header, lines(TIME_S, DISPLACEMENT_MM, FORCE_N, ONES)))
    assert asked in str(refusal.value)
    assert "2: displacement" in str(refusal.value)


def test_two_units_for_one_column_are_refused(tmp_path):
    with pytest.raises(InputError, match="N or kN"):
        read_record(write(tmp_path, CLEAN_HEADER, "s,mm,kN", lines()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"force": "Load"}, "is not in the file"),
        ({"force": "9:N"}, "is not in the file"),
        ({"force": "3:mm"}, "is in 'mm'"),
        ({"force": "3:0N"}, "other than 0"),
        ({"force": "2:N", "displacement": "2"}, "one column twice"),
        ({"rate_hz": 0}, "from 1e-6 to 1e9 Hz"),
        ({"rate_hz": 100}, "--resample"),
        ({"resample_hz": float("nan")}, "from 1e-6 to 1e9 Hz"),
        ({"resample_hz": 1e8}, "would give"),
        ({"segment": 2}, "from 1 to 1"),
        ({"from_s": 5, "to_s": 4}, "from 0 to 7.495 s"),
        ({"drive_level": "0.5"}, "with V or A"),
        ({"drive_level": "0,1A"}, "2 levels"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        read_record(write(tmp_path, CLEAN_HEADER, lines()), **options)


def test_a_flag_that_contradicts_the_files_unit_draws_a_warning(tmp_path):
    record = read_record(write(tmp_path, CLEAN_HEADER, lines()), force="force:kN")
    assert "the file gives 'force' in N" in record.warnings[0]


def test_a_sensors_voltage_is_not_taken_for_the_drive(tmp_path):
    rows = lines(TIME_S, DISPLACEMENT_MM, FORCE_N, ONES, ONES)
    path = write(tmp_path, CLEAN_HEADER + ",Load cell voltage (V),ai3 (V)", rows)
    assert read_record(path).drive is None


@pytest.mark.parametrize("offset_mm_s", [0, 4])
def test_velocity_alone_is_integrated(tmp_path, offset_mm_s):
    whole_cycles = slice(0, 1386)
    columns = (TIME_S, (VELOCITY_MM_S + offset_mm_s) / 1e3, FORCE_N)
    rows = lines(*columns)[whole_cycles]
    record = read_record(write(tmp_path, "time (s),velocity (m/s),force (N)", rows))
    np.testing.assert_allclose(record.displacement_mm, DISPLACEMENT_MM[whole_cycles], atol=0.2)
    assert ["offset of 4" in warning for warning in record.warnings] == [True] * bool(offset_mm_s)


def test_motion_alone_is_read_only_on_request(tmp_path):
    path = write(tmp_path, "time (s),displacement (mm)", lines(TIME_S, DISPLACEMENT_MM))
    assert not read_record(path, need_force=False, resample_hz=100).has_force
    with pytest.raises(InputError, match="--force"):
        read_record(path)


def test_a_slow_temperature_costs_no_rows(tmp_path):
    seldom = [f"{68 + 18 * t:g}" if t % 1 == 0 else "" for t in TIME_S]
    rows = lines(TIME_S, DISPLACEMENT_MM, FORCE_N, seldom)
    record = read_record(write(tmp_path, CLEAN_HEADER + ",Temp (°F)", rows))
    assert_is_the_run(record)
    assert record.temperature_c[100] == pytest.approx(25)


def test_drive_levels_go_to_files_or_to_blocks(tmp_path):
    assert parse_drive_levels("0, 250mA,1A") == ((0, 0.25, 1), "A")
    paused = lines(TIME_S + 9 * (TIME_S >= 4), DISPLACEMENT_MM, FORCE_N)
    paths = [
        write(tmp_path, CLEAN_HEADER, paused, name="a"),
        write(tmp_path, CLEAN_HEADER, lines()),
    ]
    for text, expected in {"2V": [2, 2, 2], "1,2V": [1, 1, 2], "1,2,3V": [1, 2, 3]}.items():
        records = read_records(paths, drive_level=text)
        assert [block.drive[0] for record in records for block in record.blocks()] == expected
    for text in ("1,2V", "2V"):
        second = read_record(paths[0], drive_level=text, segment=2, from_s=1, to_s=2)
        assert set(second.drive) == {2}
        np.testing.assert_array_equal(second.force_n, FORCE_N[1000:1200])
