"""A kernel as machine code for a Cortex-M, in a function that mpy-cross can assemble.

A user has no linker, and MicroPython loads code wherever its heap has room. So the kernel, with all
that it calls, must come out as one run of instructions that refers to nothing outside itself.
"""

import struct

import llvmlite.binding as llvm

from mrdamper.errors import RunError
from mrdamper.toolchain import engine
from mrdamper.toolchain.lowering import parameters
from mrdamper.toolchain.subset import Source, checked, fingerprint
from mrdamper.toolchain.thumb_ir import Rp2040Module, ThumbModule

_RP2040 = engine.Target("thumbv6m-none-eabi", "cortex-m0plus", "", 2)
#: The Pico 2's Cortex-M33 and a pyboard's Cortex-M7 both have all of a Cortex-M3's instructions.
_CORTEX_M3 = engine.Target("thumbv7m-none-eabi", "cortex-m3", "", 2)

_RUN_OF_DATA = 128


def machine_code(entry: Source, architecture: str) -> bytes:
    """It begins with `entry`, and runs from any address that is a multiple of 4."""
    sections = _sections(entry, architecture)
    if b".rel.text" in sections:
        raise RunError(f"{entry.__name__}() would need a linker for {architecture}.")
    return sections[b".text"]


def function_offsets(entry: Source, architecture: str) -> dict[int, str]:
    """Where in `machine_code` each kernel begins, for a profiler."""
    sections = _sections(entry, architecture)
    return {
        offset & ~1: sections[b".strtab"][name:].split(b"\0")[0].decode().partition(".")[0]
        for name, offset, size in struct.iter_unpack("<III4x", sections[b".symtab"])
        if size
    }


def _sections(entry: Source, architecture: str) -> dict[bytes, bytes]:
    is_rp2040 = architecture == "armv6m"
    target, module = (_RP2040, Rp2040Module()) if is_rp2040 else (_CORTEX_M3, ThumbModule())
    recipe = fingerprint(entry), parameters(checked(entry, is_step=False))
    elf = engine.object_file(target, recipe, lambda: module.with_entry(entry, "entry"))
    return {it.name(): it.data() for it in llvm.ObjectFileRef.from_data(elf).sections()}


def assembler_function(entry: Source, architecture: str) -> str:
    code = machine_code(entry, architecture)
    return assembler_source(entry.__name__, entry.__code__.co_argcount, code)


def assembler_source(name: str, arguments: int, code: bytes) -> str:
    """MicroPython that calls `code`. Only `bl` can jump so far past it on a Cortex-M0+."""
    halves = struct.unpack(f"<{len(code) // 2}H", code)
    runs = (halves[at : at + _RUN_OF_DATA] for at in range(0, len(halves), _RUN_OF_DATA))
    registers = ", ".join(f"r{number}" for number in range(arguments))
    lines = ["bl(call)", "align(4)", "label(code)", *(f"data{(2, *run)}" for run in runs)]
    body = "\n    ".join([*lines, "label(call)", "bl(code)"])
    return f"@micropython.asm_thumb\ndef {name}({registers}):\n    {body}\n"
