"""Runs a kernel of real .mpy files on a bare processor in unicorn, with no MicroPython.

A Cortex-M's kernel is whole in itself. Viper code reaches the runtime through one table of
functions. Kernels use a handful of them, which are served here from Python.
"""

import ast
import io
import struct
from dataclasses import dataclass, replace

import unicorn
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv

from mrdamper.toolchain import rp2040_divider
from mrdamper.toolchain.micropython import THUMB, build, compile_source, translate
from mrdamper.toolchain.thumb import assembler_function

STUBS, FINISH, DATA, STACK_TOP = 0x1000, 0x2000, 0x3000, 0x100000
TABLE_ENTRIES = 50
VIPER, ASSEMBLER = 2, 3


@dataclass(frozen=True)
class Processor:
    architecture: int
    mode: int
    model: int | None
    arguments: tuple[int, ...]
    stack: int
    link: int
    scratch: int
    jump_to_scratch: bytes
    code_bit: int


CORTEX_M4 = Processor(
    unicorn.UC_ARCH_ARM,
    unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS,
    arm.UC_CPU_ARM_CORTEX_M4,
    (arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_R2, arm.UC_ARM_REG_R3),
    arm.UC_ARM_REG_SP,
    arm.UC_ARM_REG_LR,
    arm.UC_ARM_REG_R12,
    bytes.fromhex("604700bf"),  # bx r12; nop
    1,
)
RV32 = Processor(
    unicorn.UC_ARCH_RISCV,
    unicorn.UC_MODE_RISCV32,
    None,
    (riscv.UC_RISCV_REG_A0, riscv.UC_RISCV_REG_A1, riscv.UC_RISCV_REG_A2, riscv.UC_RISCV_REG_A3),
    riscv.UC_RISCV_REG_SP,
    riscv.UC_RISCV_REG_RA,
    riscv.UC_RISCV_REG_T6,
    bytes.fromhex("67800f00"),  # jr t6
    0,
)
CORTEX_M0 = replace(CORTEX_M4, model=arm.UC_CPU_ARM_CORTEX_M0)
PROCESSORS = {"armv6m": CORTEX_M0, "armv7emsp": CORTEX_M4, "rv32imc": RV32}


