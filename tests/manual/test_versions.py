"""The README's path, on the oldest versions that are allowed and on the newest that there are."""

import os
import re
import shutil
import sys
import tomllib

import pytest

from mrdamper_hil.virtual.interpreter import _INSTALLER
from tests.manual.samples import samples_of
from tests.manual.test_wheel import RUNNERS, run
from tests.needs import ROOT

README = ROOT / "README.md"
OLDEST_PYTHON, NEWEST_PYTHON = re.search(
    r"Python (3\.\d+) to (3\.\d+)", README.read_text("utf-8")
).groups()

#: What the README's path leaves out: each library that reads a format, and the hand-over to ArviZ.
BEYOND = """
import arviz, h5py, mrdamper, nptdms
from pathlib import Path

record = mrdamper.read_record(next(Path("logs").glob("*.csv")))
table = record.to_pandas()
table.to_excel("run.xlsx", index=False)
table.rename(columns={"force (N)": "Kraft (µN)"}).to_csv("run.txt", encoding="cp1252", index=False)
with h5py.File("run.h5", "w") as file, nptdms.TdmsWriter("run.tdms") as tdms:
    file.update({name: values.to_numpy() for name, values in table.items()})
    tdms.write_segment([nptdms.ChannelObject("run", name, file[name][:]) for name in file])
assert {len(mrdamper.read_record(path)) for path in Path().glob("run.*")} == {len(record)}
mrdamper.save_posterior(mrdamper.sample_damper(record, "tanh").posterior, "posterior.nc")
assert len(arviz.summary(arviz.from_netcdf("posterior.nc")))
"""


def lowest_versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["requires-python"] == f">={OLDEST_PYTHON}"
    bounds = (re.match(r"([\w-]+)>=([\w.]+)", line) for line in project["dependencies"])
    return [f"{bound[1]}=={bound[2]}" for bound in bounds if bound]


@pytest.mark.soak
@pytest.mark.parametrize("python", [OLDEST_PYTHON, NEWEST_PYTHON])
def test_the_readmes_path(python, tmp_path):
    run([sys.executable, "-c", _INSTALLER, f"python={python}", tmp_path / "conda"], tmp_path)
    run([tmp_path / "conda/prefix/bin/python", "-m", "venv", prefix := tmp_path / "venv"], tmp_path)
    environment = os.environ | {
        "PATH": os.pathsep.join([str(prefix / "bin"), os.environ["PATH"]]),
        "MRDAMPER_CACHE": str(tmp_path / "cache"),
    }
    pins = lowest_versions() if python == OLDEST_PYTHON else []
    run(["python", "-m", "pip", "install", f"{ROOT}[arviz]", *pins], tmp_path, environment)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    scripts = [it.text for it in samples_of(README) if it.language == "sh" and not it.needs]
    for script in (
        "mrdamper demo --seconds 2 --no-browser",
        "mrdamper demo --frame --fast --seconds 2 --no-browser",
        *scripts,
    ):
        run([*RUNNERS["sh"], script], tmp_path, environment)
    run(["python", "-c", BEYOND], tmp_path, environment)
    shutil.rmtree(prefix)
