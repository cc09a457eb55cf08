"""Roads against ISO 8608, and comfort against ISO 2631-1."""

import numpy as np
import pytest
from scipy import integrate, signal

from mrdamper import load_structure, simulate_system
from mrdamper.errors import InputError
from mrdamper.structures.simulation.ride import weighted_rms
from mrdamper.structures.system.roads import Road
from tests.io.samples import lines, write


@pytest.mark.parametrize(("iso_class", "m3"), [("A", 16e-6), ("C", 256e-6), ("E", 4096e-6)])
def test_a_road_has_its_classes_spectrum(iso_class, m3):
    motion = Road(iso_class=iso_class, speed_m_s=15, seconds=120).motion()
    hertz, of_acceleration = signal.welch(motion.acceleration_m_s2, motion.rate_hz, nperseg=2**14)
    cycles_m = hertz / 15
    for low, high in ((0.1, 0.5), (1, 2.5)):
        band = (low < cycles_m) & (cycles_m < high)
        of_height = 15 * of_acceleration[band] / (2 * np.pi * hertz[band]) ** 4
        assert np.mean(of_height * (cycles_m[band] / 0.1) ** 2) == pytest.approx(m3, rel=0.05)


def test_a_bump_has_its_height_and_length_and_ends_level():
    motion = Road(bump_height_m=0.05, bump_length_m=2, speed_m_s=10, seconds=2).motion()
    height_m = motion.acceleration_m_s2
    for _ in range(2):
        height_m = integrate.cumulative_trapezoid(height_m, motion.time_s, initial=0)
    expected = 0.05 * np.sin(np.pi * np.minimum(motion.time_s / 0.2, 1)) ** 2
    assert height_m == pytest.approx(expected, abs=1e-5)
    with pytest.raises(InputError, match="lacks"):
        Road(bump_height_m=0.05, speed_m_s=10, seconds=2).motion()


@pytest.mark.parametrize(
    ("hertz", "weight"), [(0.5, 0.418), (1, 0.482), (4, 0.967), (8, 1.036), (31.5, 0.405)]
)
def test_comfort_has_the_standards_weights(hertz, weight):
    sine = np.sqrt(2) * np.sin(2 * np.pi * hertz * np.arange(4000) / 1000)
    assert weighted_rms(sine, 1e-3) == pytest.approx(weight, rel=0.01)


CAR = """[quarter_car]
body_kg = 300
wheel_kg = 40
spring_n_m = 2e4
tyre_n_m = 2e5
dashpot_n_s_m = 1500"""


def waves_m(along_m):
    return 0.01 * np.sin(along_m / 3) ** 3 + 0.002 * np.sin(1.5 * along_m) ** 3


@pytest.mark.parametrize(
    ("step_m", "header", "keys", "per_m"),
    [
        (0.1, "", "", 1),
        (0.002, "Distance (m),Height (mm)", "", 1000),
        (0.1, "", "unit = 'cm'", 100),
    ],
)
def test_a_car_on_a_measured_road_moves_as_its_equations_say(tmp_path, step_m, header, keys, per_m):
    along_m = np.arange(0, 60, step_m)
    along_m[1:] += np.random.default_rng(0).uniform(0, step_m / 2, len(along_m) - 1)
    heights = per_m * (waves_m(along_m) + 0.04 * along_m + 500)
    write(tmp_path, header, lines(478 + along_m, heights), name="road.csv")
    road = f"[road]\nfile = 'road.csv'\nspeed_m_s = 15\n{keys}"
    run = simulate_system(load_structure(write(tmp_path, CAR, road, name="car.toml")))

    def rates(time_s, state):
        body, wheel, body_speed, wheel_speed = state
        spring = 2e4 * (body - wheel) + 1500 * (body_speed - wheel_speed)
        tyre = 2e5 * (waves_m(15 * time_s) - wheel)
        return body_speed, wheel_speed, -spring / 300, (spring + tyre) / 40

    body, wheel, *_ = integrate.solve_ivp(rates, (0, 4), np.zeros(4), max_step=1e-3).y
    assert run.time_s[-1] == pytest.approx(4, abs=0.01)
    travel_m = run.as_dict()["cases"]["none"]["peak_travel_m"]
    assert travel_m == pytest.approx(np.abs(body - wheel).max(), rel=0.005)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda x, z: (x, 1000 * z), "`unit`"),
        (lambda x, z: (x, z, -z), "`column`"),
        (lambda x, z: (np.round(x), z), "rises"),
        (lambda x, z: (x, np.where(x == 5, np.nan, z)), "lacks"),
        (lambda x, z: (1000 * x, z), "600 s"),
    ],
)
def test_a_road_that_could_be_misread_is_refused(tmp_path, change, said):
    along_m = np.arange(200) / 4
    path = write(tmp_path, lines(*change(along_m, waves_m(along_m))))
    with pytest.raises(InputError, match=said):
        Road(file=str(path), speed_m_s=15).motion()
