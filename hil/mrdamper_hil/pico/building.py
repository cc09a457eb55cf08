"""Runs outside tools to fill the cache, once, however many processes ask at the same time."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from filelock import FileLock

from mrdamper.errors import RunError
from mrdamper.files import cache_folder


def cached(name: str, build: Callable[[Path], Path]) -> Path:
    """The cached file or folder `name`. If it is missing, `build` makes it in a scratch folder."""
    folder = cache_folder("pico")
    kept = folder / name
    if not kept.exists():
        with FileLock(folder / f"{name}.lock"):
            if not kept.exists():
                with tempfile.TemporaryDirectory(dir=folder, prefix="building-") as scratch:
                    build(Path(scratch)).replace(kept)
    return kept


def run_tool(
    command: Sequence[str | Path], folder: Path, environment: Mapping[str, str] | None = None
) -> str:
    """Run a tool quietly and return what it printed. A failure shows the end of that."""
    program = shutil.which(command[0]) or command[0]  # finds npm.cmd on Windows
    ran = subprocess.run(
        [program, *command[1:]],
        cwd=folder,
        env={**os.environ, **(environment or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if ran.returncode:
        ending = "\n".join(ran.stdout.splitlines()[-15:])
        raise RunError(
            f"{Path(command[0]).name} failed while preparing the emulated Pico. "
            f"Fix what it reports, and run the command again:\n{ending}"
        )
    return ran.stdout
