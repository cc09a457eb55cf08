"""Writes a model, in one of four formats, into a folder."""

import keyword
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from mrdamper.display import Displayed
from mrdamper.errors import InputError
from mrdamper.export.c import write_c
from mrdamper.export.context import Bundle, ExportContext
from mrdamper.export.fmu import write_fmu
from mrdamper.export.matlab import write_matlab
from mrdamper.export.opensees import check_expressible, write_opensees
from mrdamper.export.vectors import make_vectors
from mrdamper.file_kinds import EXPORT
from mrdamper.files import all_or_none, make_folder, replacing
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel, check_temperature
from mrdamper.models.handing_on import to_hand_on
from mrdamper.models.smoothing import SMOOTHER
from mrdamper.models.trust import check_trusted
from mrdamper.models.validity import check_only_drive
from mrdamper.records.units import parse_drive_levels
from mrdamper.toolchain.c import CTranslator
from mrdamper.toolchain.matlab import MatlabTranslator
from mrdamper.warning import CodedWarning

_WRITERS: Mapping[str, Callable[[ExportContext], Bundle]] = {
    "c": write_c,
    "matlab": write_matlab,
    "opensees": write_opensees,
    "fmu": write_fmu,
}
# Names that the exported scripts import or include, and that a file beside them would hide.
_LIBRARIES = ("csv", "fmpy", "math", "numpy", "openseespy", "ops", "stdio", "stdlib", "string")


@dataclass(frozen=True)
class Export(Displayed):
    """The files that were written, the model's own first."""

    files: tuple[Path, ...]
    warnings: tuple[str, ...]
    model: DamperModel = field(kw_only=True)
    format: str = field(kw_only=True)
    _figure = "model"

    def _computed(self) -> dict[str, Any]:
        return {"model": self.model.name}

    def summary(self) -> str:
        return "\n  ".join([f"Wrote the {self.model.name} model:", *map(str, self.files)])


def export_model(
    model: DamperModel,
    folder: str | PathLike[str],
    format: str,
    *,
    name: str = "mr_damper",
    drive_level: str | None = None,
    temperature_level_c: float | None = None,
    damper_only: bool = True,
    platforms: Sequence[str] = (),
    overwrite: bool = False,
    allow_untrusted: bool = False,
) -> Export:
    """Write a model for another program, with its data sheet and test vectors (docs/export.md).

    Args:
        model: The damper's model.
        folder: Where to write. It is made if need be.
        format: "c", "matlab", "opensees" or "fmu".
        name: The function's name, with which each file's name begins.
        drive_level: For OpenSees, the steady drive with its unit, such as "0.5A".
        temperature_level_c: For OpenSees, the temperature in °C, if the force depends on it.
        damper_only: Leave out the rig: the sensors' zeros, filters and delay, and the moving mass.
        platforms: Where an FMU is to run, if not here: "win64", "linux64" or "aarch64-linux".
        overwrite: Replace whatever file is there, even one that mrdamper did not write.
        allow_untrusted: Use a model even if it is not trusted.

    Returns:
        An `Export`, which lists the `files`.

    Example:
        >>> mrdamper.export_model(mrdamper.spencer_1997(), "out", "matlab").files[0].name
        'mr_damper.m'
    """
    if format not in _WRITERS:
        raise InputError(f"There is no format {format!r}. Choose from: {', '.join(_WRITERS)}.")
    if platforms and format != "fmu":
        raise InputError(
            f"{option('platform')} is for an FMU's binaries. Leave it out of this format."
        )
    _check_name(name, model)
    model = to_hand_on(model)
    check_trusted(model, allow_untrusted)
    model = model.without_rig() if damper_only else _with_rig(model, format)
    if format == "opensees":
        check_expressible(model)
    level = _held_drive(model, format, drive_level)
    _check_held_temperature(model, format, temperature_level_c)
    vectors, warnings = make_vectors(model, level, temperature_level_c)
    context = ExportContext(
        model=model,
        name=name,
        vectors=vectors,
        drive_level=level,
        temperature_level_c=temperature_level_c,
        platforms=tuple(platforms),
    )
    bundle = _WRITERS[format](context)
    files = _write(Path(folder), bundle.files, overwrite)
    return Export(files, (*warnings, *bundle.warnings), model=model, format=format)


def _with_rig(model: DamperModel, format: str) -> DamperModel:
    """As much of it as the format can hold."""
    if format == "opensees":
        return model.without_rig(keep_zeros=True)
    shift_s, smoothing = model.parameters.get("record_shift"), model.smoothing
    if not (shift_s or (smoothing and smoothing.looks_ahead)):
        return model
    warning = CodedWarning(
        "rig-left-out",
        "A prediction shifts or smooths the whole record first, which a step cannot do. So this "
        f"force is {1000 * abs(shift_s or 0):.3g} ms apart from that one, and may be noisier.",
    )
    unshifted = (
        {"delay": model.parameters["delay"] - shift_s, "record_shift": 0.0} if shift_s else {}
    )
    return replace(
        model,
        parameters={**model.parameters, **unshifted},
        smoothing=smoothing and replace(smoothing, looks_ahead=False),
        warnings=(*model.warnings, warning),
    )


def _check_name(name: str, model: DamperModel) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise InputError(
            f"{name!r} cannot name a function. Give {option('name')} a letter, then up to 39 "
            "letters, digits or underscores."
        )
    helpers = [
        function.__name__ for each in (model.equations, SMOOTHER) for function in each.functions()
    ]
    taken = {*CTranslator.RESERVED, *MatlabTranslator.RESERVED, *keyword.kwlist, *_LIBRARIES}
    if name in taken or any(helper in (name, f"{name}_step") for helper in helpers):
        raise InputError(
            f"{name!r} has a meaning in the exported code. Give {option('name')} another."
        )


def _held_drive(model: DamperModel, format: str, drive_level: str | None) -> float | None:
    if drive_level is None:
        if format == "opensees" and model.needs_drive:
            raise InputError(
                "An OpenSees material has no input for the drive, and this model depends on it. "
                f"Choose a level, as in {option('drive_level')} 0.5{model.drive_unit}."
            )
        return None
    levels, unit = parse_drive_levels(str(drive_level))
    if len(levels) != 1 or model.drive_unit not in (None, unit):
        raise InputError(
            f"Give {option('drive_level')} one level in the model's own unit, such as "
            f"0.5{model.drive_unit or unit}, not {drive_level}."
        )
    check_only_drive(model, levels[0], unit, "the export")
    if format != "opensees":
        raise InputError(
            f"The {format} export takes the drive as an input. Leave out {option('drive_level')}."
        )
    return levels[0]


def _check_held_temperature(model: DamperModel, format: str, temperature_c: float | None) -> None:
    if temperature_c is not None:
        check_temperature(temperature_c)
        if format != "opensees":
            raise InputError(
                f"The {format} export takes the temperature as an input, if the force depends on "
                f"it. Leave out {option('temperature_level')}."
            )
    elif format == "opensees" and model.needs_temperature:
        raise InputError(
            "An OpenSees material has no input for the temperature, and this model depends on "
            f"it. Choose one, as in {option('temperature_level')} "
            f"{model.parameters['reference_temperature']:.0f}."
        )


def _write(folder: Path, files: Mapping[str, str | bytes], overwrite: bool) -> tuple[Path, ...]:
    with all_or_none():
        make_folder(folder)
        for name, content in files.items():
            with replacing(folder / name, EXPORT, overwrite) as scratch:
                scratch.write_bytes(content.encode() if isinstance(content, str) else content)
    return tuple(folder / name for name in files)
