"""The files that make up the firmware on a board."""

from functools import cache

from mrdamper.toolchain.micropython import compile_source, translate

MAIN = "main.py"
SETTINGS = "mrdamper.json"
# The first line of our main.py, in every release. Without it, a main.py is someone else's.
MAIN_MARK = b"# mrdamper firmware\n"

_MAIN_SOURCE = "mrdamper_board/main.py"


@cache
def firmware_files(architecture: str) -> dict[str, bytes]:
    """Each file's contents by its path on the board, for one of mpy-cross's architectures."""
    sources = translate(architecture)
    main = MAIN_MARK + sources.pop(_MAIN_SOURCE).encode()
    files = {
        path.removesuffix(".py") + ".mpy": compile_source(path, source, architecture)
        for path, source in sources.items()
    }
    return {**files, MAIN: main}
