"""The model file: versioned JSON that every later release opens (docs/formats.md)."""

import json
import math
import sys
from dataclasses import asdict, astuple
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import msgspec

from mrdamper import file_kinds, schema
from mrdamper.errors import InputError
from mrdamper.files import replacing
from mrdamper.models.damper import DamperModel, FittedRange, Scatter
from mrdamper.models.handing_on import to_hand_on
from mrdamper.models.smoothing import Smoothing
from mrdamper.records.record import DriveUnit
from mrdamper.warning import CodedWarning, coded

FORMAT = "mrdamper-model"
VERSION = 3

_REMEDY = "Correct that, or fit the model again."
_Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]


class _Zeros(msgspec.Struct):
    reference_position_mm: float
    force_offset_n: float


class _WarningCode(msgspec.Struct):
    code: str = "other"
    withdraws_trust: bool = True  # Version 1 kept no other kind.


class _Rival(msgspec.Struct):
    model: str
    parameters: dict[str, float]


class _Document(msgspec.Struct):
    model: str
    parameters: dict[str, Any]
    zeros: _Zeros
    drive_unit: DriveUnit | None = None
    units: dict[str, str] = {}
    standard_errors: dict[str, _Finite] = {}
    fitted_range: FittedRange | None = None
    smoothing: Smoothing | None = None
    scatter: Scatter | None = None
    expected_error_percent: Annotated[float, msgspec.Meta(ge=0)] | None = None
    rivals: list[_Rival] = []
    origin: str = ""
    warnings: list[str] = []
    warning_codes: list[_WarningCode] = []


def save_model(model: DamperModel, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write a model as a JSON file, which every later release opens.

    Args:
        model: What to save.
        path: The file to write.
        overwrite: Replace whatever file is there, even one that mrdamper did not write.

    Example:
        >>> mrdamper.save_model(mrdamper.spencer_1997(), "spencer.json")
    """
    text = json.dumps(to_document(model), indent=2, allow_nan=False)
    with replacing(Path(path), file_kinds.MODEL, overwrite) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def load_model(path: str | PathLike[str]) -> DamperModel:
    """Read a model that `save_model` or a command wrote.

    Args:
        path: The JSON file.

    Returns:
        The `DamperModel`.

    Example:
        >>> mrdamper.load_model("model.json").drive_unit
        'V'
    """
    return from_document(schema.read_json(Path(path)), str(path))


def to_document(model: DamperModel) -> dict[str, Any]:
    model = to_hand_on(model)
    return {
        "format": FORMAT,
        "version": VERSION,
        "model": model.name,
        "drive_unit": model.drive_unit,
        "parameters": dict(model.parameters),
        "units": model.units,
        "standard_errors": {k: v for k, v in model.standard_errors.items() if math.isfinite(v)},
        "zeros": {
            "reference_position_mm": model.reference_position_mm,
            "force_offset_n": model.force_offset_n,
        },
        "smoothing": model.smoothing and asdict(model.smoothing),
        "scatter": model.scatter and asdict(model.scatter),
        "expected_error_percent": model.expected_error_percent,
        "fitted_range": model.fitted_range and asdict(model.fitted_range),
        "rivals": [{"model": it.name, "parameters": dict(it.parameters)} for it in model.rivals],
        "origin": model.origin,
        "warnings": list(map(str, model.warnings)),
        "warning_codes": [
            {"code": warning.code, "withdraws_trust": warning.withdraws_trust}
            for warning in map(coded, model.warnings)
        ],
    }


def from_document(document: Any, where: str = "The model") -> DamperModel:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{where} is not a model file. Give one written by `mrdamper fit --out`.")
    schema.check_version(document, VERSION, where)
    stored = schema.checked(document, _Document, where, _REMEDY)
    parameters = {
        name: schema.checked(value, float, f"{where}: {name}", _REMEDY)
        for name, value in stored.parameters.items()
    }
    try:
        return _checked_model(stored, parameters)
    except InputError as error:
        raise InputError(f"{where}: ", error) from error


def _checked_model(stored: _Document, parameters: dict[str, float]) -> DamperModel:
    # Codes that no longer pair with their warnings, after an edit, are dropped.
    paired = len(stored.warning_codes) == len(stored.warnings)
    codes = stored.warning_codes if paired else [_WarningCode()] * len(stored.warnings)
    model = DamperModel(
        name=stored.model,
        parameters=parameters,
        reference_position_mm=stored.zeros.reference_position_mm,
        force_offset_n=stored.zeros.force_offset_n,
        drive_unit=stored.drive_unit,
        fitted_range=stored.fitted_range,
        standard_errors=stored.standard_errors,
        origin=stored.origin,
        warnings=tuple(
            CodedWarning(each.code, text, withdraws_trust=each.withdraws_trust)
            for text, each in zip(stored.warnings, codes, strict=True)
        ),
        smoothing=stored.smoothing,
        scatter=stored.scatter,
        expected_error_percent=stored.expected_error_percent,
        rivals=tuple(
            DamperModel(name=it.model, parameters=it.parameters, drive_unit=stored.drive_unit)
            for it in stored.rivals
        ),
    )
    for name, unit in model.units.items():
        if stored.units.get(name, unit) != unit:
            raise InputError(f"{name} must be in {unit}, not {stored.units[name]}. Convert it.")
    for name, ends in asdict(model.fitted_range).items() if model.fitted_range else ():
        if ends and not (0 if name == "rate_hz" else -math.inf) < ends[0] <= ends[1] < math.inf:
            raise InputError(f"The fitted range of {name} cannot be {list(ends)}. {_REMEDY}")
    if model.scatter and not all(0 <= value < math.inf for value in astuple(model.scatter)):
        raise InputError(f"The scatter must be finite, and not negative. {_REMEDY}")
    return model
