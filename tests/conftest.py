import json
import os
import re
import sys
from dataclasses import dataclass

import pytest

# Test processes already fill the cores; a thread pool in each would only fight them.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from hypothesis import HealthCheck, settings

from tests.needs import DATA, need

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# All that runs a virtual board, a browser or the wheel. Other long tests carry the mark themselves.
SLOW = (
    *("examples/", "hil/", "pico/", "rig/", "board/runs/", "manual/test_wheel"),
    *("board/force_control/test_control_", "structures/test_known_posteriors"),
    *("export/test_matlab", "views/monitor/test_random_session"),
    *(f"views/monitor/test_{name}" for name in ("browser", "faults", "force_control")),
)


def pytest_addoption(parser):
    parser.addoption("--port", help="run tests/hil on the physical board at this serial port")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(SLOW):
            item.add_marker("slow")
    # The longest files go first, so that the cores finish together.
    longest = ("bayes", "manual", "models", "monitor", "pico", "structures")
    items.sort(key=lambda item: item.path.parent.name not in longest)


@pytest.fixture(scope="session", autouse=True)
def receipts_apart(tmp_path_factory):
    """The tests' receipts for the files that they write stay out of the user's own folder."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def data():
    """The folder of measured records, which other people own and the repository does not hold."""
    need(DATA.is_dir(), "the measured records in ../shared/data")
    return DATA


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs `mrdamper ...` in this process, which spares each test the imports."""
    from mrdamper.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        sys.stdout.flush()
        ran = Ran(ended.value.code or 0, *capsys.readouterr())
        assert not re.search("\ufdd0|ufdd0", ran.out + ran.err), "an option() missed its Message"
        return ran

    return run
