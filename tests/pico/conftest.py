import pytest

from mrdamper_hil import signals
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.pico import tools
from mrdamper_hil.pico.machine import flash_with_packages
from mrdamper_hil.rig import Rig
from tests.needs import need


@pytest.fixture(scope="session")
def blank_flash():
    missing = tools.missing_packages()
    need(not missing, f"the emulated Pico: apt install {' '.join(missing)}")
    return tools.blank_flash()


@pytest.fixture(scope="session")
def firmware_flash(blank_flash):
    """With the firmware's packages, but no main.py."""
    return flash_with_packages(blank_flash)


@pytest.fixture
def rig(blank_flash):
    """The paper's damper in random motion, with its drive measured, for an emulated Pico."""
    return Rig(BENCHES["paper"], signals.noise(0.4, 2, 18, 0), signals.ramp(0, 10, 1))
