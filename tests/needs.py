"""What tests need from outside the repository."""

import importlib
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"


def need(present, what):
    """Skip without `what`, and name it. CI has everything, so there its absence is a failure."""
    if not present:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"needs {what}")


def need_opensees():
    """openseespy installs without the system's libraries, and then fails to load."""
    try:
        return importlib.import_module("openseespy.opensees")
    except (ImportError, RuntimeError):
        return need(False, "openseespy, with Debian's libblas3 and liblapack3")
