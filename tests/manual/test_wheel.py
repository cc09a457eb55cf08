"""What a user installs: the demo and every sample of the manual, run from the built wheel."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mrdamper_hil.benches import BENCHES
from mrdamper_hil.pico.tools import missing_packages
from mrdamper_hil.rig import Rig
from mrdamper_hil.virtual.board import VirtualBoard
from tests.manual.samples import PAGES, samples_of
from tests.needs import ROOT, need

RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def run(command, folder, environment=None):
    ran = subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True
    )
    assert ran.returncode == 0, f"{command[-1]}\n{ran.stderr.decode()}"
    return ran.stdout.decode()


def install(source, folder):
    """An environment in which this copy hides the checkout. Only the dependencies are shared."""
    flags = "--no-deps", "--no-index", "--no-build-isolation", "--target", folder
    run([sys.executable, "-m", "pip", "install", *flags, source], ROOT)
    programs = [str(folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
    environment = os.environ | {"PYTHONPATH": str(folder), "PATH": os.pathsep.join(programs)}
    where = run(["python", "-c", "import mrdamper; print(mrdamper.__file__)"], "/", environment)
    assert where.startswith(str(folder))
    return environment


def need_tools_of(sample):
    if "--runtime pico" in sample.text:
        need(not missing_packages(), f"Debian's {' '.join(missing_packages())}")
    if sample.text.startswith("cc "):
        need(shutil.which("cc"), "a C compiler")


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder], ROOT)
    return install(next(folder.glob("*.whl")), folder / "site")


@pytest.fixture
def from_git(tmp_path_factory):
    need((ROOT / ".git").exists() and shutil.which("git"), "git, and a clone")
    return install(f"git+{ROOT.as_uri()}", tmp_path_factory.mktemp("site"))


@pytest.mark.parametrize("installed", ["from_wheel", "from_git"])
def test_the_demo_runs_from_an_empty_folder(installed, request, tmp_path):
    demo = "mrdamper demo --fast --no-browser --seconds 2 --json"
    result = json.loads(run(demo.split(), tmp_path, request.getfixturevalue(installed)))
    need(result["runtime"] == "micropython", "MicroPython's unix port")
    assert (result["samples"], result["lost_samples"]) == (1000, 0)
    assert {path.name for path in tmp_path.iterdir()} == {"demo.mrd", "demo.png"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_sample_runs(page, from_wheel, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    with VirtualBoard(Rig(BENCHES["paper"]), fast=True) as board:
        for sample in samples_of(page):
            if sample.file:
                (tmp_path / sample.file).write_text(sample.text, encoding="utf-8")
            elif sample.language in RUNNERS and not sample.needs:
                need_tools_of(sample)
                command = [*RUNNERS[sample.language], sample.text]
                run(command, tmp_path, from_wheel | {"MRDAMPER_PORT": board.port})
