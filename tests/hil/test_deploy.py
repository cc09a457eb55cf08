"""`deploy`, and every other command on a board that has been deployed."""

import json
import time
from dataclasses import replace

import numpy as np
import pytest

import mrdamper
from mrdamper import InputError, Law, Scale, deploy, show_deployment, spencer_1997
from mrdamper.board.stream.events import ControlStarted
from mrdamper.warning import CodedWarning
from mrdamper_hil import signals
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.guest import exchange
from mrdamper_hil.rig import Rig
from tests.needs import ROOT

DASHPOT = Law(damping_n_s_mm=9)


class TimedRig(Rig):
    """Spencer's damper, with the duty that it had at each sample."""

    def __init__(self, motion=None):
        self.duties = []
        super().__init__(BENCHES["spencer"], motion or signals.sine(6, 2))

    def read(self, count, duty):
        self.duties += [duty] * count
        return super().read(count, duty)

    def next_duties(self, seconds):
        first, deadline_s = len(self.duties), time.monotonic() + 30 + 3 * seconds
        while len(self.duties) < first + 500 * seconds:
            assert time.monotonic() < deadline_s
            time.sleep(0.01)
        return np.array(self.duties[first:])

    def is_driven(self):
        self.next_duties(0.1)
        return self.next_duties(0.5).any()


@pytest.fixture
def rig():
    return TimedRig()


