"""MicroPython's unix port, from conda-forge. py-rattler puts it in the cache, with no conda."""

import functools
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from mrdamper.errors import RunError
from mrdamper.files import cache_folder

VERSION = "1.29"
INSTALL_TIMEOUT_S = 120

# In a process of its own, so that a network that never answers can be given up on.
_INSTALLER = """
import asyncio, os, sys
import rattler

async def install(spec, prefix):
    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], [spec], virtual_packages=machine)
    await rattler.install(packages, prefix, show_progress=False)

asyncio.run(install(*sys.argv[1:]))
os._exit(0)
"""


def native_architecture() -> str | None:
    """mpy-cross's name for this processor, or None where kernels have to run as bytecode."""
    is_x64 = platform.machine().lower() in ("x86_64", "amd64")
    return "x64" if is_x64 and sys.platform != "win32" else None


@functools.cache
def find_micropython() -> Path:
    """The program that `MRDAMPER_MICROPYTHON` names, or the cache's, installed at first use."""
    if chosen := os.environ.get("MRDAMPER_MICROPYTHON"):
        return _checked(Path(shutil.which(chosen) or chosen).absolute())
    if sys.platform == "win32":
        raise RunError("MicroPython's unix port does not run on Windows")
    prefix = cache_folder("micropython") / VERSION
    if not prefix.exists():
        _install(prefix)
    return _checked(prefix / "bin" / "micropython")


def _install(prefix: Path) -> None:
    """The prefix appears whole or not at all, even if two processes install at once."""
    with tempfile.TemporaryDirectory(dir=prefix.parent) as scratch:
        fresh = Path(scratch) / "prefix"
        try:
            _run([sys.executable, "-c", _INSTALLER, f"micropython={VERSION}", str(fresh)])
            fresh.rename(prefix)
        except (OSError, RunError) as error:
            if not prefix.exists():
                raise RunError(f"conda-forge's MicroPython cannot be installed: {error}") from error


def _checked(program: Path) -> Path:
    try:
        _run([str(program), "-c", "import micropython; micropython.heap_lock"])
    except (OSError, RunError) as error:
        raise RunError(f"{program} does not run as MicroPython: {error}") from error
    return program


def _run(command: list[str]) -> None:
    try:
        ran = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=INSTALL_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired as error:
        raise RunError(f"no answer in {INSTALL_TIMEOUT_S} s") from error
    if ran.returncode:
        raise RunError((ran.stderr.strip().splitlines() or [f"exit code {ran.returncode}"])[-1])
