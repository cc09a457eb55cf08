"""What was typed into the page's forms, as numbers and as files."""

import math
import re
from dataclasses import replace
from itertools import count
from pathlib import Path

from mrdamper.control.law import TERMS, Law
from mrdamper.errors import InputError
from mrdamper.estimators.learnt_model import holds_for
from mrdamper.messages import Message
from mrdamper.models.model_file import save_model
from mrdamper.views.monitor.limits import Limits
from mrdamper.views.monitor.log import GAINS
from mrdamper.views.monitor.scene import Fields, Moment
from mrdamper.warning import CodedWarning

# A page may be on another machine, so it names a file and never a path.
_PLAIN_NAME = re.compile(r'[^.\x00-\x1f/\\:*?"<>|][^\x00-\x1f/\\:*?"<>|]*')
_LONGEST_NAME_BYTES = 200
_LABELS = GAINS | {"max_drive": "Max drive", "max_power": "Max power", "force_limit": "Force limit"}


def in_labels(message: str | Exception) -> str:
    """An option that the page has a field for goes by that field's label."""
    return Message(message).spelt(lambda option: _LABELS.get(option.name, str(option)))


def number(fields: Fields, name: str, label: str) -> float:
    text = fields.get(name, "")
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{label} must be a number, such as 0.5, not {text!r}.")
    return value


def optional_number(fields: Fields, name: str, label: str) -> float | None:
    return number(fields, name, label) if fields.get(name, "").strip() else None


def limits(fields: Fields) -> Limits:
    return Limits(
        optional_number(fields, "max_drive", "Max drive"),
        optional_number(fields, "max_power_percent", "Max power"),
        optional_number(fields, "force_limit_n", "The force limit"),
    )


def law(fields: Fields, rate_hz: float) -> Law:
    terms = {
        name: number(fields, name, f"The {name.partition('_')[0]}")
        for name in TERMS
        if fields.get(name, "").strip()
    }
    if not terms:
        raise InputError("Give a damping, a stiffness or a friction for the damper to follow.")
    return Law(rate_hz=rate_hz, **terms)  # type: ignore[arg-type]


def new_file(folder: Path, fields: Fields, stem: str, suffix: str) -> Path:
    """The file that was named, or else the first free one of STEM-1, STEM-2 and so on."""
    name = fields.get("name", "").strip()
    if not name:
        numbered = (folder / f"{stem}-{place}{suffix}" for place in count(1))
        return next(path for path in numbered if not path.exists())
    if not _PLAIN_NAME.fullmatch(name) or len(name.encode()) > _LONGEST_NAME_BYTES:
        raise InputError(f"Give a short, plain file name with no folder, such as {stem}-1{suffix}.")
    path = folder / (name if name.lower().endswith(suffix) else name + suffix)
    if path.exists():
        raise InputError(f"{path.name} exists. Choose another name.")
    return path


def save_learnt_model(moment: Moment, folder: Path, fields: Fields) -> str:
    """Says what the model holds for. If it has warnings, which the file keeps too, so is this."""
    path = new_file(folder, fields, "model", ".json")
    model = moment.block.learnt_model()
    model = replace(model, warnings=(*model.warnings, *moment.status.warnings))
    save_model(model, path)
    said = " ".join([f"Saved {path.name}.", holds_for(model), *model.warnings])
    return CodedWarning("model-warned", said) if model.warnings else said
