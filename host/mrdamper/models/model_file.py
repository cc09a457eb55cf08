"""The model file: versioned JSON that every later release opens (docs/formats.md)."""

import json
import math
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from mrdamper import file_kinds
from mrdamper.errors import InputError
from mrdamper.files import replacing
from mrdamper.models.damper import DamperModel, FittedRange, Interval

FORMAT = "mrdamper-model"
VERSION = 1


def save_model(model: DamperModel, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    text = json.dumps(to_document(model), indent=2, allow_nan=False)
    with replacing(Path(path), file_kinds.MODEL, overwrite) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def load_model(path: str | PathLike[str]) -> DamperModel:
    remedy = "Give a file written by `mrdamper fit --out`."
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {remedy}") from error
    except (ValueError, RecursionError) as error:
        place = f" (line {error.lineno})" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(
            f"{path} is not a model file: it is not whole JSON{place}. {remedy}"
        ) from error
    try:
        return from_document(document)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def to_document(model: DamperModel) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "model": model.name,
        "drive_unit": model.drive_unit,
        "parameters": dict(model.parameters),
        "units": _units(model),
        "standard_errors": {k: v for k, v in model.standard_errors.items() if math.isfinite(v)},
        "zeros": {
            "reference_position_mm": model.reference_position_mm,
            "force_offset_n": model.force_offset_n,
        },
        "fitted_range": asdict(model.fitted_range) if model.fitted_range else None,
        "origin": model.origin,
        "warnings": list(model.warnings),
    }


def from_document(document: Any) -> DamperModel:
    _check_version(document)
    try:
        model = DamperModel(
            name=document["model"],
            parameters=_numbers(document["parameters"]),
            reference_position_mm=_number(document["zeros"]["reference_position_mm"]),
            force_offset_n=_number(document["zeros"]["force_offset_n"]),
            drive_unit=document.get("drive_unit"),
            fitted_range=_fitted_range(document.get("fitted_range")),
            standard_errors=_numbers(document.get("standard_errors", {})),
            origin=str(document.get("origin", "")),
            warnings=tuple(map(str, document.get("warnings", ()))),
        )
        stated_units = dict(document.get("units", {}))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"The model is damaged: {cause}. Mend it, or fit it again.") from error
    for name, unit in _units(model).items():
        if stated_units.get(name, unit) != unit:
            raise InputError(f"{name} must be in {unit}, not {stated_units[name]}. Convert it.")
    return model


def _check_version(document: Any) -> None:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("This is not a model file. Give one written by `mrdamper fit --out`.")
    version = document.get("version")
    if not (isinstance(version, int | float) and version >= 1):
        raise InputError(f"The model is damaged: its version is {version!r}. Make that a number.")
    if version > VERSION:
        raise InputError(
            f"The model has format version {version}, and this release reads up to {VERSION}. "
            "Upgrade mrdamper."
        )


def _units(model: DamperModel) -> dict[str, str]:
    return {p.name: p.unit_with(model.drive_unit) for p in model.equations.parameters}


def _fitted_range(stored: Any) -> FittedRange | None:
    if stored is None:
        return None
    return FittedRange(
        position_mm=_interval(stored["position_mm"]),
        velocity_mm_s=_interval(stored["velocity_mm_s"]),
        force_n=_interval(stored["force_n"]),
        rate_hz=_interval(stored["rate_hz"]),
        drive=None if stored.get("drive") is None else _interval(stored["drive"]),
    )


def _interval(stored: Any) -> Interval:
    low, high = map(_number, stored)
    if low > high:
        raise ValueError(f"the range {stored} runs backwards")
    return low, high


def _numbers(stored: Any) -> dict[str, float]:
    return {name: _number(value) for name, value in stored.items()}


def _number(stored: Any) -> float:
    if type(stored) not in (int, float) or not math.isfinite(stored):
        raise ValueError(f"{stored!r} is not a finite number")
    return float(stored)
