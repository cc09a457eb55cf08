"""The trip output's times, which are those of docs/rig.md."""

from mrdamper_hil.pico.emulator import TRIP_PIN
from mrdamper_hil.pico.lockstep import LockstepHost
from tests.cases.trip_output import CAUSES, SETTINGS, time_to_fall_s

WITHIN_S = {
    "force limit": 0.0002,
    "one bad reading": 0.005,
    "alarm": 0.03,
    "silent host": 1.05,
    "stopped converter": 0.15,
    "hung processor": 0.5,
    "Ctrl-C": 0.025,
}


def test_every_trip_and_a_dead_board_drop_it_in_time(rig):
    with LockstepHost(rig, settings=SETTINGS) as host:
        assert not host.pico.pin_changes[TRIP_PIN]
        times_s = {name: time_to_fall_s(host, rig, name) for name in CAUSES}
    assert {name: it for name, it in times_s.items() if not 0 < it <= WITHIN_S[name]} == {}
    assert (host.pico.resets, host.pico.coil_changes) == (1, [])
