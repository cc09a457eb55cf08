"""Boards that cannot be emulated whole: the firmware compiles, and its kernels keep the bits."""

from array import array
from dataclasses import replace

import numpy as np
import pytest

from mrdamper.board.flashing.firmware_files import MAIN, firmware_files
from mrdamper.estimators import patches
from mrdamper.estimators.front_end import Axis, FrontEnd
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper_core import state as at
from mrdamper_core.identifier import step
from tests.pico.bare_cpu import PROCESSORS, BareCpu

# The numbers that MicroPython's loader expects, from py/persistentcode.h.
ARCHITECTURES = {"armv6m": 4, "armv7emsp": 7, "rv32imc": 11}
FULL_SCALE = 2**23 - 1
FRONT = FrontEnd(500, Axis(1e-6), Axis(1e-4), Axis(1e-6))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_firmware_compiles_to_machine_code(architecture):
    files = dict(firmware_files(architecture))
    compile(files.pop(MAIN), MAIN, "exec")
    assert all(contents.startswith(b"M\x06") for contents in files.values())
    for path in ("mrdamper_board/planner.mpy", "mrdamper_board/sensors/ads131m0x_frames.mpy"):
        assert files[path][2] == ARCHITECTURES[architecture] << 2 | 3


def awkward_counts():
    """Motion that is small, then large, then still, then full-scale steps."""
    random = np.random.default_rng(1)
    phase = np.cumsum(random.uniform(0.1, 0.2, 330))
    size = np.repeat([3e4, 4e6, 0], [150, 150, 30])
    force = np.tanh(3 * np.cos(phase)) + 0.01 * random.standard_normal(len(phase))
    motion = np.column_stack([np.sin(phase), force, 0.5 + 0.4 * np.sin(phase / 7)]) * size[:, None]
    steps = random.choice([-FULL_SCALE - 1, FULL_SCALE], (40, 3))
    return np.vstack([motion, steps]).astype(int).tolist()


@pytest.mark.parametrize(
    ("regressor", "front"),
    [("paper", FRONT), ("physical", FRONT), ("physical", replace(FRONT, drive=None))],
    ids=["8 terms", "15 terms", "9 terms"],
)
@pytest.mark.parametrize("architecture", PROCESSORS)
def test_the_kernels_give_the_same_bits_as_python(architecture, regressor, front):
    state = at.new_state()
    patches.apply(patches.configure(EstimatorSettings(regressor=regressor), front), state)
    cpu = BareCpu(architecture, step)
    address = cpu.place(state)
    predictions = set()
    for sample, counts in enumerate(awkward_counts()):
        step(state, *counts)
        cpu.call(address, *counts)
        assert array("i", cpu.read(address, 4 * len(state))) == state, f"sample {sample}"
        predictions.add(state[at.PREDICTIONS])
    assert len(predictions) > 150  # the estimators were at work
