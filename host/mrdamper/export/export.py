"""Writes a model, in one of four formats, into a folder."""

import keyword
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from mrdamper.errors import InputError
from mrdamper.export.c import CTranslator, write_c
from mrdamper.export.context import Bundle, Handover
from mrdamper.export.fmu import write_fmu
from mrdamper.export.matlab import MatlabTranslator, write_matlab
from mrdamper.export.opensees import check_expressible, write_opensees
from mrdamper.export.vectors import make_vectors
from mrdamper.files import Kind, check_output, make_folder, replacing
from mrdamper.models.damper import DamperModel
from mrdamper.records.units import parse_drive_levels

_WRITERS: Mapping[str, Callable[[Handover], Bundle]] = {
    "c": write_c,
    "matlab": write_matlab,
    "opensees": write_opensees,
    "fmu": write_fmu,
}
# Names that the exported scripts import or include, and that a file beside them would hide.
_LIBRARIES = ("csv", "fmpy", "math", "numpy", "openseespy", "ops", "stdio", "stdlib", "string")


@dataclass(frozen=True)
class Export:
    """The files that were written, the model's own first."""

    files: tuple[Path, ...]
    warnings: tuple[str, ...]


def export_model(
    model: DamperModel,
    folder: str | PathLike[str],
    format: str,
    *,
    name: str = "mr_damper",
    drive_level: str | None = None,
    damper_only: bool = False,
    platforms: Sequence[str] = (),
    overwrite: bool = False,
) -> Export:
    """Write `model` as "c", "matlab", "opensees" or "fmu", with its data sheet and test vectors.

    Every file's name begins with `name`. OpenSees needs a `drive_level`, such as "0.5A".
    `damper_only` leaves out what belongs to the rig: the sensors' zeros, moving mass and delay.
    `platforms` are those that an FMU is to run on, if not this one: "win64" or "linux64".
    """
    if format not in _WRITERS:
        raise InputError(f"There is no format {format!r}. Choose from: {', '.join(_WRITERS)}.")
    if platforms and format != "fmu":
        raise InputError("--platform is for an FMU's binaries. Leave it out of this format.")
    _check_name(name, model)
    model = model.without_rig() if damper_only else model
    if format == "opensees":
        check_expressible(model)
    level = _held_drive(model, format, drive_level)
    vectors, warnings = make_vectors(model, level)
    handover = Handover(
        model=model, name=name, vectors=vectors, drive_level=level, platforms=tuple(platforms)
    )
    bundle = _WRITERS[format](handover)
    return Export(_write(Path(folder), bundle.files, overwrite), (*warnings, *bundle.warnings))


def _check_name(name: str, model: DamperModel) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise InputError(
            f"{name!r} cannot name a function. Give --name a letter, then up to 39 letters, "
            "digits or underscores."
        )
    helpers = [function.__name__ for function in model.equations.functions()]
    taken = {*CTranslator.RESERVED, *MatlabTranslator.RESERVED, *keyword.kwlist, *_LIBRARIES}
    if name in taken or any(helper in (name, f"{name}_step") for helper in helpers):
        raise InputError(f"{name!r} has a meaning in the exported code. Give --name another.")


def _held_drive(model: DamperModel, format: str, drive_level: str | None) -> float | None:
    if drive_level is None:
        if format == "opensees" and model.needs_drive:
            raise InputError(
                "An OpenSees material has no input for the drive, and this model depends on it. "
                f"Choose a level, as in --drive-level 0.5{model.drive_unit}."
            )
        return None
    if format != "opensees":
        raise InputError(
            f"The {format} export takes the drive as an input. Leave out --drive-level."
        )
    levels, unit = parse_drive_levels(str(drive_level))
    if len(levels) != 1 or model.drive_unit not in (None, unit):
        raise InputError(
            f"Give --drive-level one level in the model's own unit, such as "
            f"0.5{model.drive_unit or unit}, not {drive_level}."
        )
    return levels[0]


def _write(folder: Path, files: Mapping[str, str | bytes], overwrite: bool) -> tuple[Path, ...]:
    """All are checked before any is written, so that a folder never holds parts of two models."""
    make_folder(folder)
    contents = {folder / name: c.encode() if isinstance(c, str) else c for name, c in files.items()}
    for path, content in contents.items():
        check_output(path, _kind_of(content), overwrite)
    for path, content in contents.items():
        with replacing(path, _kind_of(content), overwrite) as scratch:
            scratch.write_bytes(content)
    return tuple(contents)


def _kind_of(content: bytes) -> Kind:
    """An earlier export names mrdamper, is an FMU, or begins as this one does."""
    start = re.escape(content[:40])
    return Kind("an export", rb".*mrdamper|PK.*modelDescription\.xml|" + start)
