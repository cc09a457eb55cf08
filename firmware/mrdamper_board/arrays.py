"""All that the loop's kernels work on, as one argument: MicroPython can hand them only four."""

from __future__ import annotations

from typing import NamedTuple

from mrdamper_core.native import Bytes, Volatile, Words


class Arrays(NamedTuple):
    """On a Cortex-M this is a table of their addresses, so only machine code reads its fields."""

    clock: Volatile  # its first word counts µs
    usb_status: Volatile
    loop: Words  # loop_state.py
    ring: Volatile  # ring.py
    coil: Words  # coil.py
    state: Words  # the estimators'
    control: Words  # the controller's
    parser: Words  # command_lines.py
    encoder: Words  # framing.py
    out: Bytes  # the encoder's ring
    report: Words  # transfer.py
    snapshot: Words
