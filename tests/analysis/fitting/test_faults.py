"""Faulty samples are named and left out, whatever their size, place and channel."""

from dataclasses import replace

import numpy as np
import pytest

from mrdamper import InputError, Record, fit, load_model, predict, save_model
from mrdamper.models.published import spencer_1997
from tests.analysis.fitting.dampers import (
    YIELD_N,
    driven,
    logged,
    random_steps,
    stuck,
    with_end_stops,
)
from tests.cases.truth.sheets import draw_test

PLACES = [(0.0, 0.08), (0.41, 0.03), (0.3, 0.25), (0.92, 0.08)]


def codes(warnings):
    return {warning.code for warning in warnings}


def check_named(found, name, start, share, seconds=12):
    (fault,) = found.faults
    assert fault.name == name
    assert fault.spans_s == [pytest.approx([start * seconds, (start + share) * seconds], abs=0.4)]
    assert name.replace(" ", "-") in codes(found.model.warnings)
    assert found.trusted
    assert found.error_percent < 2


@pytest.mark.parametrize(("start", "share"), PLACES)
@pytest.mark.parametrize(("reading", "noise"), [(0, 0), (None, 0), (0, 0.003)])
@pytest.mark.parametrize(("channel", "size"), [("force_n", 600), ("displacement_mm", 10)])
def test_a_channel_that_dies_or_freezes(channel, size, reading, noise, start, share):
    found = fit(stuck(logged(), channel, start, share, reading, noise * size), "dahl")
    check_named(found, f"{channel.split('_')[0]} stuck", start, share)
    assert found.model.parameters["yield_force"] == pytest.approx(YIELD_N, rel=0.02)


@pytest.mark.parametrize(
    ("start", "share", "reading"), [(0.95, 0.05, 0), (0.25, 0.3, 0), (0.5, 0.2, None)]
)
def test_a_drive_that_dies_or_freezes(start, share, reading):
    found = fit(stuck(driven(random_steps()), "drive", start, share, reading), "dahl")
    check_named(found, "drive stuck", start, share)
    assert found.model.parameters["yield_force"] == pytest.approx(60, rel=0.05)


def test_a_drive_that_is_really_switched_off_is_no_fault():
    assert not fit(driven(random_steps() * (np.arange(1200) < 1100)), "dahl").faults


def test_a_steady_drive_that_dies_leaves_a_damper_that_seems_not_to_respond():
    found = fit(stuck(driven(np.full(1200, 0.5)), "drive", 0.9, 0.1, 0), "dahl")
    assert "drive-stuck" in codes(found.warnings)
    assert found.faults or not found.trusted


def test_a_clipped_drive():
    record = driven(random_steps())
    found = fit(replace(record, drive=np.minimum(record.drive, 0.8)), "dahl")
    assert [(fault.name, fault.levels) for fault in found.faults] == [("drive clipped", (0.8,))]
    assert found.model.parameters["yield_force"] == pytest.approx(60, rel=0.05)


def test_a_thermocouple_that_comes_off():
    warm_c = np.linspace(20, 70, 1200)
    record = logged(yield_n=500 * np.exp(-0.004 * (warm_c - 20)), temperature_c=warm_c)
    found = fit(stuck(record, "temperature_c", 0.8, 0.2, 0), "dahl")
    check_named(found, "temperature stuck", 0.8, 0.2)
    assert found.model.parameters["yield_force_slope"] == pytest.approx(-0.004, rel=0.1)


@pytest.mark.parametrize(("limit_n", "trusted"), [(590, True), (300, False)])
def test_a_clipped_force_is_trusted_only_if_little_is_lost(limit_n, trusted):
    record = logged()
    found = fit(replace(record, force_n=record.force_n.clip(-limit_n, limit_n)), "dahl")
    assert found.faults[0].samples == np.sum(np.abs(record.force_n) >= limit_n)
    assert found.trusted == trusted
    assert "force-clipped" in codes(found.model.warnings)
    assert found.model.parameters["yield_force"] == pytest.approx(YIELD_N, rel=0.05)


def test_a_clipped_displacement():
    record = logged()
    found = fit(replace(record, displacement_mm=record.displacement_mm.clip(-7, 7)), "dahl")
    assert [fault.name for fault in found.faults] == ["displacement clipped"]
    assert found.model.parameters["stiffness"] == pytest.approx(3, abs=0.5)


@pytest.mark.parametrize(("low", "high", "rate"), [(-7.5, 7.5, 400), (-99, 5, 100), (-6, 99, 3000)])
def test_end_stops(low, high, rate):
    found = fit(with_end_stops(logged(), low, high, rate), "dahl")
    (fault,) = found.faults
    assert fault.levels == pytest.approx([at for at in (low, high) if abs(at) < 99], abs=0.4)
    assert found.model.parameters["stiffness"] == pytest.approx(3, abs=0.5)
    assert found.model.fitted_range.position_mm[1] + found.model.reference_position_mm < high


def test_a_fault_in_the_held_out_part_is_not_scored():
    assert (
        fit(stuck(logged(), "force_n", 0.9, 0.1, 0), "dahl", holdout=0.5).holdout_error_percent < 2
    )


def test_a_drive_never_learnt_is_no_excuse_for_missing_the_held_out_part():
    found = fit(driven(np.repeat([0.2, 1.0], 600)), "dahl", holdout=0.5)
    assert not found.faults
    assert not found.trusted


def test_one_dead_file_among_sound_ones():
    dead = stuck(logged(seed=1, origin="dead"), "force_n", 0, 1, 0, noise=2)
    found = fit([logged(), dead], "dahl")
    assert [(fault.origin, fault.share) for fault in found.faults] == [("dead", 1)]
    assert found.error_percent < 2


def test_too_few_sound_samples_are_refused():
    with pytest.raises(InputError, match=r"Too few valid samples.*force is dead"):
        fit(stuck(logged(), "force_n", 0.03, 0.97, 0), "dahl")


def test_the_fault_stays_with_the_model_and_shows_in_the_plot(tmp_path):
    found = fit(stuck(logged(), "force_n", 0.92, 0.08, 0), "dahl")
    save_model(found.model, tmp_path / "model.json")
    assert "force-stuck" in codes(predict(load_model(tmp_path / "model.json"), logged()).warnings)
    (marks,) = (it for it in found.plot().axes[0].lines if "left out" in it.get_label())
    assert (marks.get_xdata().min(), marks.get_xdata().max()) == pytest.approx((11.04, 11.99))


@pytest.mark.parametrize("top_mm", [14, 10], ids=["sine", "dwells"])
def test_a_sound_damper_that_is_not_dahls_has_no_fault(top_mm):
    x_mm = np.clip(14 * np.sin(2 * np.pi * np.arange(6000) / 500), -top_mm, top_mm)
    volts = np.repeat([0, 0.75, 1.5, 2.25], 1500)
    motion = Record(rate_hz=500, displacement_mm=x_mm, force_n=x_mm, drive=volts, drive_unit="V")
    assert not fit(replace(motion, force_n=spencer_1997().simulate(motion)), "dahl").faults


@pytest.mark.parametrize(("kind", "seed"), [("steps", 106), ("controlled", 115)])
def test_a_loop_of_another_shape_is_no_false_drive(kind, seed):
    assert not fit(draw_test(seed, kind).records(), "dahl").faults
