"""Runs the outside tools that prepare the emulated Pico."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from mrdamper.errors import RunError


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
