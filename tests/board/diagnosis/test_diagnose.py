from dataclasses import replace

import numpy as np
import pytest

from mrdamper.board.diagnosis.diagnose import diagnose_blocks
from mrdamper.board.stream.events import Health
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.console import dispatch
from mrdamper_hil.rig import Rig
from tests.rig.listening import blocks_of, describe

PAPER = BENCHES["paper"]


def examine(*commands, bench=PAPER, stored="right", spoil=None, clock_hz=500, host_hz=500):
    rig = Rig(bench, stored=stored)
    for command in commands:
        dispatch(command, rig)
    blocks = blocks_of(rig, 3)
    late_s = np.random.default_rng(0).exponential(0.02, len(blocks))
    for place, block in enumerate(blocks):
        if spoil:
            block.counts[:, 1] = spoil(block)
        block.flags[np.abs(block.counts[:, 1]) >= rig.channels["force"].high] |= 2
        health = Health(sample=block.first, clock_s=block.first / clock_hz)
        blocks[place] = replace(block, health=health)
    arrivals_s = [block.first / host_hz for block in blocks] + late_s
    return diagnose_blocks(describe(rig), blocks, arrivals_s)


@pytest.mark.parametrize("motion", ["hold", "sine", "triangle", "noise", "chirp"])
@pytest.mark.parametrize("damper", BENCHES)
def test_a_sound_rig_has_no_problem(damper, motion):
    assert examine(f"move {motion}", bench=BENCHES[damper]).warnings == ()


def test_the_figures_are_the_rigs():
    found = examine("move hold 0.3", "mount nothing", "load 4")
    displacement, force, _ = found.channels
    assert (displacement.mean, force.mean) == pytest.approx((0.3, 4), rel=1e-3)
    assert (displacement.noise, force.noise) == pytest.approx((0.0002, 0.02), rel=0.1)
    assert force.effective_bits == pytest.approx(np.log2(50 / (0.02 * 12**0.5)), abs=0.15)
    assert found.true_rate_hz == pytest.approx(500)
    assert found.host_rate_hz == pytest.approx(500, rel=0.01)


def hum(block):
    return block.counts[:, 1] + 1e5 * np.sin(2 * np.pi * 60.1 * block.time_s)


@pytest.mark.parametrize(
    ("commands", "options", "said"),
    [
        ((), {"spoil": lambda block: 1234}, "force is dead"),
        (("mount nothing",), {}, "force shows only noise"),
        (("load 24.5",), {}, "force is clipped"),
        (("load 22",), {}, "force is within"),
        (("move hold",), {"spoil": hum}, "60 Hz mains hum"),
        (("move hold",), {"bench": PAPER.noisier(5)}, "force is noisy"),
        (("move sine 0.02", "supply hold"), {"bench": PAPER.noisier(0.01)}, "uses only"),
        ((), {"bench": PAPER.badly_installed(), "stored": "wrong"}, "reversed"),
        ((), {"clock_hz": 488.3}, "gives 488.3 samples a second"),
        ((), {"host_hz": 450}, "computer's clock"),
    ],
)
def test_each_fault_is_named_and_no_other(commands, options, said):
    warnings = examine(*commands, **options).warnings
    assert warnings
    assert all(said in warning for warning in warnings), warnings


def test_a_board_with_no_calibration_is_told_so():
    warnings = examine(stored="none").warnings
    assert ["ot calibrated" in warning for warning in warnings] == [True, True]
