from tests.pico.conftest import blank_flash  # noqa: F401
from tests.rig.fixtures import in_empty_folder, virtual  # noqa: F401
