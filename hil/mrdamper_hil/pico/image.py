"""The MicroPython image for the emulated Pico: a user's `.uf2`, or one built from Debian's sources.

The build is MicroPython's own rp2 port. Debian's source package carries
neither a TLS library nor micropython-lib, which the firmware does not use.
"""

import os
import shutil
import struct
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import mpy_cross

from mrdamper.errors import InputError, RunError
from mrdamper_hil.pico.building import run_tool

SUITE = "trixie"
GIVE_IMAGE = "Give --image MicroPython's .uf2 for the RPI_PICO or RPI_PICO2 board (Arm, and no W)."
# Each program that the build runs, and the Debian packages that provide it.
BUILD_TOOLS = {
    "apt-get": "apt",
    "dpkg-deb": "dpkg",
    "cmake": "cmake",
    "make": "make",
    "gcc": "gcc",
    "arm-none-eabi-gcc": "gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib",
}

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_EDITS = {
    "CMakeLists.txt": {
        "set(MICROPY_SSL_MBEDTLS ON)": "set(MICROPY_SSL_MBEDTLS OFF)",
        "    mbedtls/mbedtls_port.c\n": "",
        "target_link_libraries(${MICROPY_TARGET} micropy_lib_mbedtls)": "",
        "    -g  # always include debug information in the ELF\n": "",  # only slows the build
        "    -Werror\n": "",  # a newer compiler may find more to warn of
    },
    "mpconfigport.h": {
        f"#define {option:<40}(1)": f"#define {option} (0)"
        for option in ("MICROPY_SSL_MBEDTLS", "MICROPY_PY_CRYPTOLIB", "MICROPY_PY_HASHLIB_SHA1")
    },
}
_CMAKE_OPTIONS = (
    "-DPICO_NO_PICOTOOL=1",
    "-DPICO_DEBUG_INFO_IN_RELEASE=0",
    "-DCMAKE_RULE_MESSAGES=OFF",
)

_FLASH_START = 0x10000000
_UF2_BLOCK = struct.Struct("<8sIIIIII476s4x")
_UF2_MAGIC = b"UF2\nWQ]\x9e"
_UF2_ABSOLUTE = 0xE48BFF57  # the family of a block that picotool adds, for an erratum of the RP2350
_RP2350_IMAGE_MARK = struct.pack("<I", 0xFFFFDED3)  # its boot ROM looks for this in the first 4 kB


@dataclass(frozen=True)
class Model:
    """`board` is MicroPython's name for it, `architecture` mpy-cross's, and `emulator` npm's."""

    board: str
    architecture: str
    emulator: str
    uf2_family: int
    flash_bytes: int
    built_image: str


PICO = Model(
    "RPI_PICO", "armv6m", "rp2040js@1.4.3", 0xE48BFF56, 2 << 20, f"micropython-{SUITE}.bin"
)
PICO_2 = Model(
    "RPI_PICO2",
    "armv7emsp",
    "rp2350js@2.0.1",
    0xE48BFF59,
    4 << 20,
    f"micropython-{SUITE}-pico2.bin",
)


def model_of(flash: bytes) -> Model:
    return PICO_2 if _RP2350_IMAGE_MARK in flash[:4096] else PICO


def read_uf2(path: Path) -> bytes:
    """What the Pico's flash holds once this file is installed."""
    try:
        blocks = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {GIVE_IMAGE}") from None
    if not blocks or len(blocks) % _UF2_BLOCK.size:
        raise InputError(f"{path} is not a whole UF2 file. {GIVE_IMAGE}")
    flash = bytearray()
    for magic, _, address, size, _, _, family, payload in _UF2_BLOCK.iter_unpack(blocks):
        start = address - _FLASH_START
        if magic != _UF2_MAGIC or size > len(payload):
            raise InputError(f"{path} is not a UF2 file. {GIVE_IMAGE}")
        if family == _UF2_ABSOLUTE:
            continue
        model = next((it for it in (PICO, PICO_2) if it.uf2_family == family), None)
        if model is None or not 0 <= start <= model.flash_bytes - size:
            raise InputError(f"{path} is not for an RP2040 or an RP2350's Arm core. {GIVE_IMAGE}")
        flash += b"\xff" * (start - len(flash))
        flash[start : start + size] = payload[:size]
    return bytes(flash)


