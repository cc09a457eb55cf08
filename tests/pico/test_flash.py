"""`mrdamper flash` through a real port and mpremote, onto the emulated Pico."""

from contextlib import contextmanager

import numpy as np
import pytest

from mrdamper import (
    Law,
    check_replay,
    connect,
    deploy,
    open_recording,
    show_deployment,
    spencer_1997,
)
from mrdamper.board.flashing.firmware_files import MAIN, SETTINGS, firmware_files
from mrdamper.board.flashing.flash import flash
from mrdamper.board.flashing.repl import board_repl
from mrdamper.io.read import read_record
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.pico.leads import Leads
from mrdamper_hil.pico.lockstep import LockstepHost
from mrdamper_hil.pico.machine import PicoMachine
from mrdamper_hil.playback import Playback
from mrdamper_hil.rig import Rig
from mrdamper_hil.virtual.board import VirtualBoard

THEIR_MAIN = b"import time\nwhile True:\n    time.sleep_ms(50)\n"


@contextmanager
def pico_behind_a_port(source, **options):
    machine = PicoMachine(source, fast=True, **options)
    with VirtualBoard(runtime="pico", fast=True, machine=machine) as board:
        yield board


@pytest.fixture
def board(rig):
    with pico_behind_a_port(rig) as board:
        yield board


def read_file(port, path):
    with board_repl(port) as repl:
        return repl.read(path)


def as_toml(settings):
    def value(it):
        if isinstance(it, dict):
            return "{" + ", ".join(f"{key} = {value(each)}" for key, each in it.items()) + "}"
        return repr(it)

    return "".join(f"{key} = {value(it)}\n" for key, it in settings.items())


def test_flash_onto_blank_micropython_then_record_through_either_sensor(
    cli, data, blank_flash, tmp_path
):
    dyke = read_record(data / "clean" / "dyke-random.csv")
    playback, every_file = Playback(dyke), len(firmware_files("armv6m")) - 1
    with pico_behind_a_port(playback, blank=True) as board:
        for sensor, copied, tolerance_n in (("ads131m0x", every_file, 0.01), ("adc", 0, 30)):
            leads = Leads(playback, sensor)
            leads.connect(board.machine.pico)
            (settings := tmp_path / "board.toml").write_text(as_toml(leads.board_settings()))
            flashed = cli("flash", "--port", board.port, "--settings", settings, "--json").json
            assert flashed["sensor_works"] and flashed["architecture"] == "armv6m"
            assert flashed["files_copied"] == copied
            assert ("calibrate" in " ".join(flashed["warnings"])) == (sensor == "adc")
            with connect(board.port) as connection:
                connection.store_calibration(leads.calibration())

            out = tmp_path / f"{sensor}.mrd"
            arguments = ["--port", board.port, "--seconds", playback.seconds, "--out", out]
            recorded = cli("record", *arguments, "--json").json
            assert (recorded["samples"], recorded["lost_samples"]) == (len(dyke), 0)
            assert recorded["worst_step_us"] <= 600
            blocks = list(open_recording(out).blocks())
            replayed = check_replay(blocks)
            assert replayed.is_exact and replayed.compared == len(dyke)
            force_n = np.concatenate([block.force_n for block in blocks])
            assert np.abs(force_n - dyke.force_n).max() < tolerance_n
            assert recorded["methods"]["rls"]["one_step_rmse_n"] < recorded["persistence_rmse_n"]


def test_flash_and_the_repl_work_after_the_watchdog_was_armed(board):
    with connect(board.port) as connection:
        calibration = connection.calibration
        connection.set_drive(5)
        list(connection.stream(0.1))
        assert board.duty > 0
    pico = board.machine.pico
    with board_repl(board.port) as repl:
        assert repl.error_from("import time; time.sleep(1)") is None  # twice the watchdog's time
        repl.write("mrdamper_board/from_an_older_release.mpy", b"M")
        repl.write("mrdamper_core/crc.mpy", b"M")
    flashed = flash(board.port)
    assert (flashed.files_copied, flashed.sensor_works, flashed.warnings) == (1, True, ())
    with connect(board.port) as connection:
        assert connection.calibration == calibration
    assert read_file(board.port, "mrdamper_board/from_an_older_release.mpy") is None
    assert pico.resets == 0


