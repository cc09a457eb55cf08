"""A quadrature encoder, counted on every edge of both lines by the PIO of an RP2040 or RP2350.

Each line has a state machine, which waits for its edges and looks at the other line. A machine can
only count down, so it keeps two totals: in X the edges at which its line moved away from the other,
and in Y those at which it caught up. Chatter on a line adds to both alike. An edge takes four
cycles at most, and the processor has no part in it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import rp2
from machine import Pin

from mrdamper_board.sensors.rp2_registers import ENCODER_FULL_SCALE

if TYPE_CHECKING:
    from rp2.asm_pio import jmp, label, pin, wait, wrap, x_dec, y_dec

CHANNEL = (-ENCODER_FULL_SCALE, ENCODER_FULL_SCALE - 1, 1.0)


@rp2.asm_pio(autopush=True)
def _count_edges() -> None:
    label("low")
    wait(1, pin, 0)
    jmp(pin, "rose second")
    jmp(x_dec, "high")
    label("high")
    wait(0, pin, 0)
    jmp(pin, "fell first")
    jmp(y_dec, "low")
    wrap()
    label("rose second")
    jmp(y_dec, "high")
    jmp("high")  # a count that passes 0 does not jump
    label("fell first")
    jmp(x_dec, "low")
    jmp("low")


def start_counting(pin_a: int, pin_b: int) -> None:
    """From 0, until the board resets. Machines 0 and 1 are those that `rp2_registers` reads."""
    a, b = (Pin(number, Pin.IN, Pin.PULL_UP) for number in (pin_a, pin_b))
    for number, (own, other) in enumerate(((a, b), (b, a))):
        machine = rp2.StateMachine(number, _count_edges, in_base=own, jmp_pin=other)
        machine.active(1)
        machine.exec("set(x, 0)")
        machine.exec("set(y, 0)")
