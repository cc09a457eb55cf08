"""Cycles of textbook RLS on the emulated Pico: in C, and in MicroPython's floats."""

import ast
import tempfile
from pathlib import Path

import numpy as np

from mrdamper.toolchain.thumb import assembler_source
from mrdamper_hil.pico.building import run_tool
from mrdamper_hil.pico.emulator import Emulator
from mrdamper_hil.pico.repl import Repl

_SAMPLES = 60
_C_SOURCE = Path(__file__).with_name("textbook_rls.c")

# The boot ROM's own float routines, which pico-sdk uses too: they are the fastest that a Pico has.
_ROM_ROUTINES = ("fadd", "fsub", "fmul", "fdiv")
_FIND_ROM_FLOATS = """
from machine import mem16, mem32
entry = mem16[0x16]
while mem16[entry] != int.from_bytes(b"SF", "little"):
    entry += 4
print([mem32[mem16[entry + 2] + 4 * place] for place in range(4)])
"""

_C_STATE = """
import array, math
memory = array.array("f", [0.0] * (2 * n + 1) + [100.0 * (k % (n + 1) == 0) for k in range(n * n)])
def prepare(i):
    for k in range(n):
        memory[k] = math.sin((i + 1) * (k + 1) * 0.37)
    memory[n] = sum(memory[:n])
"""

_MICROPYTHON_RLS = """
import gc, math
theta = [0.0] * n
P = [[100.0 * (row == column) for column in range(n)] for row in range(n)]
def float_rls(x, y, forgetting=0.98):
    Px = [0.0] * n
    denominator = forgetting
    for i in range(n):
        row, total = P[i], 0.0
        for j in range(n):
            total += row[j] * x[j]
        Px[i] = total
        denominator += x[i] * total
        y -= theta[i] * x[i]
    for i in range(n):
        row, gain = P[i], Px[i] / denominator
        theta[i] += gain * y
        for j in range(n):
            row[j] = (row[j] - gain * Px[j]) / forgetting
"""


def c_cycles(terms: int) -> float:
    """By gcc at -O2, without the call from MicroPython. It must find that the force is Σ x."""
    with Emulator() as pico:
        repl = Repl(pico)
        code = _compiled(terms, ast.literal_eval(repl.run(_FIND_ROM_FLOATS)))
        repl.run(assembler_source("update", 1, code))
        repl.run(assembler_source("nothing", 1, bytes.fromhex("00207047")))  # return 0
        repl.run(f"n = {terms}{_C_STATE}")
        cycles = np.mean(repl.cycles("update(memory)", _SAMPLES, "prepare(i)"))
        theta = ast.literal_eval(repl.run("print(list(memory[n + 1 : 2 * n + 1]))"))
        np.testing.assert_allclose(theta, 1, atol=0.01)
        return float(cycles - min(repl.cycles("nothing(memory)", 3)))


def micropython_cycles(terms: int) -> float:
    """With the garbage that each step leaves collected untimed."""
    with Emulator() as pico:
        repl = Repl(pico)
        repl.run(f"n = {terms}{_MICROPYTHON_RLS}")
        prepare = "gc.collect(); x = [math.sin(i * (k + 1)) for k in range(n)]; y = sum(x)"
        return float(np.mean(repl.cycles("float_rls(x, y)", 20, prepare)))


def _compiled(terms: int, rom_addresses: list[int]) -> bytes:
    """Its calls go by absolute address, so it runs wherever it is put."""
    routines = zip(_ROM_ROUTINES, rom_addresses, strict=True)
    flags = ["-O2", "-mcpu=cortex-m0plus", "-mlong-calls", "-nostdlib", f"-DTERMS={terms}"]
    flags += ["-Wl,-eupdate", *(f"-Wl,--defsym=__aeabi_{name}={at}" for name, at in routines)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run_tool(["arm-none-eabi-gcc", *flags, _C_SOURCE, "-o", "rls.elf"], folder)
        run_tool(["arm-none-eabi-objcopy", "-Obinary", "-j.text", "rls.elf", "rls.bin"], folder)
        return (folder / "rls.bin").read_bytes()
