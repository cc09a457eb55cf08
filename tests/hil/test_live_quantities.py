"""The physical regressor in the stream, on a damper whose coefficients are known."""

import re
from dataclasses import replace

import numpy as np
import pytest

from mrdamper import InputError, Record, identify
from mrdamper.analysis.identification.tuning import tune_physical
from mrdamper.estimators.learnt_model import holds_for
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper_hil.playback import Playback
from tests.hil.streams import stream_to_end

PHYSICAL = EstimatorSettings(regressor="physical")
TRUTH = {"yield_force": 300, "damping": 2, "stiffness": 10, "force_offset": 150}


def damper_record(moving_s, resting_s=0):
    time_s = np.arange(500 * (moving_s + resting_s)) / 500
    phase = 2 * np.pi * np.minimum(time_s, moving_s)
    displacement_mm = 8 * np.sin(2 * phase) + 2 * np.sin(4.5 * phase)
    velocity_mm_s = np.gradient(displacement_mm, time_s)
    force_n = 150 + 10 * displacement_mm + 2 * velocity_mm_s + 300 * np.tanh(velocity_mm_s / 3)
    force_n += np.random.default_rng(0).normal(0, 2, len(time_s))
    return Record(displacement_mm=displacement_mm, force_n=force_n, rate_hz=500)


@pytest.fixture(scope="module")
def tuned():
    return tune_physical(damper_record(2), PHYSICAL)


def test_blocks_give_quantities_that_are_marked_once_the_motion_stops(virtual, connect, tuned):
    blocks = list(connect(virtual(Playback(damper_record(8, 4))).port, settings=tuned).stream())
    moving = [block for block in blocks if 4 * 500 < block.first < 8 * 500]
    assert max(block.first - block.snapshot.sample for block in moving) < 500
    found = {quantity.name: quantity for quantity in moving[-1].quantities}
    for name, value in TRUTH.items():
        assert found[name].determined
        assert found[name].value == pytest.approx(value, rel=0.1)
    assert not any(it.determined for it in blocks[-1].quantities if it.name in TRUTH)


def test_the_learnt_model_is_there_while_it_streams_and_after_it_stops(virtual, connect, tuned):
    record = damper_record(30)
    board = connect(virtual(Playback(record)).port, settings=tuned, buffer_s=1)
    with pytest.raises(InputError, match="learnt nothing yet"):
        board.learnt_model()
    list(board.stream(4))
    early = board.learnt_model()
    last = stream_to_end(board)[-1]
    assert board.learnt_model().parameters == last.learnt_model().parameters != early.parameters
    for model in (early, last.learnt_model()):
        assert np.std(model.simulate(record) - record.force_n) < 0.05 * record.force_n.std()


def test_a_change_of_regressor_never_mixes_the_two(virtual, connect):
    board = connect(virtual().port, buffer_s=0.5)
    blocks = list(board.stream(1))
    for settings in (PHYSICAL, EstimatorSettings()):
        changed_at = board.configure(settings)  # an unpaced board may be far ahead by then
        while blocks[-1].first < changed_at + 1500:
            blocks += board.stream(1)
    terms = {"paper": 8, "physical": 15}
    assert any(block.quantities for block in blocks)
    for block in blocks:
        assert not block.quantities or block.settings == PHYSICAL
        assert block.report is None or block.report[1] == terms[block.settings.regressor]


@pytest.mark.parametrize(("level_v", "noise_v"), [(0, 0.002), (0, 0.03), (6, 0.03)])
def test_a_drive_that_only_flickers_is_no_drive(virtual, connect, tuned, level_v, noise_v):
    record = damper_record(4)
    drive = np.random.default_rng(1).normal(level_v, noise_v, len(record))
    drive[900] += 1  # and one wild sample
    record = replace(record, drive=drive, drive_unit="V")
    driven = replace(tuned, physical=replace(tuned.physical, uses_drive=True, full_drive=10))
    *_, last = connect(virtual(Playback(record)).port, settings=driven).stream()
    for model in (
        last.learnt_model(),
        identify(record, driven).model,
        identify(record, PHYSICAL).model,
    ):
        assert not model.needs_drive
        assert np.std(model.simulate(record) - record.force_n) < 0.06 * record.force_n.std()
    model = last.learnt_model()
    assert [warning.code for warning in model.warnings] == ["no-drive"] * (not level_v)
    said_v = float(re.search(r"steady drive of (\S+) V only", holds_for(model))[1])
    assert said_v == pytest.approx(level_v, abs=0.05)
