import numpy as np
import pytest

from mrdamper import Gap, InputError, Record


def ramp(**changes):
    fields = {"rate_hz": 10, "displacement_mm": [0, 1, 2, 50, 52, 54], "force_n": np.arange(6)}
    return Record(**(fields | changes))


def test_time_and_velocity_respect_a_gap():
    record = ramp(gaps=(Gap(3, 2.0),))
    np.testing.assert_allclose(record.time_s, [0, 0.1, 0.2, 2.3, 2.4, 2.5])
    np.testing.assert_allclose(record.velocity_mm_s, [10, 10, 10, 20, 20, 20])


def test_blocks_split_at_gaps_and_levels_and_keep_the_clock():
    record = ramp(gaps=(Gap(3, 2.0),), level_starts=(1,))
    assert [block.start_s for block in record.blocks()] == pytest.approx([0, 0.1, 2.3])
    assert [len(segment) for segment in record.segments()] == [3, 3]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rate_hz": 0}, "above 0 Hz"),
        ({"force_n": [1, 2]}, "one value for each"),
        ({"force_n": [0, np.nan, 0, 0, 0, 0]}, "nan at sample 1"),
        ({"drive": np.ones(6)}, "drive_unit"),
        ({"gaps": (Gap(6, 1.0),)}, "gaps in order"),
    ],
)
def test_bad_arrays_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        ramp(**changes)
