"""The one way that mrdamper writes a user's file, and what it may say of the files that it read.

Unless asked to overwrite, a file gives way only if there is a receipt for it: an empty file in the
user's state folder, named for a digest of the path and of the bytes that mrdamper wrote there. An
edit, a copy, a move or another machine leaves no receipt, so the file is kept. A record gets none.

Every output is first written under another name. The outputs of a batch, such as a command's, take
their own names together once all are whole.
"""

import filecmp
import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PureWindowsPath

import platformdirs

from mrdamper.errors import InputError
from mrdamper.messages import option


@dataclass(frozen=True)
class Kind:
    """What a file is. With `suffixes`, its name must end in one of them."""

    name: str
    suffixes: tuple[str, ...] = ()


#: Records. A test on a rig may not be repeatable, and a converted log may be its only copy.
RECORDING = Kind("a recording")
CONVERTED = Kind("a converted record", (".csv", ".txt", ".dat", ".mat"))


@dataclass(frozen=True)
class _Claim:
    inputs: list[Path]
    files: Sequence[Path]
    folders: Sequence[Path]
    overwrite: bool


@dataclass
class _Batch:
    finished: list["Output"] = field(default_factory=list)
    recordings: list["Output"] = field(default_factory=list)
    new_folders: list[Path] = field(default_factory=list)


# Of the running command. Not a context variable, since its threads read too.
_claims: list[_Claim] = []
# Of this thread alone: what the live page saves must not wait for the command to end.
_batch: ContextVar[_Batch | None] = ContextVar("batch", default=None)
_paths_read: set[str] = set()


class Output:
    """A file on its way to `path`. Write it to `scratch`, and then call `finish`.

    A recording that is added to is written `in_place`.
    """

    def __init__(
        self, path: Path, kind: Kind, overwrite: bool = False, *, in_place: bool = False
    ) -> None:
        check_output(path, kind, overwrite, may_be_equal=kind is not RECORDING)
        self.path, self.kind, self._overwrite = path, kind, overwrite
        self._batch = _batch.get()
        self._target = path.resolve()  # A link stays a link.
        self.scratch = self._target.with_name(f".mrdamper-{os.urandom(6).hex()}{path.suffix}")
        if kind is RECORDING:
            # It must outlive a crash or a failed run, under a name that its owner will find.
            free = (name for name in numbered(path) if not os.path.lexists(name))
            self.scratch = path if in_place else next(free)
            if self._batch and self.scratch != path:
                self._batch.recordings.append(self)

    def finish(self) -> None:
        if self.scratch == self.path:
            return
        if self._batch:
            self._batch.finished.append(self)
        else:
            self.check()
            self.take_name()

    def check(self) -> None:
        is_equal = self.path.is_file() and filecmp.cmp(self.scratch, self.path, shallow=False)
        check_output(self.path, self.kind, self._overwrite or is_equal)

    def take_name(self) -> None:
        if self.kind is RECORDING:
            # SQLite would play the old file's log into the new one.
            for ending in ("-wal", "-shm"):
                Path(f"{self._target}{ending}").unlink(missing_ok=True)
                with suppress(FileNotFoundError):
                    Path(f"{self.scratch}{ending}").replace(f"{self._target}{ending}")
        else:
            with suppress(OSError):
                _receipt(self.path).unlink()
        self.scratch.replace(self._target)
        if self.kind not in (RECORDING, CONVERTED):
            with suppress(OSError):  # With a read-only home, nothing is remembered.
                receipt = _receipt(self.path)
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.touch()

    def discard(self) -> None:
        if self.kind is not RECORDING:
            self.scratch.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path, kind: Kind, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes `path`'s place only on success."""
    output = Output(path, kind, overwrite)
    try:
        yield output.scratch
        output.finish()
    except BaseException:
        output.discard()
        raise


@contextmanager
def all_or_none() -> Iterator[None]:
    """What this thread writes inside is put in place at the end, and not at all after an error."""
    if _batch.get():
        yield
        return
    token = _batch.set(batch := _Batch())
    try:
        yield
        commit()
    except BaseException as error:
        if batch.finished:
            error.add_note("No file was saved or replaced.")
        for output in batch.finished:
            output.discard()
        for output in batch.recordings:
            if output.scratch.exists():
                error.add_note(f"{output.path} is as it was. The new run is in {output.scratch}.")
        for folder in reversed(batch.new_folders):
            with suppress(OSError):
                folder.rmdir()
        raise
    finally:
        _batch.reset(token)


def commit() -> None:
    """Put the batch's files in place now, before their names are printed."""
    if batch := _batch.get():
        for output in batch.finished:
            output.check()
        while batch.finished:
            batch.finished[0].take_name()
            del batch.finished[0]


def replace_nothing() -> list[Path]:
    """For a command that has failed and still reports: drop its files whose names are taken."""
    finished = batch.finished if (batch := _batch.get()) else []
    dropped = [output for output in finished if output.path.exists()]
    for output in dropped:
        output.discard()
        finished.remove(output)
    return [output.path for output in dropped]