def test_flash_keeps_a_deployment(blank_flash):
    with pico_behind_a_port(Rig(BENCHES["spencer"])) as board:
        with connect(board.port) as connection:
            deploy(connection, Law(damping_n_s_mm=9), spencer_1997(), max_power_percent=50)
        board.set_enable(True)
        with board_repl(board.port) as repl:
            assert not board.duty
            repl.write("mrdamper_core/crc.mpy", b"M")
        assert flash(board.port).sensor_works
        with connect(board.port) as connection:
            assert show_deployment(connection).controlling
        assert board.machine.pico.resets == 0


@pytest.mark.parametrize("is_streaming", [False, True])
def test_mpremotes_own_greeting(rig, is_streaming):
    with LockstepHost(rig) as host:
        if is_streaming:
            host.start()
        host.pico.write(b"\r\x03\r\x01")
        assert host.pico.run(0.3).endswith(b"raw REPL; CTRL-B to exit\r\n>")


def test_someone_elses_main_is_kept(board, cli):
    with board_repl(board.port) as repl:
        repl.write(MAIN, THEIR_MAIN)
        repl.restart()
    refused = cli("flash", "--port", board.port)
    assert refused.code == 2 and "--replace-main" in refused.err
    assert read_file(board.port, MAIN) == THEIR_MAIN
    backup = cli("flash", "--port", board.port, "--replace-main", "--json").json["main_backup"]
    assert read_file(board.port, backup) == THEIR_MAIN


def test_an_interrupted_flash_carries_on(board):
    with board_repl(board.port) as repl:
        for name in ("state", "crc", "framing"):
            repl.remove(f"mrdamper_core/{name}.mpy")

    def interrupt(stage, fraction):
        if stage == "Copying" and fraction > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        flash(board.port, progress=interrupt)
    board.reset()
    assert read_file(board.port, MAIN) is None  # so half a firmware never runs
    flashed = flash(board.port)
    assert (flashed.files_copied, flashed.sensor_works, flashed.calibrated) == (2, True, True)


def test_settings_that_the_board_refuses_change_nothing(board, cli, tmp_path):
    before = read_file(board.port, SETTINGS)
    (settings := tmp_path / "board.toml").write_text("[force]\ngain = 100\n")
    refused = cli("flash", "--port", board.port, "--settings", settings)
    assert refused.code == 2 and "[force] gain must be one of" in refused.err
    with connect(board.port) as connection:
        assert sum(map(len, connection.stream(0.05))) == 25
    assert read_file(board.port, SETTINGS) == before


def test_a_board_with_no_converter_yet_is_flashed_and_its_fault_named(board, cli, tmp_path):
    board.machine.pico.break_converter("absent")
    flashed = cli("flash", "--port", board.port, "--json").json
    assert not flashed["sensor_works"] and "absent" in flashed["warnings"][0]
    failed = cli("record", "--port", board.port, "--seconds", 1, "--out", tmp_path / "run.mrd")
    assert failed.code == 1 and "The converter is absent" in failed.err


def test_an_encoder_is_flashed_calibrated_and_recorded(board, cli, tmp_path):
    (settings := tmp_path / "board.toml").write_text("[pins]\nencoder = [2, 3]\ntrigger = 14\n")
    flashed = cli("flash", "--port", board.port, "--settings", settings, "--json").json
    assert flashed["sensor_works"] and "encoder" in flashed["warnings"][0]
    sensitivities = ["--displacement-sensitivity", "5um/count", "--force-sensitivity", "10N/V"]
    assert cli("calibrate", "--port", board.port, "--reset", *sensitivities).code == 0

    # The emulator belongs to the board's thread, so the motion is queued from there.
    machine, advance = board.machine, board.machine.advance

    def move_then_advance(*arguments):
        machine.advance = advance
        machine.pico.move_encoder(machine.pico.time_s + np.array([0, 0.001]), [0, -400])
        return advance(*arguments)

    machine.advance = move_then_advance
    out = tmp_path / "run.mrd"
    assert cli("record", "--port", board.port, "--seconds", 0.1, "--out", out).code == 0
    assert read_record(out).displacement_mm[-1] == pytest.approx(-2)


def test_the_demo_runs_on_the_pico(cli, blank_flash, tmp_path):
    arguments = ["--runtime", "pico", "--fast", "--no-browser", "--seconds", 1, "--json"]
    result = cli("demo", *arguments, "--out", tmp_path / "run.mrd").json
    assert (result["runtime"], result["samples"], result["lost_samples"]) == ("pico", 500, 0)
    assert result["methods"]["rls"]["one_step_rmse_n"] < result["persistence_rmse_n"]
