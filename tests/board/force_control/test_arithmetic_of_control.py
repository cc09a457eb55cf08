"""The controller's fixed point, against closed forms, scipy, and a check on every intermediate."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, signal

from mrdamper.control.deployed_words import high_pass_stroke, use_models_force
from mrdamper.control.law import Law
from mrdamper.control.tracker_kernels import run_controller
from mrdamper.control.tracker_model import Motion, TrackerShape
from mrdamper.control.tracker_words import control_words
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import Axis, FrontEnd
from mrdamper.structures.simulation.closed_loop import compiled_boards
from mrdamper.toolchain.host_code import compile_for_host
from mrdamper.toolchain.vector_ir import LANES
from mrdamper_core import control_state as at
from mrdamper_core import messages
from mrdamper_core.controller import MOST_STRENGTH, control_step
from tests.cases.control import spencer_tracker_model
from tests.core.checked import checked
from tests.core.test_word_size import hostile_channel
from tests.pico.bare_cpu import PROCESSORS, BareCpu

FRONT = FrontEnd(500, Axis(30 / 2**23), Axis(5000 / 2**23))
TIME_S = np.arange(1500) / 500
STROKE_MM = 6 * np.sin(4 * np.pi * TIME_S)
VELOCITY_MM_S = 24 * np.pi * np.cos(4 * np.pi * TIME_S)


def words_for(law, front=FRONT, **options):
    return control_words(
        spencer_tracker_model(), law, front, delay_s=0.002, max_duty=50_000, **options
    )


def run_open(law, stroke_mm, force_n, front=FRONT):
    """The trip, the wanted force and the duty. The force does not answer the drive."""
    words = words_for(law, front)
    words[at.ADAPTATION] = 0
    counts = [front.displacement.to_counts(stroke_mm), front.force.to_counts(force_n), 0 * force_n]
    rows = np.rint(np.column_stack(counts)).astype(np.int32)
    kept = np.zeros_like(rows)
    trip = compile_for_host(run_controller)(
        words, rows.ravel(), len(rows), 1, kept.ravel(), at.WANTED, 3
    )
    return trip, front.force.to_units(kept[:, 0]), kept[:, 2]


def random_filter(random, radius=0.998):
    """Eight states, in a basis that scales them a million apart."""
    angles, radii = [0.002, 0.07, 0.2, 1.0], [radius, 0.99, 0.9, 0.3]
    turns = [[[np.cos(it), np.sin(it)], [-np.sin(it), np.cos(it)]] for it in angles]
    modal = linalg.block_diag(*(r * np.array(turn) for r, turn in zip(radii, turns, strict=True)))
    basis = np.diag(np.geomspace(1e-3, 1e3, 8)) @ linalg.qr(random.standard_normal((8, 8)))[0]
    return Law(
        transition=basis @ modal @ np.linalg.inv(basis),
        inputs=basis @ random.standard_normal((8, 2)) * [1, 0.01],
        outputs=random.standard_normal(8) @ np.linalg.inv(basis),
    )


def test_the_wanted_force_is_the_laws():
    law = Law(damping_n_s_mm=9, stiffness_n_mm=-54, friction_n=540, friction_velocity_mm_s=20)
    trip, wanted_n, _ = run_open(law, STROKE_MM, 9 * VELOCITY_MM_S)
    expected_n = 9 * VELOCITY_MM_S - 54 * STROKE_MM + 540 * np.tanh(VELOCITY_MM_S / 20)
    assert not trip
    np.testing.assert_allclose(wanted_n[100:], expected_n[100:], atol=0.01 * expected_n.max())


@pytest.mark.parametrize("seed", range(4))
def test_a_filter_of_eight_states_agrees_with_scipy(seed):
    random = np.random.default_rng(seed)
    law, force_n = random_filter(random), 400 * np.sin(9 * TIME_S) + random.normal(0, 4, 1500)
    trip, wanted_n, _ = run_open(law, STROKE_MM, force_n)
    a, b, c = law.transition, law.inputs, law.outputs[None]
    expected_n = signal.dlsim((a, b, c @ a, c @ b, 1), np.column_stack([STROKE_MM, force_n]))[1]
    assert not trip
    np.testing.assert_allclose(wanted_n, expected_n[:, 0], atol=0.002 * np.abs(expected_n).max())


@pytest.mark.parametrize(
    "front",
    [
        FrontEnd(500, Axis(-30 / 2**23, 1e6), Axis(5000 / 2**23, -2e5)),
        FrontEnd(500, Axis(30 / 2**23), Axis(-5000 / 2**23)),
        FrontEnd(500, Axis(1e-4, 0, 2e5), Axis(0.05, 2**15, 2**15)),
    ],
)
def test_the_sensors_signs_zeros_and_scales_do_not_matter(front):
    law, force_n = Law(damping_n_s_mm=6, stiffness_n_mm=-30, friction_n=100), 8 * VELOCITY_MM_S
    duties = [run_open(law, STROKE_MM, force_n, it)[2][100:] for it in (FRONT, front)]
    assert duties[0].std() > 3000
    assert np.abs(duties[1] - duties[0]).mean() < 0.02 * duties[0].mean()


def test_a_filter_that_outgrows_its_range_trips():
    integrator = Law(transition=[[0.99999]], inputs=[[100.0, 0.0]], outputs=[1.0])
    trip, *_ = run_open(integrator, np.full(1500, 20.0), np.zeros(1500))
    assert trip == messages.CONTROL_OVERFLOW


def test_a_law_in_the_wrong_units_is_refused():
    with pytest.raises(InputError, match="Check its units"):
        words_for(Law(damping_n_s_mm=9000))


def hostile_words(random):
    def anywhere(low, high):
        return float(random.choice([low, high, low * (high / low) ** random.random()]))

    stroke_mm, usual = anywhere(1e-3, 30), spencer_tracker_model()
    model = replace(
        usual,
        motion=Motion(
            centre_mm=0,
            stroke_mm=stroke_mm,
            speed_mm_s=stroke_mm * anywhere(0.1, 30),
            noise_mm=anywhere(1e-9, 1),
        ),
        shape=TrackerShape(
            thinning_velocity_mm_s=anywhere(1e-6, 1e6),
            seal_rho_per_mm=anywhere(1e-6, 1e6),
            rho_per_mm=anywhere(1e-6, 1e6),
            series_travel_mm=anywhere(1e-6, 1e6),
            series_velocity_mm_s=anywhere(1e-6, 1e6),
            inner_travel_mm=anywhere(1e-6, 1e6),
            level_when_off=anywhere(1e-6, 1e6),
            buildup=anywhere(1e-6, 1e6),
            quickening=anywhere(1e-6, 1e6),
            drive_exponent=anywhere(1 / 3, 3),
            extra_delay_s=random.uniform(-0.002, 0.002),
            lead_s=random.uniform(-0.004, 0.004),
            rise_time_s=anywhere(1e-6, 10),
            fall_time_s=anywhere(1e-6, 10),
            level_slope=anywhere(1 / 8, 8),
        ),
        passive=usual.passive * random.uniform(-3, 3),
        yield_n=usual.yield_n * [anywhere(1e-3, 1e3), anywhere(1e-3, 1e3)],
        active_force_n=anywhere(1e-3, 1e6),
        offset_n=random.choice([0, 1e9, -1e9]),
    )
    law = random_filter(random) if random.random() < 0.5 else Law()
    law = replace(
        law, damping_n_s_mm=20, friction_n=2e4, friction_velocity_mm_s=anywhere(1e-6, 1e6)
    )
    zero = random.choice([0, 2**23, -(2**23)])
    front = FrontEnd(500, replace(FRONT.displacement, zero_counts=zero), FRONT.force)
    power = anywhere(1, 100)
    words = control_words(model, law, front, delay_s=0.002, max_duty=65535, max_power_percent=power)
    words[at.PATIENCE_SAMPLES] = random.random() < 0.3
    words[[at.LEAST_SHARE, at.LEAST_LEVEL]] = random.choice([0, at.UNIT // 3, at.UNIT])
    if random.random() < 0.5:
        high_pass_stroke(words, 500)
    if random.random() < 0.3:
        use_models_force(words)
    words[at.ADAPTATION] *= random.random() < 0.5
    return words


def check_hostile_run(seed, samples):
    """It goes on after a trip, as the board does not, so as to reach more of the arithmetic."""
    random = np.random.default_rng(seed)
    words = hostile_words(random)
    rows = np.column_stack([hostile_channel(random, samples) for _ in range(3)]).astype(np.int32)
    if seed % 2:
        rows[:, 0] = np.clip(np.cumsum(rows[:, 0] >> 8), -(2**23), 2**23 - 1)
    plain, step, compiled = (
        words.tolist(),
        checked(run_controller),
        compile_for_host(run_controller),
    )
    for row in rows:
        trip = step(plain, row.tolist(), 1, 1, [], 0, 0)
        assert compiled(words, row, 1, 1, row, 0, 0) == trip
        assert 0 <= plain[at.DUTY] <= (0 if trip else 65535)
        if trip == messages.CONTROL_DIVERGED:
            words[at.STRENGTH] = plain[at.STRENGTH] = 1 << at.STRENGTH_BITS
    assert words.tolist() == plain


@pytest.mark.parametrize("seed", range(16))
def test_nothing_wraps_and_the_duty_stays_in_range(seed):
    check_hostile_run(seed, 300)


@pytest.mark.soak
def test_nothing_wraps_in_many_more_runs():
    for seed in range(16, 400):
        check_hostile_run(seed, 500)


@pytest.mark.parametrize("architecture", PROCESSORS)
def test_other_processors_give_the_same_bits(architecture):
    law = random_filter(np.random.default_rng(0))
    law = replace(law, outputs=law.outputs / 100, damping_n_s_mm=8, friction_n=50)
    words, cpu, duties = words_for(law), BareCpu(architecture, control_step), set()
    plain, address = words.tolist(), cpu.place(words.tobytes())
    for stroke_mm, velocity_mm_s in zip(STROKE_MM[:150], VELOCITY_MM_S, strict=False):
        counts = FRONT.displacement.whole_counts(stroke_mm), round(15_000 * velocity_mm_s)
        control_step(plain, *counts)
        cpu.call(address, *counts)
        assert np.frombuffer(cpu.read(address, words.nbytes), np.int32).tolist() == plain
        duties.add(plain[at.DUTY])
    assert len(duties) > 20


@pytest.mark.parametrize("seed", range(4))
def test_boards_that_a_simulation_steps_together_give_the_bits_of_each_alone(seed):
    random = np.random.default_rng(seed)
    alone = np.array([hostile_words(random) for _ in range(LANES)])
    together = np.ascontiguousarray(alone.T)
    counts = np.array([[hostile_channel(random, 400) for _ in range(LANES)] for _ in range(2)])
    counts = counts.astype(int)
    counts[0, 1:] = np.clip(np.cumsum(counts[0, 1:] >> 10, axis=1), -(2**23), 2**23 - 1)
    for strokes, forces in counts.transpose(2, 0, 1).tolist():
        is_live = (random.random(LANES) < 0.9) & (alone[:, at.STRENGTH] < MOST_STRENGTH)
        io = np.array([is_live, strokes, forces, [0] * LANES], np.int32)
        compiled_boards()(together, io)
        for lane in np.flatnonzero(is_live):
            trip = compile_for_host(control_step)(alone[lane], strokes[lane], forces[lane])
            assert io[-1, lane] == trip
        assert np.array_equal(together.T, alone)