@contextmanager
def claiming(
    inputs: Sequence[Path], outputs: Sequence[tuple[Path, Kind | None]], overwrite: bool
) -> Iterator[None]:
    """Check all of a command's outputs before its work. One with no kind may be a folder."""
    for place, (path, kind) in enumerate(outputs):
        if any(_is_same(path, earlier) for earlier, _ in outputs[:place]):
            raise InputError(f"{path} is named for two results. Give each a file of its own.")
        _check_apart(path, inputs)
        if kind:
            check_output(path, kind, overwrite, may_be_equal=kind is CONVERTED)
    files = [path for path, kind in outputs if kind]
    _claims.append(_Claim([*inputs], files, [p for p, kind in outputs if not kind], overwrite))
    try:
        with all_or_none():
            yield
    finally:
        _claims.pop()


def protect(path: Path) -> None:
    """Readers call this, since a file may name others that the command line never showed."""
    _paths_read.add(str(path))
    for claim in _claims:
        for output in claim.files:
            _check_apart(output, [path])
        claim.inputs.append(path)


def check_output(
    path: Path, kind: Kind, overwrite: bool = False, *, may_be_equal: bool = False
) -> None:
    """Refuse a path that cannot be written, or that holds what must not be lost.

    If the new bytes `may_be_equal` to the old, which loses nothing, the latter waits for them.
    """
    for claim in _claims:
        if path not in claim.files and path.parent in claim.folders:
            _check_apart(path, [*claim.inputs, *claim.files])
        overwrite |= claim.overwrite and (path in claim.files or path.parent in claim.folders)
    if kind.suffixes and path.suffix.lower() not in kind.suffixes:
        suffixes = " or ".join(kind.suffixes)
        raise InputError(f"Cannot save {kind.name} as {path.name}. End it in {suffixes}.")
    check_writable(path)
    if overwrite:
        return
    remedy = f"Choose another name, or add {option('overwrite')}."
    if kind is RECORDING and path.exists():
        raise InputError(f"{path} exists. {remedy}")
    if not (may_be_equal or is_replaceable(path)):
        raise InputError(
            f"{path} exists, and is not a result that mrdamper wrote there: it is a record, or "
            f"was edited, moved or made elsewhere. {remedy}"
        )
    if kind is not RECORDING and path.suffix.lower() == ".mrd":
        raise InputError(f"{path} is the name of a recording. {remedy}")


def is_replaceable(path: Path) -> bool:
    """Whether nothing would be lost: no file, an empty one, or a result just as it was written."""
    try:
        return not path.exists() or not path.stat().st_size or _receipt(path).exists()
    except OSError:
        return False


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a device or a pipe. Give a file name.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or choose another.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"The folder {path.parent} is read-only. Choose another.")
    # On Windows this also finds a table that is open in Excel, which would stop a batch halfway.
    try:
        with suppress(FileNotFoundError):
            path.open("r+b").close()
    except PermissionError:
        raise InputError(
            f"{path} is read-only, or open in another program. Close that, or choose another name."
        ) from None


def make_folder(path: Path) -> Path:
    missing = [folder for folder in (*reversed(path.parents), path) if not folder.exists()]
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{path} cannot be used as a folder: {error.strerror}. Choose another."
        ) from error
    if batch := _batch.get():
        batch.new_folders += missing
    return path


def numbered(path: Path) -> Iterator[Path]:
    """As in run.mrd, run-2.mrd, run-3.mrd."""
    yield path
    yield from (path.with_name(f"{path.stem}-{number}{path.suffix}") for number in count(2))


def first_bytes(path: Path) -> bytes:
    """By which its reader is chosen."""
    protect(path)
    try:
        if not stat.S_ISREG(mode := path.stat().st_mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "not an ordinary file"
            raise InputError(f"{path} is {kind}. Give the name of a file.")
        with path.open("rb") as file:
            return file.read(1 << 16)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check its name and folder.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be opened: {error.strerror}. "
            "Check its permissions, and close any program that holds it."
        ) from None


def printable(path: str | os.PathLike[str]) -> str:
    """A name as text that any file or figure can hold, though its bytes may not be UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def without_folders(text: str, others: Iterable[str] = ()) -> str:
    """Text for other people: each file that was read, or is among `others`, by its name alone.

    The paths are known, not guessed, since a folder may have spaces and a unit has slashes.
    """
    if not re.search(r"[/\\]", text):
        return text
    for path in sorted({*_paths_read, *others}, key=len, reverse=True):
        # Windows' rules split at either slash, and a model may have come from either system.
        name = printable(PureWindowsPath(path).name)
        text = text.replace(path, name).replace(printable(path), name)
    return text


def _receipt(path: Path) -> Path:
    digest = hashlib.sha256(os.fsencode(os.path.normcase(path.resolve())) + b"\0")
    with path.open("rb") as file:
        name = hashlib.file_digest(file, lambda: digest).hexdigest()
    return platformdirs.user_state_path("mrdamper") / "written" / name


def _check_apart(output: Path, inputs: Sequence[Path]) -> None:
    if any(_is_same(output, given) for given in inputs):
        raise InputError(f"{output} is one of the files to read. Choose another name to write.")


def _is_same(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return os.path.normcase(one.resolve()) == os.path.normcase(other.resolve())
