"""Keeps what is slow to build. Each entry has a checksum, and one that fails it is built again.

Entries hold machine code, so a damaged one that was used would crash the process or mislead it.
"""

import atexit
import functools
import hashlib
import os
import shutil
import stat
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

_SEAL_BYTES = 4


def cache_folder(kind: str) -> Path:
    """Under `MRDAMPER_CACHE` if that is set, or else the user's own cache folder."""
    root = os.environ.get("MRDAMPER_CACHE") or platformdirs.user_cache_dir("mrdamper")
    folder = Path(root) / kind
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        folder = _temporary_root() / kind
        folder.mkdir(exist_ok=True)
    return folder


def digest(recipe: object) -> str:
    """A name for all that a result depends on, whose `repr` must be the same in every process."""
    return hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]


def cached(kind: str, recipe: object, build: Callable[[], bytes]) -> bytes:
    """What `build` returned for this recipe before, or returns now."""
    name = digest(recipe)
    if (contents := load(kind, name)) is None:
        store(kind, name, contents := build())
    return contents


def load(kind: str, name: str) -> bytes | None:
    """What was stored, or None if it is missing or damaged."""
    with suppress(OSError):
        sealed = (cache_folder(kind) / name).read_bytes()
        if sealed[:_SEAL_BYTES] == _seal(name, contents := sealed[_SEAL_BYTES:]):
            return contents
    return None


def store(kind: str, name: str, contents: bytes) -> None:
    """A full disk, or a process that reads or writes it meanwhile, only costs another build."""
    with suppress(OSError):
        (cache_folder(kind) / name).write_bytes(_seal(name, contents) + contents)


def cached_path(kind: str, name: str, build: Callable[[Path], Path]) -> Path:
    """A file or folder for another program to read. `build` makes it inside a scratch folder.

    It is built once, however many processes ask at the same time.
    """
    kept = cache_folder(kind) / name
    if is_cached(kind, name):
        return kept
    from filelock import FileLock  # which is slow to import

    with FileLock(f"{kept}.lock"):
        if not is_cached(kind, name):
            with tempfile.TemporaryDirectory(dir=kept.parent, prefix="building-") as scratch:
                built = build(Path(scratch))
                with suppress(FileNotFoundError):
                    kept.rename(Path(scratch) / "damaged")
                built.rename(kept)
            store(kind, f"{name}.checksums", _checksums(kept))
    return kept


def is_cached(kind: str, name: str) -> bool:
    """Whether `cached_path` has it whole."""
    with suppress(OSError):
        return load(kind, f"{name}.checksums") == _checksums(cache_folder(kind) / name)
    return False


def _seal(name: str, contents: bytes) -> bytes:
    return zlib.crc32(contents, zlib.crc32(name.encode())).to_bytes(_SEAL_BYTES)


def _checksums(top: Path) -> bytes:
    """Each file's name, its owner's permissions and its CRC."""
    found = []
    for path in [top, *sorted(top.rglob("*"))]:
        mode = path.lstat().st_mode
        crc = zlib.crc32(path.read_bytes()) if stat.S_ISREG(mode) else 0
        found.append((path.relative_to(top).as_posix(), mode & stat.S_IRWXU, crc))
    return repr(found).encode()


@functools.cache
def _temporary_root() -> Path:
    """For a read-only home, as in a container: each process then builds anew."""
    folder = tempfile.mkdtemp(prefix="mrdamper-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
