"""Runs the board's kernels on the host, to the same bits."""

import numpy as np

from mrdamper.arrays import Int32s
from mrdamper.estimators.fixed_kernels import CHANNELS, OUTPUTS, run_rows
from mrdamper.toolchain.host_code import compile_for_host
from mrdamper_core import state as at


def new_state() -> Int32s:
    return np.array(at.new_state(), dtype=np.int32)


def replay(state: Int32s, counts: Int32s) -> tuple[Int32s, Int32s]:
    """Advance `state` in place through rows of displacement, force and drive counts.

    Returns each row's three predictions, and its flags.
    """
    return run_kernels(state, counts[:, :3], CHANNELS)


def run_kernels(state: Int32s, rows: Int32s, terms: int) -> tuple[Int32s, Int32s]:
    if state.shape != (at.STATE_WORDS,) or state.dtype != np.int32:
        raise ValueError(f"The identifier's state is {at.STATE_WORDS} words of 32 bits.")
    outputs = np.empty((len(rows), OUTPUTS), dtype=np.int32)
    flat = np.ascontiguousarray(rows, dtype=np.int32).ravel()
    compile_for_host(run_rows)(state, flat, len(rows), terms, outputs.ravel())
    return outputs[:, :-1], outputs[:, -1]
