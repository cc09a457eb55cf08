"""An encoder's position, read from `rp2_edge_counters` inside the sensor's interrupt."""

from __future__ import annotations

from mrdamper_core.native import Words, inline

FULL_SCALE = 1 << 23

PIO = 31  # the last word of the driver's state: PIO0's first register, or 0 with no encoder

# Registers, in words, of state machines 0 and 1.
FIFO_A = 0x20 >> 2
FIFO_B = 0x24 >> 2
EXECUTE_A = 0xD8 >> 2
EXECUTE_B = 0xF0 >> 2
PUSH_X = 0x4020  # in x, 32
PUSH_Y = 0x4040


@inline
def read_position(driver: Words, memory: Words) -> int:
    """In counts, which rise while A leads B. The totals wrap, and their differences are right."""
    pio = driver[PIO]
    memory[pio + EXECUTE_A] = PUSH_X
    memory[pio + EXECUTE_B] = PUSH_Y
    memory[pio + EXECUTE_A] = PUSH_Y
    memory[pio + EXECUTE_B] = PUSH_X
    forwards = memory[pio + FIFO_A] + memory[pio + FIFO_B]
    backwards = memory[pio + FIFO_A] + memory[pio + FIFO_B]
    position = backwards - forwards
    if position >= FULL_SCALE:
        position = FULL_SCALE - 1
    if position + FULL_SCALE < 0:
        position = 0 - FULL_SCALE
    return position
