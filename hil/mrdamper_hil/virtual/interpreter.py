"""MicroPython's unix port, from conda-forge. py-rattler puts it in the cache, with no conda."""

import functools
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from mrdamper.cache import cached_path
from mrdamper.errors import RunError

VERSION = "1.29"
INSTALL_TIMEOUT_S = 120

# In a process of its own, so that a network that never answers can be given up on. The download
# is kept apart: rattler links to its own cache's files, so damage to one would outlast a reinstall.
_INSTALLER = """
import asyncio, os, sys
import rattler

async def install(spec, scratch):
    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], [spec], virtual_packages=machine)
    await rattler.install(packages, f"{scratch}/prefix", f"{scratch}/download", show_progress=False)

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
    return _checked(cached_path("micropython", VERSION, _install) / "bin" / "micropython")


def _install(scratch: Path) -> Path:
    try:
        _run([sys.executable, "-c", _INSTALLER, f"micropython={VERSION}", str(scratch)])
    except (OSError, RunError) as error:
        raise RunError(f"conda-forge's MicroPython cannot be installed: {error}") from error
    return scratch / "prefix"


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
