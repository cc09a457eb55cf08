import numpy as np
import pytest

from mrdamper.errors import InputError
from mrdamper.io.channels import read_channels, read_forces, read_ground_motion
from tests.io.samples import lines, write

TIME_S = np.arange(203) / 100
SHAKING_G = np.round(0.3 * np.sin(17 * TIME_S) * np.exp(-TIME_S), 6)
PEER_TITLES = ["PEER NGA", "Somewhere, 5/19/1940, 180", "ACCELERATION TIME SERIES IN UNITS OF G"]


def wrapped(values, width, pattern="{:14.6E}"):
    cells = [pattern.format(value) for value in values]
    return ["".join(cells[at : at + width]) for at in range(0, len(cells), width)]


def assert_is_the_shaking(motion):
    assert motion.rate_hz == 100
    np.testing.assert_allclose(motion.acceleration_m_s2, SHAKING_G * 9.80665, atol=1e-9)


@pytest.mark.parametrize("size", ["NPTS=   203, DT=   .0100 SEC,", "  203  0.0100   NPTS, DT"])
@pytest.mark.parametrize("pattern", ["{:15.6E}", "{: .6E}"])
def test_peer_files(tmp_path, size, pattern):
    rows = wrapped(SHAKING_G, 5, pattern)
    assert_is_the_shaking(read_ground_motion(write(tmp_path, PEER_TITLES, size, rows)))
    with pytest.raises(InputError, match=r"promises 203 values.*holds 200"):
        read_ground_motion(write(tmp_path, PEER_TITLES, size, rows[:-1]))


@pytest.mark.parametrize("width", [1, 2, 8])
@pytest.mark.parametrize("pattern", ["{:15.6E}", "{: .6E}"])
def test_wrapped_values_need_a_unit_and_a_rate(tmp_path, width, pattern):
    path = write(tmp_path, "El Centro NS", wrapped(SHAKING_G, width, pattern))
    assert_is_the_shaking(read_ground_motion(path, unit="g", rate_hz=100))
    with pytest.raises(InputError, match=r"(?s)--motion-unit.*--rate"):
        read_ground_motion(path)


def test_wrapped_pairs_of_time_and_value(tmp_path):
    path = write(tmp_path, wrapped(np.c_[TIME_S, SHAKING_G].ravel(), 6))
    assert_is_the_shaking(read_ground_motion(path, unit="g"))


def test_components_side_by_side_are_not_taken_for_wrapped_values(tmp_path):
    path = write(tmp_path, lines(SHAKING_G[::-1], SHAKING_G, -SHAKING_G))
    with pytest.raises(InputError, match="--motion-column"):
        read_ground_motion(path, unit="g", rate_hz=100)
    assert_is_the_shaking(read_ground_motion(path, column="2", unit="g", rate_hz=100))


def test_the_acceleration_is_picked_by_its_unit(tmp_path):
    rows = lines(TIME_S, TIME_S**2, SHAKING_G * 980.665)
    assert_is_the_shaking(read_ground_motion(write(tmp_path, "t,D (cm),NS (gal)", rows)))


def test_a_velocity_history_is_not_an_acceleration(tmp_path):
    titles = ["VELOCITY TIME SERIES IN UNITS OF CM/S", "NPTS= 203, DT= .01 SEC"]
    with pytest.raises(InputError, match="which is no acceleration"):
        read_ground_motion(write(tmp_path, titles, wrapped(SHAKING_G, 5)))


def test_applied_forces_are_converted_column_by_column(tmp_path):
    rows = lines(TIME_S, SHAKING_G, 2 * SHAKING_G)
    forces = read_forces(write(tmp_path, "t (s),roof (kN),floor (N)", rows))
    assert (forces.rate_hz, forces.names) == (100, ("roof", "floor"))
    np.testing.assert_allclose(forces.force_n, np.c_[1000 * SHAKING_G, 2 * SHAKING_G])
    with pytest.raises(InputError, match="--force-unit"):
        read_forces(write(tmp_path, rows))


def test_a_gap_is_refused(tmp_path):
    rows = lines(TIME_S, SHAKING_G, SHAKING_G)
    path = write(tmp_path, "time (s),roof (g),floor (g)", rows[:50], rows[60:])
    with pytest.raises(InputError, match=r"missing at 0\.5 s"):
        read_channels(path)
