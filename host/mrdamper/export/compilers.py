"""Builds an FMU's shared libraries, with the system's C compiler or with Zig's from PyPI."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from platform import machine

from mrdamper.errors import InputError, RunError
from mrdamper.warning import CodedWarning

_SUFFIXES = {"linux": "so", "darwin": "dylib", "win": "dll"}
# So old a glibc keeps the library loadable on the systems that laboratories still run.
_ZIG_TARGETS = {
    "linux64": "x86_64-linux-gnu.2.17",
    "win64": "x86_64-windows-gnu",
    "aarch64-linux": "aarch64-linux-gnu.2.17",
}
# On Arm, FMPy and other tools from before FMI 2.0.5 look only in the folders named for x86.
_OLDER_FOLDERS = {
    "aarch64-linux": "linux64",
    "aarch64-darwin": "darwin64",
    "aarch64-windows": "win64",
}
_INSTALL_ZIG = 'pip install "mrdamper[fmu]"'


def this_platform() -> str:
    """This machine, as FMI 2.0 names it. Its own names are for x86, and FMI 3.0's for the rest."""
    system = {"win32": "windows", "darwin": "darwin"}.get(sys.platform, "linux")
    processor = {"arm64": "aarch64"}.get(machine().lower(), machine().lower())
    if processor in ("x86_64", "amd64"):
        return "win64" if system == "windows" else f"{system}64"
    return f"{processor}-{system}"


def compile_libraries(
    name: str, sources: Mapping[str, str], platforms: Sequence[str]
) -> tuple[dict[str, bytes], tuple[str, ...]]:
    """Libraries by their path in the FMU, and warnings. No `platforms` means this machine."""
    if not platforms and not _compiler(this_platform()):
        message = (
            "No C compiler was found, so the FMU holds sources only, which not every tool can "
            f"build. Run {_INSTALL_ZIG} and export again."
        )
        return {}, (CodedWarning("no-compiler", message),)
    libraries = {}
    for platform in dict.fromkeys(platforms or [this_platform()]):
        compiler = _compiler(platform)
        if not compiler:
            raise InputError(f"No C compiler for {platform} was found. Run {_INSTALL_ZIG}.")
        file = f"{name}.{next(end for system, end in _SUFFIXES.items() if system in platform)}"
        libraries[f"binaries/{platform}/{file}"] = library = _compile(compiler, sources, file)
        if platform in _OLDER_FOLDERS:
            libraries.setdefault(f"binaries/{_OLDER_FOLDERS[platform]}/{file}", library)
    return libraries, ()


def _compiler(platform: str) -> list[str] | None:
    native = platform == this_platform()
    if not native and platform not in _ZIG_TARGETS:
        known = ", ".join(dict.fromkeys([*_ZIG_TARGETS, this_platform()]))
        raise InputError(f"An FMU cannot be built for {platform!r} here. Choose from: {known}.")
    if native and (found := shutil.which(os.environ.get("CC", "")) or _working_compiler()):
        return [found]
    if not importlib.util.find_spec("ziglang"):
        return None
    target = ["-target", _ZIG_TARGETS[platform]] if platform in _ZIG_TARGETS else []
    return [sys.executable, "-m", "ziglang", "cc", "-s", *target]


def _working_compiler() -> str | None:
    """A Mac with no developer tools has all three names, as stubs that offer to install those."""
    for found in filter(None, map(shutil.which, ("cc", "gcc", "clang"))):
        asked = subprocess.run([found, "-v"], stdin=subprocess.DEVNULL, capture_output=True)
        if not asked.returncode:
            return found
    return None


def _compile(compiler: list[str], sources: Mapping[str, str], file: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in sources.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        flags = ["-std=c99", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-o", file]
        command = [*compiler, *flags, *(name for name in sources if name.endswith(".c")), "-lm"]
        done = subprocess.run(
            command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
        )
        if done.returncode:
            raise RunError(
                f"{compiler[0]} could not build the FMU: {done.stderr.strip()[-1000:]}\n"
                "Set CC to a C99 compiler that takes gcc's flags."
            )
        return Path(folder, file).read_bytes()
