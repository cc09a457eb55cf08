from tests.rig.fixtures import in_empty_folder, spawn, virtual  # noqa: F401
