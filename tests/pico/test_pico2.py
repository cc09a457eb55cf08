"""The Pico's checks on an emulated Pico 2, whose registers are elsewhere."""

import pytest

from mrdamper.board.stream.replay_check import check_replay
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.toolchain import micropython
from mrdamper_hil.pico import machine, tools
from mrdamper_hil.pico.image import PICO_2
from mrdamper_hil.pico.lockstep import LockstepHost
from tests.needs import need
from tests.pico import test_alignment, test_coil, test_encoder, test_suspend
from tests.pico.converter_filter import filtered
from tests.pico.test_emulator import RP2350_ARM, uf2

pytestmark = pytest.mark.soak


@pytest.fixture(autouse=True)
def every_pico_is_a_pico_2(monkeypatch, tmp_path):
    missing = tools.missing_packages(model=PICO_2)
    need(not missing, f"the emulated Pico 2: apt install {' '.join(missing)}")
    (image := tmp_path / "pico2.uf2").write_bytes(uf2(tools.blank_flash(model=PICO_2), RP2350_ARM))
    monkeypatch.setattr(machine, "blank_flash", lambda _: tools.blank_flash(image))


@pytest.mark.parametrize(("sensor", "regressor"), [("ads131m0x", "physical"), ("adc", "paper")])
def test_it_streams_the_hosts_own_bits(rig, sensor, regressor):
    with LockstepHost(rig, sensor) as host:
        host.start(settings=EstimatorSettings(regressor=regressor))
        host.run(0.4)
    replayed = check_replay(host.blocks)
    assert host.description.board == "Pico 2"
    assert replayed.is_exact and replayed.compared > 150
    assert host.health.lost_samples == 0


@pytest.mark.parametrize("sensor", ["ads131m0x", "adc"])
def test_the_firmware_runs_as_viper_too_as_it_must_on_its_risc_v_cores(rig, monkeypatch, sensor):
    monkeypatch.setattr(micropython, "THUMB", ())
    monkeypatch.setattr(machine, "firmware_files", machine.firmware_files.__wrapped__)
    test_it_streams_the_hosts_own_bits(rig, sensor, "physical")


def test_the_encoder(rig):
    with LockstepHost(rig, settings=test_encoder.SETTINGS) as host:
        host.start()
        assert test_encoder.move(host, 200_000, [0, 3000, -2000, -1999, -2001, 77]) == 77
        assert abs(test_encoder.spring_loop_share(host, 500, filtered)) < 0.005


def test_the_trigger(rig):
    test_alignment.test_each_edge_marks_the_sample_in_which_a_force_at_that_instant_shows(rig, 500)


def test_the_force_limit_while_usb_is_suspended(rig):
    test_suspend.test_sampling_goes_on_the_limit_trips_and_the_stream_resumes(rig, "ads131m0x")


def test_ctrl_c_stops_the_coil_and_the_watchdog(rig):
    with LockstepHost(rig) as host:
        test_coil.test_ctrl_c_which_also_stops_the_watchdog(host)
