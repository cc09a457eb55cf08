"""Where mrdamper keeps what it builds, and how it writes a file without losing the old one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from mrdamper.errors import InputError

FIGURE_SUFFIXES = (".png", ".svg", ".pdf")


def cache_folder(name: str) -> Path:
    """A folder for things that can be built again, under `MRDAMPER_CACHE` if that is set."""
    root = os.environ.get("MRDAMPER_CACHE") or platformdirs.user_cache_dir("mrdamper")
    folder = Path(root) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def check_writable(path: Path) -> None:
    """Refuse an output path before the work that would fill it."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or choose another.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"The folder {path.parent} is read-only. Choose another.")


def check_figure_path(path: Path) -> None:
    if path.suffix.lower() not in FIGURE_SUFFIXES:
        suffixes = ", ".join(FIGURE_SUFFIXES)
        raise InputError(f"Cannot save a figure as {path.name}. End it in one of {suffixes}.")
    check_writable(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes `path`'s place only on success."""
    check_writable(path)
    scratch = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
