"""What `simulate` trusts, what it withholds trust from, and what it refuses."""

from dataclasses import replace

import numpy as np
import pytest

from mrdamper.control.law import Law
from mrdamper.control.tracker import Tracker
from mrdamper.errors import InputError
from mrdamper.models.damper import DamperModel, FittedRange, Scatter
from mrdamper.models.model_file import save_model
from mrdamper.models.published import spencer_1997
from mrdamper.structures.simulation.own_law import Drive
from mrdamper.structures.simulation.simulate import simulate_system
from mrdamper.structures.system.dampers import dashpot
from mrdamper.structures.system.description import load_structure
from mrdamper.warning import CodedWarning
from mrdamper_core import control_state as at
from tests.structures.systems import CAR, EXAMPLE, FRAME, SHORT, posterior_of


def seen(position_mm=10, velocity_mm_s=500, drive=(0, 2.25)):
    return FittedRange(
        position_mm=(-position_mm, position_mm),
        velocity_mm_s=(-velocity_mm_s, velocity_mm_s),
        force_n=(-9, 9),
        rate_hz=(500, 500),
        drive=drive,
    )


def passive(model, **options):
    return simulate_system(replace(load_structure(EXAMPLE, model), law=None), SHORT, **options)


def verdicts(run):
    return {name: case["trusted"] for name, case in run.as_dict()["cases"].items()}


def test_only_the_case_that_goes_far_outside_the_fitted_range_loses_trust():
    """The stroke is 2 mm with the coil off, and 0.7 mm with it on."""
    run = passive(replace(spencer_1997(), fitted_range=seen(position_mm=0.7)))
    assert {warning.code for warning in run.warnings} == {"position-outside-range"}
    assert [verdicts(run)[name] for name in ("none", "off", "on")] == [True, False, True]
    assert not run.trusted
    assert passive(replace(spencer_1997(), fitted_range=seen(position_mm=1.3))).trusted


def test_a_drive_far_beyond_the_models_is_not_trusted_or_is_refused(edited):
    run = simulate_system(edited("between =", 'max_drive = "5V"\nbetween ='))
    assert (verdicts(run)["off"], verdicts(run)["on"]) == (True, False)
    with pytest.raises(InputError, match=r"2000V.*2\.25 V"):
        load_structure(edited("between =", 'max_drive = "2000V"\nbetween ='))


@pytest.mark.parametrize(("grade", "codes"), [("C", []), ("E", ["tyre-lifts"])])
def test_a_tyre_that_leaves_the_road_withdraws_trust(edited, grade, codes):
    run = simulate_system(replace(load_structure(edited('"C"', f'"{grade}"', CAR)), law=None))
    assert run.cases["none"].measures["tyre_lifted_percent"] > 1
    assert ([warning.code for warning in run.warnings], run.trusted) == (codes, not codes)


def test_a_damper_that_gives_out_energy_is_not_trusted():
    """A negative spring gives out energy as soon as it moves."""
    values = {"yield_force": 0, "damping": 0, "yield_velocity": 1, "stiffness_gain": -30}
    run = passive(DamperModel(name="tanh", parameters=values, drive_unit="V"))
    assert [warning.code for warning in run.warnings] == ["energy-unbalanced"]
    assert (verdicts(run)["off"], verdicts(run)["on"]) == (True, False)


@pytest.mark.parametrize(
    "values",
    [{"yield_force": 0, "stiffness": 300}, {"yield_force": 1e5}],
    ids=["a spring", "friction that never slips"],
)
def test_a_damper_that_takes_next_to_nothing_gives_none_out(values):
    run = passive(DamperModel(name="bingham", parameters={"damping": 0, **values}), step_s=2e-4)
    assert "energy-unbalanced" not in [warning.code for warning in run.warnings]


