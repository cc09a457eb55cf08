"""Force control through the firmware, the link and the recorder."""

import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mrdamper
from mrdamper.board.force_control.arming import StreamedForce
from mrdamper.board.force_control.control_session import ControlSession
from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.stream.control_replay import check_control_replay
from mrdamper.board.stream.events import ControlStarted, Snapshot
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.board.stream.recording import open_recording
from mrdamper.board.stream.replay_check import check_replay
from mrdamper.errors import InputError, RunError
from mrdamper.models.model_file import load_model, save_model
from mrdamper.models.published import spencer_1997
from mrdamper.warning import CodedWarning
from mrdamper_core import state as layout
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.rig import Rig
from tests.cases.control import (
    LAWS,
    MOTIONS,
    Case,
    fitted_bench,
    harder_cases,
    outcomes_of,
    spencer_tracker_model,
    twelve_cases,
)

SPENCER = BENCHES["spencer"]
SINE = "move sine 6 2"
DASHPOT = ("control", "--damping", 9, "--out", "run.mrd")


@pytest.fixture
def fitted(data):
    return mrdamper.fit(mrdamper.read_record(data / "clean/dyke-random.csv"), "series-plus").model


@contextmanager
def controlling(law=LAWS["9 v"]):
    with mrdamper.connect(silence_s=60) as board, LiveRun(board) as run:
        session = ControlSession(run, law, spencer_tracker_model())
        run.start_recording("run.mrd")
        run.start(steering=session)
        assert session.wait_until_controlling(60), run.error
        yield run, session


def wait_until(condition):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.005)


