import numpy as np
import pytest

from mrdamper.errors import InputError
from mrdamper.io.read import read_record
from mrdamper.io.timebase import find_timebase
from mrdamper.records.record import Gap, Record
from mrdamper.records.resample import resample
from tests.io.samples import CLEAN_HEADER, FORCE_N, lines, write

ROWS = np.arange(20_000)


def timebase(time_s):
    return find_timebase(np.asarray(time_s, dtype=np.float64), np.zeros(0, np.int64))


@pytest.mark.parametrize("rate_hz", [100, 300, 512, 600, 800, 950, 1024, 2048, 5000])
@pytest.mark.parametrize("pause_s", [0, 7.3])
def test_times_rounded_to_milliseconds_are_even(rate_hz, pause_s):
    found = timebase(np.round(ROWS / rate_hz + pause_s * (ROWS >= 9000), 3))
    assert found.rate_hz == pytest.approx(rate_hz, rel=1e-4)
    assert [gap.index for gap in found.gaps] == ([9000] if pause_s else [])
    assert (found.positions, found.warnings) == (None, ())


@pytest.mark.parametrize(
    "printed",
    [np.float32, lambda t: t + 1.7e9, lambda t: [float(f"{value:.5g}") for value in t]],
)
def test_other_roundings_are_even(printed):
    found = timebase(printed(ROWS / 1280))
    assert (found.rate_hz, found.gaps, found.warnings) == (1280, (), ())


@pytest.mark.parametrize("rate_hz", [100, 500, 1000])
@pytest.mark.parametrize(
    "lost", [[1], [10_000], [19_998], [50, 52, 54, 3000], range(5000, 5003), range(1, 20_000, 400)]
)
def test_every_lost_sample_is_a_gap(rate_hz, lost):
    time_s = np.delete(np.round(ROWS / rate_hz, 3), lost)
    found = timebase(time_s)
    zeros = np.zeros(len(time_s))
    record = Record(rate_hz=found.rate_hz, displacement_mm=zeros, force_n=zeros, gaps=found.gaps)
    assert (found.rate_hz, found.warnings) == (rate_hz, ())
    np.testing.assert_allclose(record.time_s, time_s, atol=1e-9)


@pytest.mark.parametrize("share", [0.02, 0.1, 0.25])
def test_many_lost_samples_are_neither_rounding_nor_jitter(share):
    kept = ROWS[np.random.default_rng(0).random(len(ROWS)) > share]
    found = timebase(kept / 1000)
    assert found.rate_hz == 1000
    assert len(found.gaps) == np.count_nonzero(np.diff(kept) > 1)


@pytest.mark.parametrize("jitter", [0.05, 0.2, 0.45])
def test_uneven_steps_are_interpolated_with_a_warning(jitter):
    time_s = (ROWS + np.random.default_rng(1).uniform(-jitter, jitter, len(ROWS))) / 500
    found = timebase(time_s)
    assert (found.rate_hz, found.gaps) == (500, ())
    assert "uneven" in found.warnings[0]
    placed = found.place(np.sin(10 * time_s))
    even_s = found.start_s + np.arange(len(placed)) / 500
    np.testing.assert_allclose(placed, np.sin(10 * even_s), atol=3e-4)


def test_a_regular_loss_and_a_millisecond_of_jitter_are_not_rounding():
    assert len(timebase(np.delete(ROWS, range(9, 20_000, 50)) / 500).gaps) == 400
    assert "uneven" in timebase(ROWS / 100 + (ROWS % 2) / 1000).warnings[0]


def test_a_slower_stretch_is_not_a_row_of_gaps():
    found = timebase(np.r_[np.arange(500) / 100, 5 + ROWS / 1000])
    assert (found.rate_hz, found.gaps, len(found.positions)) == (1000, (), 25_000)


def test_a_row_written_twice_is_dropped():
    found = timebase(np.insert(ROWS, 700, 700) / 500)
    assert (found.rate_hz, found.gaps) == (500, ())
    np.testing.assert_allclose(found.place(np.insert(ROWS, 700, 700)), ROWS, atol=1e-6)


def test_a_clock_that_starts_again_starts_a_block():
    found = timebase(ROWS % 8000 / 500)
    assert (found.rate_hz, [gap.index for gap in found.gaps]) == (500, [8000, 16_000])
    assert "runs back" in found.warnings[0]


def test_whole_second_stamps_give_an_estimate():
    found = timebase(np.floor(0.4 + ROWS / 100))
    assert found.rate_hz == 100
    assert "estimate" in found.warnings[0]


@pytest.mark.parametrize("time_s", [np.zeros(99), np.random.default_rng(2).random(99)])
def test_a_column_that_is_no_clock_is_refused(time_s):
    with pytest.raises(InputError, match="--rate HZ"):
        timebase(time_s)


def test_newest_first_is_turned_round(tmp_path):
    record = read_record(write(tmp_path, CLEAN_HEADER, lines()[::-1]))
    np.testing.assert_array_equal(record.force_n, FORCE_N)


@pytest.mark.parametrize("rate_hz", [500, 333.3, 5000])
def test_resampling_keeps_the_band_in_time_and_removes_what_would_alias(rate_hz):
    time_s = ROWS / 3004.8
    hum = np.sin(2 * np.pi * 480 * time_s) * (rate_hz < 960)
    wave = np.sin(2 * np.pi * 20 * time_s)
    steady = np.full(len(ROWS), 0.3)
    record = Record(
        rate_hz=3004.8, displacement_mm=wave, force_n=wave + hum, drive=steady, drive_unit="A"
    )
    slower = resample(record, rate_hz)
    expected = np.sin(2 * np.pi * 20 * slower.time_s)
    np.testing.assert_allclose(slower.displacement_mm, expected, atol=4e-3)
    np.testing.assert_allclose(slower.force_n[12:-12], expected[12:-12], atol=4e-3)
    assert set(slower.drive) == {0.3}


def test_resampling_never_reaches_across_a_gap():
    steps = np.repeat([0.0, 5.0, 9.0], 1001)
    gaps = (Gap(1001, 0.001), Gap(2002, 3.0))
    record = Record(
        rate_hz=1000, displacement_mm=steps, force_n=steps, gaps=gaps, level_starts=(2502,)
    )
    slower = resample(record, 100)
    assert [set(part.force_n) for part in slower.segments()] == [{0}, {5}, {9}]
    starts_s = [block.start_s for block in record.blocks()]
    assert [block.start_s for block in slower.blocks()] == pytest.approx(starts_s)
    assert min(gap.missing_s for gap in slower.gaps) >= 0.01
