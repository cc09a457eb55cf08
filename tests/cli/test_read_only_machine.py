"""Where no cache folder can be written, as in a container, everything is compiled anew."""

import os
import subprocess
import sys

import pytest

from tests.needs import ROOT


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        [
            "demo",
            "--fast",
            "--no-browser",
            "--runtime=cpython",
            "--seconds=1",
            "--regressor=physical",
        ],
        ["simulate", ROOT / "examples" / "three-storey.toml"],
    ],
    ids=["demo", "simulate"],
)
def test_compiled_loops_run_with_no_cache_folder(tmp_path, line):
    # A folder under a file cannot be made, even by root.
    (tmp_path / "file").touch()
    environment = os.environ | {"MRDAMPER_CACHE": str(tmp_path / "file" / "cache")}
    command = [sys.executable, "-m", "mrdamper", *line]
    ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