class Mpy(io.BytesIO):
    """The names, the number of constants, and the top-level functions of a version 6 .mpy file."""

    def __init__(self, contents):
        super().__init__(contents)
        assert self.read(4)[:2] == b"M\x06"
        name_count, self.constant_count = self._number(), self._number()
        self.names = [self._name() for _ in range(name_count)]
        for _ in range(self.constant_count):
            self._skip_constant()
        self.functions = self._function()[2]
        assert not self.read()

    def _number(self):
        value = 0
        while (byte := self.read(1)[0]) & 0x80:
            value = value << 7 | byte & 0x7F
        return value << 7 | byte

    def _name(self):
        size = self._number()
        return None if size & 1 else self.read(size // 2 + 1)[:-1].decode()

    def _skip_constant(self):
        kind = self.read(1)[0]
        if kind == 10:  # a tuple
            for _ in range(self._number()):
                self._skip_constant()
        elif kind >= 5:  # text and bytes end in a zero; numbers do not
            self.read(self._number() + (kind <= 6))

    def _function(self):
        header = self._number()
        kind, code = header & 3, self.read(header >> 3)
        for _ in range(3 if kind == ASSEMBLER else bool(kind)):
            self._number()
        children = [self._function() for _ in range(self._number())] if header & 4 else []
        return kind, code, children


class Divider:
    """The RP2040's, as its datasheet has it. A result is there by the second look at the status."""

    def __init__(self):
        self.dividend = self.divisor = self.quotient = self.remainder = self.is_dirty = 0
        self._looks_left = 0

    def write(self, uc, offset, size, value, _):
        self.is_dirty = True
        name = ("dividend", "divisor", "dividend", "divisor", "quotient", "remainder")
        setattr(self, name[(offset - 0x60) // 4], _signed(value))
        self._looks_left = 2 if offset < 0x70 else 0

    def read(self, uc, offset, size, _):
        if offset == 0x78 and self._looks_left:
            self._looks_left -= 1
            if not self._looks_left:
                self.quotient = int(self.dividend / self.divisor)
                self.remainder = self.dividend - self.quotient * self.divisor
        status = 2 * self.is_dirty + (not self._looks_left)
        self.is_dirty &= offset != 0x70
        words = self.dividend, self.divisor, 0, 0, self.quotient, self.remainder, status
        return words[(offset - 0x60) // 4] & 0xFFFFFFFF


class BareCpu:
    def __init__(self, architecture, kernel):
        self._cpu = cpu = PROCESSORS[architecture]
        self._uc = unicorn.Uc(cpu.architecture, cpu.mode)
        if cpu.model is not None:
            self._uc.ctl_set_cpu_model(cpu.model)
        self._uc.mem_map(0, STACK_TOP)
        self._uc.mem_write(STUBS, cpu.jump_to_scratch * TABLE_ENTRIES)
        self._uc.hook_add(unicorn.UC_HOOK_CODE, self._serve, begin=STUBS, end=FINISH - 1)
        self._free = DATA
        self._names, self._kernels, self._entries = [], {}, {}
        self._name, self._is_viper = kernel.__name__, architecture not in THUMB
        self.divider = Divider()
        if architecture == "armv6m":
            page = rp2040_divider.ADDRESS & ~0xFFF
            self._uc.mmio_map(page, 0x1000, self.divider.read, None, self.divider.write, None)
        if self._is_viper:
            table = self._words(*(STUBS + 4 * n + cpu.code_bit for n in range(TABLE_ENTRIES)))
            sources = translate(architecture, ["mrdamper_core"], self._name)
            for path, contents in build(architecture, ["mrdamper_core"], self._name).items():
                self._load(Mpy(contents), sources[path.removesuffix("mpy") + "py"], table)
        else:
            source = assembler_function(kernel, architecture)
            ((_, code, _),) = Mpy(compile_source("kernel.py", source, architecture)).functions
            self._start = self.place(code) + cpu.code_bit

    def place(self, contents):
        """Copy bytes to memory, on a page apart from any code, and return their address."""
        address = self._free
        self._uc.mem_write(address, bytes(contents))
        self._free += -(-(len(contents) + 1) // 0x1000) * 0x1000
        return address

    def read(self, address, size):
        return bytes(self._uc.mem_read(address, size))

    def call(self, *arguments):
        """Returns what a Cortex-M's kernel does."""
        cpu = self._cpu
        if self._is_viper:
            kernel, self._boxed = self._kernels[self._name], []
            row = STACK_TOP - 4 * len(arguments)
            self._uc.mem_write(row, struct.pack(f"<{len(arguments)}I", *map(self._box, arguments)))
            self._start, arguments = self._entries[kernel], (kernel, len(arguments), 0, row)
        self._set_arguments(*arguments)
        self._uc.reg_write(cpu.stack, STACK_TOP - 0x100)
        self._uc.reg_write(cpu.link, FINISH + cpu.code_bit)
        self._uc.emu_start(self._start, FINISH)
        return _signed(self._uc.reg_read(cpu.arguments[0]))

    def _load(self, mpy, source, table):
        """Functions are stored without their names, in the order of the source."""
        numbers = range(len(self._names), len(self._names) + len(mpy.names))
        self._names += mpy.names
        names = self.place(struct.pack(f"<{len(numbers)}H", *numbers))
        context = self._words(0, 0, names, self._words(*[table] * mpy.constant_count))
        defined = [it for it in ast.parse(source).body if hasattr(it, "decorator_list")]
        for definition, (kind, code, _) in zip(defined, mpy.functions, strict=True):
            if kind == VIPER:
                kernel = self._kernels[definition.name] = self._words(0, context)
                self._entries[kernel] = self.place(code) + self._cpu.code_bit

    def _words(self, *words):
        return self.place(struct.pack(f"<{len(words)}I", *words))

    def _box(self, value):
        """An object for any word: an even number, where a small int would be odd."""
        self._boxed.append(value)
        return 4 * len(self._boxed)

    def _set_arguments(self, *values):
        for register, value in zip(self._cpu.arguments, values, strict=False):
            self._uc.reg_write(register, value & 0xFFFFFFFF)

    def _serve(self, uc, address, size, _):
        """The numbers are places in `mp_fun_table`."""
        first, second, third = (_signed(uc.reg_read(it)) for it in self._cpu.arguments[:3])
        going_to = uc.reg_read(self._cpu.link)
        match (address - STUBS) // 4:
            case 3:  # an object to a word
                self._set_arguments(first >> 1 if first & 1 else self._boxed[first // 4 - 1])
            case 4:  # a word to an object
                self._set_arguments(self._box(first))
            case 5:  # swap globals: none to restore
                self._set_arguments(0)
            case 7:  # load a global
                self._set_arguments(self._kernels[self._names[first]])
            case 27:  # call
                self._set_arguments(first, second, 0, third)
                going_to = self._entries[first]
            case 46:
                self._set_arguments(first // second)
            case 47:
                self._set_arguments(first % second)
            case entry:
                raise NotImplementedError(f"a kernel used entry {entry} of the runtime's table")
        uc.reg_write(self._cpu.scratch, going_to)


def _signed(word):
    return (word ^ 0x80000000) - 0x80000000
