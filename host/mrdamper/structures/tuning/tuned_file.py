"""Writes a system's file again with another law, so that it works from another folder."""

import os
import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from mrdamper.errors import InputError
from mrdamper.file_kinds import SYSTEM
from mrdamper.files import replacing
from mrdamper.models.handing_on import to_hand_on
from mrdamper.models.model_file import to_document
from mrdamper.structures.system.dampers import is_published
from mrdamper.structures.system.description import VERSION
from mrdamper.structures.system.excitation import MotionTable
from mrdamper.structures.system.structure import Structure


def save_system(structure: Structure, remark: str, path: Path, overwrite: bool) -> None:
    """The user's comments stay. The `remark` goes beside the law."""
    if structure.path is None:
        raise InputError("This system came from no file. Load it with load_structure.")
    document: Any = tomlkit.parse(structure.path.read_text("utf-8-sig"))
    document["version"] = VERSION
    _move_paths(document, structure.path.parent, path.parent)
    for key in ("time_scale", "peak_m_s2") if structure.motion and not structure.road else ():
        if (value := getattr(structure.motion, key)) != getattr(MotionTable(), key):
            document.setdefault("motion", {})[key] = value
    for damper in structure.dampers:
        table = document["dampers"][damper.name]
        if "dashpot_n_s_m" not in table and not is_published(damper.source, table.get("model")):
            table.pop("model", None)
            table["model"] = _without_nulls(to_document(to_hand_on(damper.source)))
    document.pop("law", None)
    text, law = tomlkit.dumps(document), tomlkit.dumps({"law": structure.law})
    if tomllib.loads(text) != tomllib.loads(plain := tomlkit.dumps(document.unwrap())):
        text = plain  # A new table among dotted keys would take in those that follow it.
    with replacing(path, SYSTEM, overwrite) as scratch:
        scratch.write_text(f"{text.rstrip()}\n\n# {remark}\n{law}", "utf-8")


def _move_paths(document: Any, source: Path, target: Path) -> None:
    def move(table: Any, key: Any) -> None:
        if isinstance(table[key], str):
            file = os.path.realpath(source / table[key])
            try:
                table[key] = Path(os.path.relpath(file, os.path.realpath(target))).as_posix()
            except ValueError:  # on another of Windows' drives
                table[key] = file
        elif isinstance(table[key], list | dict):
            for each in (
                list(table[key]) if isinstance(table[key], dict) else range(len(table[key]))
            ):
                move(table[key], each)

    keys = ["damping_matrix", *["matrices", "ground"] * ("matrices" in document)]
    places = [(document, key) for key in keys]
    for table, key in [*places, *((document.get(it, {}), "file") for it in ("motion", "road"))]:
        if key in table:
            move(table, key)


def _without_nulls(document: dict[str, Any]) -> dict[str, Any]:
    """TOML has none, and a model's file may leave them out."""
    return {
        key: _without_nulls(value) if isinstance(value, dict) else value
        for key, value in document.items()
        if value not in (None, [], {})
    }
