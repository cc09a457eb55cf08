"""What a deployed Pico keeps in flash: through power cuts, damage, changes and wrapping counts."""

import json
import zlib
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from mrdamper.board.device.board_setup import uploads
from mrdamper.board.device.wire import command_line
from mrdamper.board.flashing.firmware_files import SETTINGS
from mrdamper_board.deployment.log import FILE_NAMES
from mrdamper_core import deployment_format as at
from mrdamper_core import messages
from mrdamper_core.messages import CONTROLLER_FILE, WRAP_MASK
from mrdamper_hil.pico.lockstep import LockstepHost
from mrdamper_hil.pico.repl import Repl
from mrdamper_hil.rig import Rig
from tests.cases import deployed
from tests.cases.control import MOTIONS
from tests.cases.deployed import FRICTION, look, open_and_close, power_up


@pytest.fixture(scope="module")
def shaken(blank_flash):
    return Rig(deployed.SPENCER, MOTIONS["sine"])


@pytest.fixture(scope="module")
def booted(shaken):
    with LockstepHost(shaken) as host:
        demands = FRICTION, FRICTION._replace(max_power_percent=50)
        host.controllers = [deployed.controller_for(host, it) for it in demands]
        deployed.deploy(host, host.controllers[0])
        yield host


@pytest.fixture
def host(booted):
    open_and_close(booted)
    return booted


def at_the_repl(host):
    host.pico.port_open = True
    return Repl(host.pico)


def never_drives(host):
    changes = len(host.pico.coil_changes)
    power_up(host)
    host.run(0.3)
    return not any(duty for _, duty in host.pico.coil_changes[changes:])


def cut_power(host, kind, fields, share):
    """At this share of the time that the command takes. Returns what the board then says."""
    host.pico.write(command_line(kind, 0xFFFF, fields))
    host.pico.run(share * (0.6 if kind == messages.STORE else 0.12))
    power_up(host)
    return look(host)


@pytest.mark.parametrize("cuts", [2, pytest.param(200, marks=pytest.mark.soak)])
def test_a_power_cut_leaves_the_old_controller_or_the_new_and_the_log(host, cuts):
    outcomes, shown = Counter(), look(host)
    calibration = host.stored_text
    for cut, share in enumerate(np.random.default_rng(cuts).uniform(size=cuts)):
        old, before = host.deployment.running, shown
        host.pico.port_open = True
        host.greet()
        if cut % 2:
            kind = messages.CLEAR_TRIP if before.trip else messages.COIL_OFF
            shown = cut_power(host, kind, [], share)
            assert host.deployment.running == old
            assert shown.trip in (None, "stopped by host")
            is_new_trip = bool(shown.trip and not before.trip)
            assert shown.log.trip_count == before.log.trip_count + is_new_trip
            outcomes["log", shown.trip != before.trip] += 1
        else:
            new = next(it for it in host.controllers if it != old)
            *upload, store = uploads(CONTROLLER_FILE, new.to_json())
            for kind, fields in upload:
                host.request(kind, fields)
            shown = cut_power(host, *store, share)
            assert host.deployment.running in (old, new)
            assert (shown.trip, shown.log.trip_count) == (before.trip, before.log.trip_count)
            is_full = len(shown.log.trips) + len(shown.log.spells) == at.ENTRIES
            pushed_out = is_full * (len(before.log.trips) - len(shown.log.trips))
            assert shown.log.trips == before.log.trips[pushed_out:]
            outcomes["controller", host.deployment.running == new] += 1
        assert host.stored_text == calibration
        assert shown.controlling == (not shown.trip)
    print(dict(outcomes))
    assert len(outcomes) == 4 or cuts < 20


@pytest.mark.soak
def test_it_follows_a_new_pin_but_not_a_new_gain(host):
    settings = host.machine.leads.board_settings()
    gained = settings | {"force": settings["force"] | {"gain": 2}}
    at_the_repl(host).copy({SETTINGS: json.dumps(gained).encode()})
    assert never_drives(host)
    assert not look(host).controlling and host.deployment.problem == "settings changed"
    at_the_repl(host).copy({SETTINGS: json.dumps(settings | {"pins": {"trip": 13}}).encode()})
    assert not never_drives(host) and host.machine.trip_output


def test_every_count_wraps(host, shaken):
    """The sample's index does so a second after each start. Here an int of 2**30 would allocate."""
    words = np.zeros(at.LOG_WORDS, "<i4")
    words[[at.SAVES, at.SECONDS, at.TRIPS, at.SPELLS]] = WRAP_MASK
    words[[at.VERSION, at.NEWEST_ENTRY]] = at.LOG_VERSION, at.ENTRIES - 1
    log = zlib.crc32(words[1:]).to_bytes(4, "little") + words[1:].tobytes()
    at_the_repl(host).copy(dict.fromkeys(FILE_NAMES, log))
    power_up(host)
    host.run(1.2)
    deployed.time_to_stop_s(host, shaken, "force limit")
    power_up(host)
    shown = look(host)
    assert shown.trip == "force limit"
    assert replace(shown.log, trips=(), spells=()) == type(shown.log)(0, 0, 0, False, (), ())
    assert len(shown.log.trips) == len(shown.log.spells) == 1


def test_the_longest_controller_fits_the_heap_and_the_watchdogs_time(host):
    usual = host.controllers[0]
    room = 4 * messages.MOST_STORED_WORDS[CONTROLLER_FILE] - len(usual.to_json())
    longest = structs.replace(usual, law=usual.law | {"outputs": [1 / 3] * (room // 19)})
    host.pico.port_open = True
    deployed.deploy(host, longest)
    assert look(host).controlling and host.deployment.running == longest
    assert not host.pico.resets
