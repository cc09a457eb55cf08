"""The one way that mrdamper writes a user's file: never over a measurement, and never by halves."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from mrdamper.errors import InputError
from mrdamper.messages import option

_START_BYTES = 1 << 16
_SQLITE = b"SQLite format 3\0"


@dataclass(frozen=True)
class Kind:
    """What a file is. `pattern` matches the start of one that mrdamper wrote, and may replace.

    With `suffixes`, its name must end in one of them.
    """

    name: str
    pattern: bytes
    suffixes: tuple[str, ...] = ()


#: Nothing matches it: a test on a rig may not be repeatable.
RECORDING = Kind("a recording", rb"(?!)")


@dataclass(frozen=True)
class _Claim:
    inputs: list[Path] = field(default_factory=list)
    files: Sequence[Path] = ()
    folders: Sequence[Path] = ()
    overwrite: bool = False


# Of the running command. Not a context variable, since its threads read and write too.
_claims: list[_Claim] = []


@contextmanager
def claiming(
    inputs: Sequence[Path], outputs: Sequence[tuple[Path, Kind | None]], overwrite: bool
) -> Iterator[None]:
    """Check all of a command's outputs before its work. One with no kind may be a folder."""
    files = [path for path, kind in outputs if kind]
    for place, (path, kind) in enumerate(outputs):
        if any(_is_same(path, earlier) for earlier, _ in outputs[:place]):
            raise InputError(f"{path} is named for two results. Give each a file of its own.")
        _check_apart(path, inputs)
        if kind:
            check_output(path, kind, overwrite)
    folders = [path for path, kind in outputs if not kind]
    _claims.append(_Claim(list(inputs), files, folders, overwrite))
    try:
        yield
    finally:
        _claims.pop()


def protect(path: Path) -> None:
    """Readers call this, since a file may name others that the command line never showed."""
    for claim in _claims:
        for output in claim.files:
            _check_apart(output, [path])
        claim.inputs.append(path)


def check_output(path: Path, kind: Kind, overwrite: bool = False) -> None:
    """Refuse a path that cannot be written, or that holds what must not be lost."""
    for claim in _claims:
        if path in claim.files:
            return
        if path.parent in claim.folders:
            _check_apart(path, [*claim.inputs, *claim.files])
            overwrite |= claim.overwrite
    if kind.suffixes and path.suffix.lower() not in kind.suffixes:
        suffixes = " or ".join(kind.suffixes)
        raise InputError(f"Cannot save {kind.name} as {path.name}. End it in {suffixes}.")
    check_writable(path)
    if not overwrite and (held := _other_content(path, kind)):
        raise InputError(
            f"{path} exists, and {held}. Choose another name, or add {option('overwrite')}."
        )
    if path.suffix.lower() == ".mrd" and kind is not RECORDING and not overwrite:
        raise InputError(f"{path} is the name of a recording. Choose another name to write.")


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a device or a pipe. Give a file name.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or choose another.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"The folder {path.parent} is read-only. Choose another.")


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{path} cannot be used as a folder: {error.strerror}. Choose another."
        ) from error
    return path


@contextmanager
def replacing(path: Path, kind: Kind, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes `path`'s place only on success."""
    check_output(path, kind, overwrite)
    scratch = path.with_name(f".mrdamper-{os.urandom(6).hex()}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def printable(path: str | os.PathLike[str]) -> str:
    """A name as text that any file or figure can hold, though its bytes may not be UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def is_kind(path: Path, kind: Kind) -> bool:
    return path.is_file() and not _other_content(path, kind)


def _other_content(path: Path, kind: Kind) -> str | None:
    if not path.exists():
        return None
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    if start.startswith(_SQLITE) or (start and path.suffix.lower() == ".mrd"):
        return "is a recording"
    if start and not re.match(kind.pattern, start, re.DOTALL):
        return f"is not {kind.name} from mrdamper"
    return None


def _check_apart(output: Path, inputs: Sequence[Path]) -> None:
    if any(_is_same(output, given) for given in inputs):
        raise InputError(f"{output} is one of the files to read. Choose another name to write.")


def _is_same(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return os.path.normcase(one.resolve()) == os.path.normcase(other.resolve())
