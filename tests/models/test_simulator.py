"""Stepping a model sample by sample, from Python and from a compiled loop."""

from dataclasses import replace

import numba
import numpy as np
import pytest

from mrdamper import DamperModel, InputError
from mrdamper.models.published import spencer_1997
from mrdamper.models.simulator import Simulator
from mrdamper.models.smoothing import Smoothing
from tests.models import reference
from tests.models.reference import switching

RECORD = replace(switching(0.4), temperature_c=np.linspace(10, 60, 200))
CHANNELS = RECORD.displacement_mm, RECORD.velocity_mm_s, RECORD.drive
RIG_MODEL = DamperModel(
    name="series",
    parameters=reference.SERIES | {"rebound_ratio": 2, "damping_slope": -0.02, "mass": 1},
    drive_unit="V",
    reference_position_mm=3,
    force_offset_n=40,
    smoothing=Smoothing(0.05),
)


def test_single_samples_and_pieces_give_the_whole_records_force():
    stepped, pieces = Simulator(RIG_MODEL, 500), Simulator(RIG_MODEL)
    rows = np.column_stack([*CHANNELS, RECORD.temperature_c])
    one_by_one = [stepped.step(x, v, u, temperature_c=t) for x, v, u, t in rows]
    in_pieces = [
        pieces.run(*part.T[:3], 0.002, temperature_c=part[:, 3]) for part in np.array_split(rows, 7)
    ]
    assert one_by_one == pytest.approx(RIG_MODEL.simulate(RECORD), abs=1e-6)
    assert np.concatenate(in_pieces) == pytest.approx(one_by_one, abs=1e-6)


def test_a_copy_goes_its_own_way_and_a_reset_starts_again():
    simulator = Simulator(RIG_MODEL, 500, temperature_c=50)
    first = simulator.run(*CHANNELS)
    twin = simulator.copy()
    assert np.array_equal(twin.run(*CHANNELS), simulator.run(*CHANNELS))
    simulator.reset()
    assert np.array_equal(simulator.run(*CHANNELS), first)


def test_a_compiled_loop_may_try_steps_on_a_copy_of_the_state():
    @numba.njit
    def loop(kernel, parameters, state, x, v, u):
        force_n = np.empty(len(x))
        for at in range(len(x)):
            trial = state.copy()
            kernel(parameters.ctypes, trial.ctypes, 99.0, -5.0, 1.0, 0.002)
            force_n[at] = kernel(parameters.ctypes, state.ctypes, x[at], v[at], u[at], 0.002)
        return force_n

    damper = Simulator(spencer_1997(x0_mm=0))
    force_n = loop(damper.kernel, damper.parameters, damper.state, *CHANNELS)
    expected_n = reference.spencer_1997(RECORD) + 5 * 14.3
    assert np.abs(force_n - expected_n)[1:].max() < 0.005 * np.abs(expected_n).max()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda it: it.step(0, np.nan, dt_s=0.01), "finite"),
        (lambda it: it.run([0, np.inf], 0, 0, 0.01), "finite"),
        (lambda it: it.run([0, 1], [0, 1, 2], 0, 0.01), "as many"),
        (lambda it: it.step(0, 1), "rate_hz"),
        (lambda it: it.step(0, 1, dt_s=0), "above 0"),
        (lambda it: it.step(0, 1, dt_s=0.01, temperature_c=np.nan), "temperature"),
    ],
)
def test_a_bad_sample_is_refused_and_leaves_the_state(call, message):
    simulator = Simulator(RIG_MODEL)
    with pytest.raises(InputError, match=message):
        call(simulator)
    assert not simulator.state.any()
