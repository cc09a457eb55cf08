"""The emulated Pico itself: its shortcut, its images, and what it says when tools are missing."""

import shutil
import struct

import pytest

from mrdamper.errors import InputError
from mrdamper_hil.pico import tools
from mrdamper_hil.pico.emulator import Emulator
from mrdamper_hil.pico.image import read_uf2
from mrdamper_hil.pico.lockstep import LockstepHost
from mrdamper_hil.pico.repl import Repl

RP2040, RP2350_ARM, RP2350_RISC_V = 0xE48BFF56, 0xE48BFF59, 0xE48BFF5A

MIXED_WORK = """
import hashlib, math, time
began_us = time.ticks_us()
print(3 ** 200 // -7 ** 30, math.sin(1e3), hashlib.sha256(b"abc").digest().hex())
print(sorted(range(-40, 40, 7), key=abs), time.ticks_us() - began_us)
"""


def uf2(contents, family=RP2040):
    """As github.com/microsoft/uf2 lays it out."""
    starts = range(0, len(contents), 256)
    return b"".join(
        struct.pack("<5I", 0x0A324655, 0x9E5D5157, 0x2000, 0x10000000 + start, 256)
        + struct.pack("<3I", number, len(starts), family)
        + contents[start : start + 256].ljust(476, b"\0")
        + struct.pack("<I", 0x0AB16F30)
        for number, start in enumerate(starts)
    )


def test_the_shortcut_gives_what_rp2040js_alone_gives(blank_flash):
    printed = []
    for is_slow in (False, True):
        with Emulator(blank_flash) as pico:
            repl = Repl(pico)
            if is_slow:
                pico.profile({})
            printed.append(repl.run(MIXED_WORK))
    assert printed[0] == printed[1]
    assert printed[0].startswith(str(3**200 // -(7**30)))


def test_the_shortcut_counts_the_firmwares_cycles_as_rp2040js_does(rig):
    runs = []
    for is_slow in (False, True):
        with LockstepHost(rig) as host:
            host.read_inputs = lambda _, host=host: [0.01 * (len(host.conversions) % 9 - 4)] * 3
            host.start()
            if is_slow:
                host.pico.profile({})
            host.run(0.15)
            predictions = [row for it in host.blocks for row in it.prediction_counts.tolist()]
            runs.append((host.period_cycles.tolist(), predictions))
    assert runs[0] == runs[1]
    assert len(runs[0][1]) > 50


def test_a_users_image_boots(blank_flash, tmp_path):
    (image := tmp_path / "micropython.uf2").write_bytes(uf2(blank_flash))
    with Emulator(tools.blank_flash(image)) as pico:
        assert "RP2040" in Repl(pico).run("import sys; print(sys.implementation._machine)")


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [
        (b"", "not a whole UF2"),
        (uf2(bytes(512))[:-1], "not a whole UF2"),
        (bytes(512), "not a UF2"),
        (uf2(bytes(512), RP2350_RISC_V), "not for an RP2040"),
    ],
    ids=["empty", "cut", "zeros", "RISC-V"],
)
def test_a_wrong_image_is_refused(tmp_path, contents, complaint):
    (image := tmp_path / "wrong.uf2").write_bytes(contents)
    with pytest.raises(InputError, match=f"{complaint}.*RPI_PICO"):
        read_uf2(image)


def test_missing_tools_are_named(monkeypatch, tmp_path):
    monkeypatch.setenv("MRDAMPER_CACHE", str(tmp_path))
    monkeypatch.setattr(shutil, "which", lambda name: name not in ("node", "arm-none-eabi-gcc"))
    with pytest.raises(InputError, match="apt install nodejs gcc-arm-none-eabi"):
        tools.blank_flash()
