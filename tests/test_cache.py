"""Each kind of entry is built again when it is empty, cut off or has a byte changed."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mrdamper import cache
from mrdamper.toolchain import engine, jit, micropython
from mrdamper.toolchain.host_code import MachineCode
from mrdamper.toolchain.lowering import Module
from mrdamper_hil.pico import machine, tools
from mrdamper_hil.virtual import interpreter
from tests.needs import need

DAMAGES = {
    "empty": lambda whole: b"",
    "cut off": lambda whole: whole[: len(whole) // 2],
    "a byte changed": lambda whole: whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:],
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MRDAMPER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def tripled(x: int) -> int:
    return 3 * x


def llvm_object():
    target = engine.this_computer(1)
    return engine.object_file(target, "tripled", lambda: Module().with_entry(tripled, "tripled"))


JOBS = {
    "objects": llvm_object,
    "numba": lambda: jit.njit()(tripled)(5),
    "numba-cfunc": lambda: jit.cfunc("int64(int64)", tripled).ctypes(5),
    "translated": lambda: micropython.translate(None, ["mrdamper_hil.guest"]),
    "mpy": lambda: micropython.compile_source("one.py", "print('one, two, three')", None),
}


@pytest.mark.parametrize("kind", JOBS)
def test_compiled_code_is_built_once_and_again_when_damaged(folder, monkeypatch, kind):
    expected, stored = JOBS[kind](), []
    store = cache.store
    monkeypatch.setattr(cache, "store", lambda *entry: stored.append(store(*entry)))
    (entry,) = (folder / kind.partition("-")[0]).iterdir()
    for builds, damage in enumerate(DAMAGES.values()):
        assert (JOBS[kind](), len(stored)) == (expected, builds)
        entry.write_bytes(damage(entry.read_bytes()))
        assert (JOBS[kind](), len(stored)) == (expected, builds + 1)


def test_code_for_another_processor_is_another_entry(folder):
    plain = engine.this_computer(1)._replace(cpu="generic", features="")
    for target in (engine.this_computer(1), plain):
        engine.object_file(target, "tripled", lambda: Module().with_entry(tripled, "tripled"))
    assert len([*(folder / "objects").iterdir()]) == 2


def test_a_changed_constant_is_compiled_again(folder):
    def kernel_for(factor):
        def scaled(x: int) -> int:
            return factor * x

        return MachineCode(scaled, Module(), level=1)

    assert [kernel_for(factor)(7) for factor in (2, 3)] == [14, 21]


@pytest.mark.slow
def test_a_new_process_survives_a_cache_that_is_damaged_throughout(folder):
    script = """
import numpy as np
from mrdamper.models.library.dahl import MODEL
from mrdamper.models.compiled import kernel_of
from mrdamper.models.vectorised import run_sets
p, s = np.ones((1, len(MODEL.parameters))), np.zeros((1, 1, len(MODEL.states)))
print(kernel_of(MODEL)(p.ctypes, s.copy().ctypes, 1, 1, 1, 0.1))
print(run_sets(MODEL, p, s, (*np.ones((3, 1)), None), np.array([0, 1]), [0.1]).item())
"""
    expected = subprocess.check_output([sys.executable, "-c", script], text=True)
    for entry in folder.glob("*/*"):
        entry.write_bytes(DAMAGES["cut off"](entry.read_bytes()))
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == expected
    np.testing.assert_allclose(*map(float, expected.split()))


FETCHED = {
    "MicroPython": (interpreter, interpreter.find_micropython.__wrapped__),
    "image": (tools, tools.blank_flash),
    "node modules": (tools, tools.emulator_folder),
    "boot ROM": (tools, tools.boot_rom_file),
    "flash": (machine, lambda: machine.flash_with_packages(tools.blank_flash())),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", FETCHED)
def test_what_other_programs_made_is_made_again_when_damaged(tmp_path, monkeypatch, kind):
    """A copy from the real cache stands in for the download or the build, which takes minutes."""
    need(not tools.missing_packages(), "the emulated Pico's tools")
    monkeypatch.delenv("MRDAMPER_MICROPYTHON", raising=False)
    module, job = FETCHED[kind]
    copies, kept = [], []

    def from_the_real_cache(kind, name, build):
        real = cache.cached_path(kind, name, build)

        def copy(scratch):
            copies.append(name)
            return Path((shutil.copytree if real.is_dir() else shutil.copy)(real, scratch / name))

        with monkeypatch.context() as patch:
            patch.setenv("MRDAMPER_CACHE", str(tmp_path))
            kept.append(cache.cached_path(kind, name, copy))
        return kept[-1]

    monkeypatch.setattr(module, "cached_path", from_the_real_cache)
    expected = job()
    files = [it for it in (kept[-1], *kept[-1].rglob("*")) if it.is_file()]
    largest = max(files, key=lambda it: it.stat().st_size)
    whole = largest.read_bytes()
    for damage in DAMAGES.values():
        copies.clear()
        largest.write_bytes(damage(whole))
        assert job() == job() == expected
        assert largest.read_bytes() == whole and len(copies) == 1


@pytest.mark.soak
def test_micropython_is_really_fetched_again(folder):
    program = interpreter.find_micropython.__wrapped__()
    size = program.stat().st_size
    program.write_bytes(b"")
    assert interpreter.find_micropython.__wrapped__().stat().st_size == size