def build_image(model: Model, scratch: Path) -> Path:
    """Takes about a minute."""
    source = _fetch_sources(scratch)
    port = source / "ports" / "rp2"
    for name, replacements in _EDITS.items():
        _edit(port / name, replacements)
    (port / "boards" / "manifest.py").write_text('freeze("$(PORT_DIR)/modules")', encoding="utf-8")
    (source / "lib" / "micropython-lib" / "README.md").touch()

    environment = {
        "MICROPY_MPYCROSS": str(mpy_cross.mpy_cross),
        "MAKEFLAGS": "",
        "CFLAGS_EXTRA": "-pipe",
    }
    options = [
        *_CMAKE_OPTIONS,
        f"-DMICROPY_BOARD={model.board}",
        f"-DPython3_EXECUTABLE={sys.executable}",
    ]
    run_tool(["cmake", "-S", port, "-B", "build", *options], scratch, environment)
    jobs = str(os.cpu_count() or 1)
    run_tool(["cmake", "--build", "build", "--parallel", jobs], scratch, environment)
    return scratch / "build" / "firmware.bin"


def _fetch_sources(scratch: Path) -> Path:
    """Unpack MicroPython with its SDKs, by way of package lists that leave the system's alone."""
    for folder in ("lists/partial", "cache/archives/partial", "none"):
        (scratch / folder).mkdir(parents=True)
    entry = f"[signed-by={_KEYRING}] {_debian_mirror(scratch)} {SUITE} main\n"
    (scratch / "sources.list").write_text(f"deb {entry}deb-src {entry}", encoding="utf-8")
    private = {
        "Dir::Etc::SourceList": scratch / "sources.list",
        "Dir::Etc::SourceParts": scratch / "none",
        "Dir::State::Lists": scratch / "lists",
        "Dir::State::Status": os.devnull,
        "Dir::Cache": scratch / "cache",
        "Acquire::Languages": "none",
        "Acquire::Retries": 3,
    }
    apt = ["apt-get", *(f"-o{key}={value}" for key, value in private.items())]
    run_tool([*apt, "update", "--error-on=any"], scratch)
    run_tool([*apt, "source", "--download-only", "micropython"], scratch)
    run_tool([*apt, "download", "pico-sdk-source", "tinyusb-source"], scratch)

    with tarfile.open(next(scratch.glob("micropython_*.orig.tar.*"))) as archive:
        archive.extractall(scratch / "source", filter="tar")
    source = next((scratch / "source").iterdir())
    for package in scratch.glob("*.deb"):
        run_tool(["dpkg-deb", "--extract", package, "packages"], scratch)
    for library in ("pico-sdk", "tinyusb"):
        shutil.rmtree(source / "lib" / library, ignore_errors=True)
        (scratch / "packages" / "usr" / "src" / library).replace(source / "lib" / library)
    return source


def _debian_mirror(scratch: Path) -> str:
    fields = ["--no-release-info", "--format", "$(REPO_URI)"]
    for address in run_tool(["apt-get", "indextargets", *fields], scratch).split():
        if address.rstrip("/").endswith("/debian"):
            return address
    raise RunError(f"apt lists no Debian mirror to build MicroPython's image from. {GIVE_IMAGE}")


def _edit(path: Path, replacements: dict[str, str]) -> None:
    text = path.read_text(encoding="utf-8")
    for old, new in replacements.items():
        if old not in text:
            raise RunError(f"Debian's {path.name} no longer has {old.strip()!r}. {GIVE_IMAGE}")
        text = text.replace(old, new)
    path.write_text(text, encoding="utf-8")