@pytest.mark.parametrize("rate_hz", [500, 1000])
def test_an_unknown_damper_is_identified_and_controlled(virtual, cli, rate_hz):
    _, machine = virtual(SINE, bench=SPENCER)
    ran = cli(*DASHPOT, "--seconds", 3, "--rate", rate_hz, "--json", "--save-model", "model.json")
    result, recording = ran.json, open_recording("run.mrd")
    assert "identified first" in ran.err
    assert (result["identified"], result["complete"], result["warnings"]) == (True, True, [])
    assert result["tracking_error_percent"] < 5
    assert machine.duty == 0

    (started,) = recording.events(ControlStarted)
    (run,) = unbroken_runs(recording.blocks())
    assert (started.law["damping_n_s_mm"], len(run) - started.sample) == (9, 3 * rate_hz)
    x_mm, lag = run.displacement_mm, rate_hz // 500
    velocity_mm_s = (np.roll(x_mm, -lag) - np.roll(x_mm, lag)) / 0.004
    late = slice(started.sample + rate_hz // 5, -lag)
    assert np.std(run.wanted_force_n[late] - 9 * velocity_mm_s[late]) < 10
    assert np.std(run.force_n[late] - 9 * velocity_mm_s[late]) < 0.1 * np.std(run.force_n[late])
    assert 1 < run.commanded_drive[late].max() <= 2.25

    replayed = check_control_replay(recording.blocks())
    assert (replayed.is_exact, replayed.compared) == (True, 3 * rate_hz)
    assert check_replay(recording.blocks()).is_exact
    sums = [
        it.state[layout.SUMMED_SAMPLES :]
        for it in recording.events(Snapshot)
        if started.sample <= it.sample < len(run)
    ]
    assert len(sums) > 3
    assert not np.ptp(sums, axis=0).any()
    assert load_model("model.json").needs_drive


def test_with_a_model_it_starts_at_rest_and_keeps_the_coil_off(virtual, cli):
    virtual("move hold 2", bench=SPENCER)
    save_model(spencer_1997(), "model.json")
    flags = "--stiffness", -54, "--friction", 540, "--model", "model.json"
    result = cli(*DASHPOT, *flags, "--seconds", 2, "--json").json
    assert (result["identified"], result["tracking_error_percent"]) == (False, None)
    assert result["tracking"]["mean_drive"] == 0


@pytest.mark.parametrize(("law", "highest"), [((), 0.5), (("--damping", 20), 2.25)])
def test_a_least_drive_is_a_floor_or_else_steady_and_replays(virtual, cli, law, highest):
    virtual(SINE, bench=SPENCER)
    save_model(spencer_1997(), "model.json")
    flags = "--least-drive", 0.5, "--model", "model.json", "--seconds", 1, "--out", "run.mrd"
    assert cli("control", *law, *flags, "--max-drive", 0.4).code == 2
    assert cli("control", *law, *flags, "--max-drive", 2.25, "--json").json["complete"]
    blocks = list(open_recording("run.mrd").blocks())
    drive = next(unbroken_runs(blocks)).commanded_drive
    assert (np.nanmin(drive), np.nanmax(drive)) == pytest.approx((0.5, highest), abs=0.001)
    assert check_control_replay(blocks).is_exact


def test_limits_on_the_drive_and_its_power_hold(virtual, cli):
    virtual(SINE, bench=SPENCER)
    save_model(spencer_1997(), "model.json")
    flags = "--model", "model.json", "--max-drive", 1, "--max-power", 25
    result = cli(*DASHPOT, *flags, "--seconds", 2, "--json").json
    (run,) = unbroken_runs(open_recording("run.mrd").blocks())
    assert run.drive.max() < 1.01
    assert 0.2 < np.nanmean(run.commanded_drive**2) <= 0.2501
    assert "power-limited" in result["warning_codes"]


def test_the_cautious_first_try_stays_within_all_its_limits(virtual, cli):
    virtual(SINE, bench=SPENCER, fast=False)
    limits = "--max-drive", 2, "--max-power", 10, "--force-limit", 750
    result = cli(
        "control", "--damping", 5, "--out", "run.mrd", *limits, "--seconds", 1, "--json"
    ).json
    (run,) = unbroken_runs(open_recording("run.mrd").blocks())
    assert (result["complete"], result["warning_codes"]) == (True, ["drive-limited"])
    assert result["tracking_error_percent"] < 10
    assert 600 < np.abs(run.force_n).max() < 750
    assert (np.cumsum((run.drive / 2) ** 2) <= 0.1 * np.arange(1, len(run) + 1)).all()


def test_a_trip_ends_the_command_with_its_cause(virtual, cli):
    _, machine = virtual(SINE, bench=SPENCER)
    save_model(spencer_1997(), "model.json")
    ran = cli(*DASHPOT, "--model", "model.json", "--force-limit", 600, "--seconds", 5)
    assert (ran.code, machine.duty) == (1, 0)
    assert "force passed its limit" in ran.err


@pytest.mark.parametrize(
    ("command", "cause"), [("strength -1", "wrong sign"), ("move hold 0", "not moving")]
)
def test_a_rig_that_cannot_be_identified_is_never_driven(virtual, cli, command, cause):
    rig, _ = virtual(SINE if "strength" in command else command, bench=SPENCER)
    rig.actuator.strength = -1 if "strength" in command else 1
    Path("run.mrd").write_text("yesterday's")
    ran = cli(*DASHPOT, "--seconds", 1, "--overwrite")
    assert (ran.code, Path("run.mrd").read_text()) == (2, "yesterday's")
    assert cause in ran.err
    (run,) = unbroken_runs(open_recording("run-2.mrd").blocks())
    assert run.drive.max() < 0.01


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (
            replace(spencer_1997(), warnings=(CodedWarning("x", "Bad.", withdraws_trust=True),)),
            "cannot be trusted",
        ),
        (replace(spencer_1997(), parameters=spencer_1997().at_drive(1)), "not depend on the drive"),
        (replace(spencer_1997(), drive_unit="A"), "calibrated in V"),
    ],
)
def test_a_model_that_cannot_serve_is_refused(virtual, cli, tmp_path, model, cause):
    virtual(SINE, bench=SPENCER)
    save_model(model, "model.json")
    ran = cli(*DASHPOT, "--model", "model.json", "--seconds", 1)
    assert ran.code == 2
    assert cause in ran.err
    assert not (tmp_path / "run.mrd").exists()


def test_a_law_is_needed(cli):
    ran = cli("control", "--seconds", 1, "--out", "run.mrd")
    assert ran.code == 2
    assert "Give a law" in ran.err


def test_a_drive_of_zero_stops_control_and_any_other_is_refused(virtual):
    _, machine = virtual(SINE, bench=SPENCER)
    with controlling() as (run, session):
        with pytest.raises(RunError, match="controlling"):
            run.board.set_drive(1)
        run.board.set_drive(0)
        assert run.wait(60)
    assert (run.error, session.is_complete, machine.duty) == (None, False, 0)
    assert check_control_replay(open_recording("run.mrd").blocks()).is_exact


