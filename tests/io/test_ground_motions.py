import numpy as np
import pytest

from mrdamper.errors import InputError
from mrdamper.io.channels import read_channels, read_forces
from mrdamper.io.ground_motion import read_ground_motion
from tests.cli.flags import FLAGS
from tests.io.samples import lines, write

TIME_S = np.arange(203) / 100
SHAKING_G = np.round(0.3 * np.sin(17 * TIME_S) * np.exp(-TIME_S), 6)
FRAME = "damping = 0.02\nground = 'x'\n[shear]\nmasses_kg = [1]\nstiffnesses_n_m = [1000]"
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


@pytest.mark.parametrize(
    "titles",
    [["Units: cm/s2", "dt = 0.01"], ["in units of g, 100 Hz", "fs: 100", "Scale factor = %s"]],
)
def test_what_a_title_states_is_used_and_a_flag_must_agree(tmp_path, titles):
    titles = [title.replace("%s", repr(1 / 980.665)) for title in titles]
    path = write(tmp_path, titles, wrapped(SHAKING_G * 980.665, 4, "{:20.12E}"))
    assert_is_the_shaking(read_ground_motion(path, default_unit="m/s2"))
    for wrong in ({"unit": "m/s2"}, {"rate_hz": 200}):
        with pytest.raises(InputError) as refusal:
            read_ground_motion(path, **wrong)
        assert refusal.value.message.options
    overruled = read_ground_motion(path, unit="-1m/s2", rate_hz=200, time="none")
    assert overruled.rate_hz == 200
    np.testing.assert_allclose(overruled.acceleration_m_s2, -980.665 * SHAKING_G)


def test_of_named_components_the_first_horizontal_one_is_read(tmp_path):
    rows = lines(TIME_S, 2 * SHAKING_G, SHAKING_G, 3 * SHAKING_G)
    assert_is_the_shaking(read_ground_motion(write(tmp_path, "t,U-D (g),acc_x (g),NS (g)", rows)))
    with pytest.raises(InputError, match="--motion-column"):
        read_ground_motion(write(tmp_path, "t,roof (g),table (g),floor (g)", rows))


def test_convert_takes_the_acceleration_from_beside_velocity_and_displacement(cli, tmp_path):
    header = "Time [s],Acceleration [g],Velocity [m/s],Displacement [m]"
    path = write(tmp_path, header, lines(TIME_S, SHAKING_G, SHAKING_G / 2, SHAKING_G / 30))
    assert cli("convert", path, "--out", tmp_path / "out.csv").code == 0
    assert_is_the_shaking(read_ground_motion(tmp_path / "out.csv"))


def test_a_system_files_unit_is_for_its_own_file_alone(cli, tmp_path):
    other = write(tmp_path, lines(TIME_S, SHAKING_G * 9.80665), name="other.txt")
    write(tmp_path, lines(TIME_S, SHAKING_G), name="own.txt")
    system = write(tmp_path, FRAME, "[motion]\nfile = 'own.txt'\nunit = 'g'", name="frame.toml")
    assert cli("simulate", system, "--motion", other).code == 2
    runs = [(), ("--motion", other, "--motion-unit", "m/s2"), ("--motion-unit", "2g")]
    peaks = [cli("simulate", system, *flags, "--json").json["cases"]["none"] for flags in runs]
    own, given, doubled = (case["peak_displacement_m"][0] for case in peaks)
    assert (given, doubled) == pytest.approx((own, 2 * own))


def awkward_files(folder):
    """One for each of the reader's messages that advises an option."""
    rows, jitter_s = lines(TIME_S, SHAKING_G), np.random.default_rng(0).uniform(0, 0.007, 203)
    holes = [cell if at % 3 == 0 else "" for at, cell in enumerate(SHAKING_G)]
    texts = [
        [rows],
        [lines(1000 * TIME_S, SHAKING_G)],
        [lines(SHAKING_G[::-1], SHAKING_G, -SHAKING_G)],
        ["t (s),a (g)", lines(0 * TIME_S, SHAKING_G)],
        ["t (s),a (g)", lines(TIME_S + jitter_s, SHAKING_G)],
        ["t (s),a (g)", lines(np.round(TIME_S), SHAKING_G)],
        ["t (s),a (g)", lines(TIME_S, holes)],
        ["t (s),a (g)", lines(TIME_S, 1000 * SHAKING_G)],
        ["t (s),a (g)", rows, "t (s),b (g)", rows],
        ["t (s);a (g)", [f"{at};1,{at:03}" for at in range(203)]],
    ]
    return [write(folder, *parts, name=f"{at}.csv") for at, parts in enumerate(texts)]


@pytest.mark.parametrize("rate_hz", [None, 7])
@pytest.mark.parametrize(
    ("read", "commands"),
    [
        (read_ground_motion, ("convert", "simulate", "update")),
        (read_forces, ("simulate", "update")),
        (read_channels, ("update",)),
    ],
)
def test_every_flag_that_is_advised_is_one_that_the_command_takes(
    tmp_path, read, commands, rate_hz
):
    advised = set()
    for path in awkward_files(tmp_path):
        try:
            found = read(path, rate_hz=rate_hz)
            messages = [*found.notes, *found.warnings]
        except InputError as error:
            messages = [error.message]
        advised |= {str(each).split()[0] for message in messages for each in message.options}
    assert len(advised) >= 4
    of_measured = {flag for flag in advised if flag.startswith("--measured-")}
    assert of_measured == (advised - {"--decimal"} if read is read_channels else set())
    for command in commands:
        assert advised <= {flag.spelling for flag in FLAGS if flag.command == command}


def test_the_advice_works_on_a_ground_motion(cli, tmp_path):
    rows = lines(0 * TIME_S, SHAKING_G, separator=";", mark=",")
    path = write(tmp_path, "t (s);a (g)", rows[::-1], "t (s);b (g)", rows)
    flags = "--time", "none", "--rate", 100, "--sheet", 2, "--decimal", ","
    assert cli("convert", path, *flags, "--out", tmp_path / "out.csv").code == 0
    assert_is_the_shaking(read_ground_motion(tmp_path / "out.csv"))


def test_a_system_file_is_advised_in_its_own_keys(cli, tmp_path):
    write(tmp_path, lines(SHAKING_G), name="own.txt")
    ran = cli("simulate", write(tmp_path, FRAME, "[motion]\nfile = 'own.txt'", name="frame.toml"))
    assert (ran.code, "--" in ran.err) == (2, False)
    assert "`unit`" in ran.err and "`rate_hz" in ran.err