@pytest.fixture
def model(tmp_path):
    mrdamper.save_model(spencer_1997(), tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.fixture
def deployed(virtual, rig, monkeypatch):
    def start(law=DASHPOT, runtime="micropython", fast=False, source=rig, **options):
        bench = virtual(source, runtime=runtime, fast=fast)
        monkeypatch.setenv("MRDAMPER_PORT", bench.port)
        with mrdamper.connect(bench.port) as board:
            deploy(board, law, spencer_1997(), **{"max_power_percent": 100} | options)
        bench.set_enable(True)
        return bench

    return start


@pytest.mark.parametrize("runtime", ["micropython", "cpython"])
def test_from_deploy_to_remove(cli, virtual, rig, model, monkeypatch, runtime):
    bench = virtual(rig, runtime=runtime, fast=False)
    monkeypatch.setenv("MRDAMPER_PORT", bench.port)
    assert not cli("deploy", "--show", "--json").json["deployed"]
    limits = "--max-power", 50, "--max-drive", 1.5, "--force-limit", 2000
    stored = cli("deploy", "--damping", 9, "--model", model, *limits, "--json").json
    assert stored["deployed"] and not stored["controlling"] and not any(rig.duties)

    bench.set_enable(True)
    bench.unplug()
    bench.reset()
    drive = rig.next_duties(3) * rig.bench.coil.full_duty
    assert 1.4 < drive.max() < 1.5001 and bench.led
    bench.plug()
    rig.load_n = 3000
    assert not rig.is_driven()
    rig.load_n = 0
    bench.reset()
    shown = cli("deploy", "--show", "--json").json
    assert (shown["controlling"], shown["trip"]) == (False, "force limit")
    assert shown["warning_codes"] == ["trip"] and not rig.is_driven()
    assert cli("deploy", "--clear-trip", "--json").json["controlling"] and rig.is_driven()

    removed = cli("deploy", "--remove", "--json").json
    assert not removed["deployed"] and removed["log"]["trip_count"] == 1 and not bench.duty
    bench.reset()
    with mrdamper.connect() as board:
        assert board.deployment is None
        board.set_drive(1)


def test_what_deploy_refuses_leaves_the_board_as_it_was(cli, deployed, rig, model, tmp_path):
    deployed()
    doubt = CodedWarning("poor-fit", "It misses.", withdraws_trust=True)
    doubted = replace(spencer_1997(), warnings=(doubt,))
    mrdamper.save_model(doubted, tmp_path / "doubted.json")
    for flags in (
        [],
        ["--damping", 5, "--model", model],
        ["--damping", 5, "--max-power", 50],
        ["--model", model, "--max-power", 50],
        ["--damping", 5, "--model", tmp_path / "doubted.json", "--max-power", 50],
        ["--damping", 5, "--model", model, "--max-power", 50, "--max-drive", 30],
        ["--least-drive", 2, "--model", model, "--max-power", 10],
        ["--damping", 5, "--model", model, "--max-power", 50, "--damper-name", "left"],
        ["--show", "--remove"],
    ):
        assert cli("deploy", *flags).code == 2, flags
    shown = cli("deploy", "--show", "--json").json
    assert shown["controlling"] and shown["law"]["damping_n_s_mm"] == 9


def test_a_system_replaces_a_running_controller_but_not_its_rate(cli, deployed, tmp_path):
    deployed()
    car = "--system", ROOT / "examples" / "quarter-car.toml", "--max-power", 60, "--json"
    stored = cli("deploy", *car).json
    assert stored["controlling"] and stored["law"]["outputs"]
    assert cli("deploy", *car, "--rate", 1000).code == 2
    cli("deploy", "--remove")
    assert cli("deploy", *car, "--rate", 1000).json["law"]["rate_hz"] == 1000
    assert (
        cli("record", "--seconds", 0.1, "--out", tmp_path / "a.mrd", "--json").json["samples"]
        == 100
    )


def test_a_host_records_without_stopping_it_and_may_not_drive(cli, deployed, rig, model, tmp_path):
    deployed()
    first = len(rig.duties)
    recorded = cli("record", "--seconds", 1, "--out", tmp_path / "run.mrd", "--json").json
    assert (recorded["samples"], recorded["lost_samples"]) == (500, 0)
    recording = mrdamper.open_recording(tmp_path / "run.mrd")
    replay = mrdamper.check_control_replay(recording.blocks())
    assert replay.is_exact and replay.compared > 490
    assert recording.events(ControlStarted)[0].law["damping_n_s_mm"] == 9

    out = "--out", tmp_path / "refused.mrd"
    for line in (
        ["sweep", "levels", "--levels", "0,1V", *out],
        ["control", "--damping", 5, "--model", model, "--seconds", 1, *out],
        ["record", "--seconds", 1, "--rate", 1000, *out],
        ["calibrate", "--coil-max", "2V"],
        ["calibrate", "--zero"],
        ["selftest"],
    ):
        ran = cli(*line)
        assert ran.code == 2 and "deploy --remove" in " ".join(ran.err.split()), line
    assert not out[1].exists()
    with mrdamper.connect() as board, pytest.raises(InputError):
        board.set_drive(1)
    shown = cli("deploy", "--show", "--json").json
    assert shown["controlling"] and not shown["log"]["trip_count"]
    pauses = np.diff(np.flatnonzero(rig.duties[first:]))
    assert pauses.max() < 125  # a quarter of the sine's cycle


def test_coil_off_from_a_host_stays_until_the_switch_is_worked(deployed, rig):
    bench = deployed()
    with mrdamper.connect() as board:
        board.set_drive(0)
    assert not rig.is_driven()
    bench.reset()
    assert not rig.is_driven()
    for is_closed in (False, True):
        bench.set_enable(is_closed)
    assert rig.is_driven()


def test_a_recording_goes_on_through_a_pulled_cable_and_a_reset(deployed, connect):
    bench = deployed()
    board = connect(bench.port)
    blocks = list(board.stream(0.3))
    for mishap in (lambda: (bench.unplug(), time.sleep(0.3), bench.plug()), bench.reset):
        mishap()
        blocks += board.stream(2.5)
        assert show_deployment(board).controlling
    replay = mrdamper.check_control_replay(blocks)
    assert replay.is_exact and replay.compared > 500


def test_a_new_calibration_halts_it_and_the_old_one_lets_it_go_on(cli, deployed, rig):
    bench = deployed()
    bench.set_enable(False)
    checks = json.loads(cli("selftest", "--json").out)["checks"]
    assert not [it for it in checks if not it["passed"]]
    assert cli("deploy", "--show", "--json").json["problem"] is None
    changed = cli("calibrate", "--coil-max", "2V", "--json").json
    assert "deployment-halted" in changed["warning_codes"]
    bench.set_enable(True)
    bench.reset()
    shown = cli("deploy", "--show", "--json").json
    assert (shown["controlling"], shown["problem"]) == (False, "calibration changed")
    assert not bench.duty
    with mrdamper.connect() as board:
        board.store_calibration(rig.calibration)
    assert rig.is_driven()


@pytest.mark.parametrize(
    ("files", "problem", "trip"), [("*.ctl", "damaged", None), ("*.log", None, "log failed")]
)
def test_nothing_runs_from_a_damaged_file(deployed, files, problem, trip):
    """Not the controller before it either. A damaged log may have lost a trip, and so is one."""
    bench = deployed()
    with mrdamper.connect() as board:
        deploy(board, DASHPOT, spencer_1997(), max_power_percent=50)
    for path in bench.machine.folder.glob(files):
        contents = bytearray(path.read_bytes())
        contents[len(contents) // 2] ^= 1
        path.write_bytes(contents)
    bench.reset()
    with mrdamper.connect() as board:
        shown = show_deployment(board)
    assert (shown.controlling, shown.problem, shown.trip) == (False, problem, trip)
    assert not bench.duty


def test_a_controller_that_replays_to_other_bits_does_not_run(deployed, connect):
    bench = deployed()
    board = connect(bench.port)
    controller = board.deployment.controller
    controller.replay.words[-1] ^= 1
    board.store_controller(controller)
    shown = show_deployment(board)
    assert (shown.controlling, shown.problem) == (False, "firmware changed")


@pytest.mark.parametrize("is_calibrated", [True, False])
def test_with_no_load_cell_its_input_may_read_anything(deployed, rig, is_calibrated):
    if not is_calibrated:
        in_volts = Scale(rig.channels["force"].volts_per_count)
        rig.calibration = replace(rig.calibration, force=in_volts)
    rig.load_n = 1e6
    deployed(load_cell=False, force_limit_n=1500)
    rig.next_duties(1.5)
    with mrdamper.connect() as board:
        shown = show_deployment(board)
    assert shown.controlling and shown.force_trips["force limit"] == "model's force"
    (spell,) = shown.log.spells
    assert spell.strength is None
    assert spell.peak_force_n == pytest.approx(9 * 6 * 4 * np.pi, rel=0.15)


def test_the_log_has_each_spells_peaks_and_energy_after_a_power_cut(deployed):
    rig = TimedRig(lambda time_s: 0 * time_s)
    bench = deployed(source=rig, fast=True)
    lengths_s = []
    for stroke_mm in (6, 4):
        first = len(rig.duties)
        rig.move(signals.sine(stroke_mm, 2))
        rig.next_duties(6)
        rig.move(lambda time_s: 0 * time_s)
        lengths_s.append((len(rig.duties) - first) / 500)
        rig.next_duties(2)
    time.sleep(0.2)
    bench.reset()
    with mrdamper.connect() as board:
        log = show_deployment(board).log
    assert log.hours > sum(lengths_s) / 3600 and log.spell_count == 2
    for spell, stroke_mm, length_s in zip(log.spells, (6, 4), lengths_s, strict=True):
        speed_mm_s = 4 * np.pi * stroke_mm
        assert spell.seconds == pytest.approx(length_s, abs=1)
        assert spell.peak_stroke_mm == pytest.approx(stroke_mm, rel=0.05)
        assert spell.peak_speed_mm_s == pytest.approx(speed_mm_s, rel=0.1)
        assert spell.peak_force_n == pytest.approx(9 * speed_mm_s, rel=0.15)
        assert spell.energy_j == pytest.approx(9 * speed_mm_s**2 / 2 * length_s / 1000, rel=0.1)
        assert spell.strength == pytest.approx(1, abs=0.1) and not spell.lasting_loss


def test_a_lasting_loss_is_marked_and_a_recovery_withdraws_it(cli, deployed, rig):
    bench = deployed(fast=True)
    for strength, seconds, is_lost in ((0.6, 18, True), (1, 18, False)):
        rig.actuator.strength = strength
        rig.next_duties(seconds)
        shown = cli("deploy", "--show", "--json").json
        assert shown["controlling"] and shown["log"]["lasting_loss"] == is_lost
        assert shown["warning_codes"] == ["lasting-loss"] * is_lost
        if is_lost:
            deadline_s = time.monotonic() + 30
            while bench.led:  # until it winks
                assert time.monotonic() < deadline_s
                time.sleep(0.01)


@pytest.mark.parametrize("seconds", [60, pytest.param(3600, marks=pytest.mark.soak)])
def test_a_long_run_with_no_host_allocates_nothing(deployed, monkeypatch, seconds):
    """The heap is locked, so an allocation would end in a trip. The log is saved in the pauses."""
    # Samples then go in batches. The rig sees the duty late, so the drive's band is narrow.
    monkeypatch.setattr(exchange, "MAY_DRIVE", exchange.IS_READING)
    rig = TimedRig(lambda time_s: 6 * np.sin(4 * np.pi * time_s) * (time_s % 10 < 6))
    deployed(replace(DASHPOT, least_drive=0.5), source=rig, fast=True, max_drive=0.8)
    assert np.ptp(rig.next_duties(seconds + 1))
    with mrdamper.connect() as board:
        shown = show_deployment(board)
    assert shown.controlling and not shown.log.trip_count
    assert shown.log.hours >= seconds / 3600 and shown.log.spell_count >= seconds // 10