@pytest.mark.parametrize("is_reset", [False, True])
def test_a_reconnection_never_restarts_control(virtual, is_reset):
    _, machine = virtual(SINE, bench=SPENCER, fast=False)
    with mrdamper.connect(silence_s=60) as board, LiveRun(board) as run:
        session = ControlSession(run, LAWS["9 v"], spencer_tracker_model())
        # Once it is armed, the session is left out: the board alone must stay stopped.
        run.start(steering=lambda block: session.is_controlling or session(block))
        assert session.wait_until_controlling(60)
        wait_until(lambda: machine.duty)
        if is_reset:
            machine.reset()
        else:
            machine.unplug()
            wait_until(lambda: not board.is_linked)
            machine.plug()
        wait_until(lambda: run.view.status().latest.control_counts is None)
        back = run.view.status().next_sample
        wait_until(lambda: run.view.status().next_sample > back + 300)
        assert (run.view.status().latest.control_counts, machine.duty) == (None, 0)


def test_a_streamed_force_is_followed_until_it_stops(virtual):
    _, machine = virtual(SINE, bench=SPENCER, fast=False)
    with controlling(StreamedForce(patience_s=2)) as (run, session):
        while run.view.status().next_sample < session.first_sample + 700:
            session.want(500)
        assert run.wait(60)
        assert not session.want(500)
    assert "wanted force" in str(run.error)
    assert machine.duty == 0
    blocks = list(open_recording("run.mrd").blocks())
    (whole,) = unbroken_runs(blocks)
    is_held = (np.abs(whole.wanted_force_n - 500) < 1) & (np.gradient(whole.displacement_mm) > 0.1)
    assert np.median(whole.force_n[is_held]) == pytest.approx(500, abs=15)
    assert check_control_replay(blocks).is_exact


@pytest.mark.soak
def test_a_minute_of_control_leaves_the_saved_model_as_good_as_it_was(virtual, cli):
    virtual(SINE, bench=SPENCER)
    started_s = cli(*DASHPOT, "--seconds", 60, "--json").json["control_started_s"]
    other = Rig(SPENCER, MOTIONS["noise"]).trial()
    before, after = (
        np.std(mrdamper.learnt_in("run.mrd", at_s).model().simulate(other) - other.force_n)
        for at_s in (started_s, None)
    )
    assert after <= 1.1 * before


@pytest.mark.soak
@pytest.mark.parametrize(("damper", "tuned_pi_percent"), [("spencer", 4.9), ("fitted", 6.3)])
def test_the_twelve_cases_beat_a_pi_that_is_tuned_for_each(request, damper, tuned_pi_percent):
    model = request.getfixturevalue("fitted") if damper == "fitted" else spencer_1997()
    cases = twelve_cases(model, fitted_bench(model) if damper == "fitted" else SPENCER)
    errors = [outcome.error_percent for outcome in outcomes_of(cases, 4).values()]
    assert np.exp(np.mean(np.log(errors))) < tuned_pi_percent
    assert max(errors) < 11


def test_the_tracker_does_not_drift():
    """With its preload, Spencer's model would itself wind up."""
    damper = spencer_1997(x0_mm=0)
    bench = replace(SPENCER, damper=lambda: mrdamper.Simulator(damper))
    case = {"dashpot": Case(damper, bench, MOTIONS["sine"], LAWS["9 v"], is_given=True)}
    short, long = (outcomes_of(case, seconds)["dashpot"].error_percent for seconds in (4, 30))
    assert long < 1.1 * short


@pytest.mark.soak
def test_a_vehicles_damper_is_tracked_within_12_percent_and_each_error_is_reported_truly(fitted):
    outcomes = outcomes_of(harder_cases(fitted), 8)
    assert outcomes["asymmetric"].error_percent < 12
    assert outcomes["asymmetric, from its model"].error_percent < 12
    for outcome in outcomes.values():
        assert outcome.reported_percent == pytest.approx(outcome.error_percent, abs=2)


def test_the_library_reuses_an_identified_model_only_for_its_own_highest_drive(virtual):
    virtual(SINE, bench=SPENCER)
    model, law = spencer_tracker_model(), LAWS["9 v"]
    with mrdamper.connect(silence_s=60) as board:
        with pytest.raises(InputError, match=r"up to 2\.25 V"):
            mrdamper.control_force(board, "low.mrd", law, 1, model=model, max_drive=1)
        first = mrdamper.control_force(board, "first.mrd", law, 1, model=model)
        second = mrdamper.control_force(board, "second.mrd", law, 1, model=first.model)
    assert (second.as_dict()["identified"], second.tracking.seconds) == (False, 1)
    assert second.tracking.error_percent < 5
    assert "damping 9 N s/mm" in repr(second)
    assert second.plot().axes