def test_an_untrusted_model_goes_no_further_unasked(cli, edited, tmp_path):
    doubt = CodedWarning("poor-fit", "It misses.", withdraws_trust=True)
    save_model(replace(spencer_1997(), warnings=(doubt,)), tmp_path / "m.json")
    flags = edited(), "--damper", tmp_path / "m.json", "--json"
    for refused in cli("simulate", *flags), cli("update", "--simulate", *flags):
        assert (refused.code, "--allow-untrusted" in refused.err) == (2, True)
    assert cli("simulate", *flags, "--allow-untrusted").json["trusted"] is False


def test_a_model_of_one_drive_has_one_case_and_takes_no_other_drive(edited):
    model = replace(dashpot(3.0), drive_unit="A", fitted_range=seen(drive=(0.995, 1.005)))
    run = simulate_system(load_structure(edited(), model))
    assert list(run.cases) == ["none", "1 A"]
    assert [warning.code for warning in run.warnings] == ["law-has-no-effect"]
    assert run.plot().axes
    with pytest.raises(InputError, match="fitted at 1 A alone"):
        load_structure(edited("between =", 'drive = "0.5A"\nbetween ='), model)


def test_a_band_holds_the_scatter_between_runs():
    scatter = Scatter(strength=0.1, offset_n=0, runs=1000, degrees_of_freedom=999)
    posterior = posterior_of(replace(dashpot(1.0), scatter=scatter), np.ones(20))
    bands = passive(posterior, members=100).cases["off"].bands["rms_displacement_m"]
    for band, strength in zip(bands, np.exp([0.1645, -0.1645]), strict=True):
        expected = passive(dashpot(strength)).cases["off"].measures["rms_displacement_m"]
        assert band == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("resumes_s", [9, 0.7])
def test_a_law_may_return_forces_and_drives_by_turns(resumes_s):
    def law(now):
        return Drive(0) if 0.4 < now.time_s < resumes_s else 6 * now.velocity_mm_s

    assert simulate_system(FRAME, SHORT, law=law).warnings == ()


def test_a_python_laws_force_is_not_led_in_time():
    tracker = Tracker(
        spencer_1997(), Law(), max_drive=2.25, stroke_mm=20, force_n=4000, is_streamed=True
    )
    for wanted_n in (0, 500):
        tracker.step(0, 0, wanted_n)
    assert tracker.words[at.DEMAND_AHEAD] == tracker.words[at.LAST_DEMAND] > 0


def test_many_small_dampers_are_controlled_as_a_few_large_ones_are(tmp_path):
    roofs = []
    for size in (1, 150):
        (tmp_path / "tall.toml").write_text(
            f"""
            ground = "x"
            damping = 0.02
            motion.seconds = 4
            shear = {{ masses_kg = {[1e5] * 5}, stiffnesses_n_m = {[1.2e8] * 5} }}
            law.clipped_optimal.acceleration_weights."floor 5" = 1
            law.clipped_optimal.force_weight = {2e-6 / size**2}
            """
            + "".join(
                f"[dampers.{n}]\nbetween = {ends}\ncount = {1500 // size}\nlever_ratio = 0.25\n"
                for n, ends in enumerate([["ground", 1], [1, 2], [2, 3]])
            )
        )
        building = load_structure(tmp_path / "tall.toml", spencer_1997().scaled(size))
        run = simulate_system(building, step_s=1e-3)
        roofs.append(run.cases["controlled"].measures["rms_acceleration_m_s2"][-1])
    assert roofs[0] == pytest.approx(roofs[1], rel=0.01)


@pytest.mark.parametrize(("strength", "codes"), [(1.02, []), (0.5, ["rivals-differ"])])
def test_a_result_that_depends_on_the_choice_of_model_is_not_trusted(strength, codes):
    run = passive(replace(spencer_1997(), rivals=(spencer_1997().scaled(strength),)))
    assert [warning.code for warning in run.warnings] == codes
    assert (verdicts(run)["none"], verdicts(run)["off"]) == (True, not codes)


@pytest.mark.parametrize("scale", [1e-7, 1e-4, 1e-2])
def test_a_tiny_motion_does_not_trip_the_tracker(scale):
    run = simulate_system(FRAME, replace(SHORT, acceleration_m_s2=scale * SHORT.acceleration_m_s2))
    assert not run.cases["controlled"].tripped_s
