"""The files that make up the firmware on a board."""

from functools import cache

from mrdamper.toolchain.micropython import FIRMWARE, build, translate

MAIN = "main.py"
SETTINGS = "mrdamper.json"
PACKAGES = FIRMWARE
# The first line of our main.py, in every release. Without it, a main.py is someone else's.
MAIN_MARK = b"# mrdamper firmware\n"

_MAIN_MODULE = "mrdamper_board/main"


@cache
def firmware_files(architecture: str) -> dict[str, bytes]:
    """Each file's contents by its path on the board, for one of mpy-cross's architectures."""
    files = build(architecture)
    del files[f"{_MAIN_MODULE}.mpy"]
    main = translate(architecture)[f"{_MAIN_MODULE}.py"]
    return {**files, MAIN: MAIN_MARK + main.encode()}
