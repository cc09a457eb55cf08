"""Reads TOML and JSON, and checks them against types. Every message ends in a remedy."""

import difflib
import json
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from mrdamper.errors import InputError
from mrdamper.files import protect

LARGEST_DOCUMENT_BYTES = 16 * 2**20

Checked = TypeVar("Checked")


def read_toml(path: Path) -> dict[str, Any]:
    return _parse(tomllib.loads, "TOML", _read(path), str(path))


def read_json(path: Path) -> dict[str, Any]:
    return parse_json(_read(path), str(path))


def parse_json(text: str | bytes, where: str) -> dict[str, Any]:
    return _parse(json.loads, "JSON", text, where)


def check_version(document: Mapping[str, Any], newest: int, where: str, default: int = 0) -> int:
    """The document's `version`. With no `default`, it must state one."""
    version = document.get("version", default)
    if type(version) is not int or version < 1:
        found = f"not {version!r}" if "version" in document else "and is missing"
        raise InputError(
            f"{where}: version must be a whole number with no quotes, {found}. Set it to {newest}."
        )
    if version > newest:
        raise InputError(
            f"{where} has version {version}, and this mrdamper reads up to {newest}. "
            "Upgrade mrdamper."
        )
    return version


def checked(document: object, kind: type[Checked], where: str, remedy: str) -> Checked:
    """`document` as a `kind`: a `msgspec.Struct`, a dataclass or any other type of msgspec's."""
    try:
        return msgspec.convert(document, kind)
    except msgspec.ValidationError as error:
        cause = str(error).replace(" - at `$.", ", at `")
        if unknown := re.match(r"Object contains unknown field `(.*?)`(.*)", cause, re.DOTALL):
            key, place = unknown.groups()
            cause = f"{key} is not a known key{place}"
            for close in difflib.get_close_matches(key.lower(), _keys(kind), n=1):
                remedy = f"Did you mean {close}? {remedy}"
        raise InputError(f"{where}: {cause.rstrip('.')}. {remedy}") from None


def _keys(kind: type) -> list[str]:
    """Of `kind`, and of the tables inside it."""
    tables = msgspec.json.schema_components([kind])[1].values()
    return [key for table in tables for key in table.get("properties", ())]


def _read(path: Path) -> bytes:
    protect(path)
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_DOCUMENT_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(content) > LARGEST_DOCUMENT_BYTES:
        raise InputError(
            f"{path} is over {LARGEST_DOCUMENT_BYTES >> 20} MB, the limit for TOML and JSON. "
            "Check that it is the right file."
        )
    return content


def _parse(loads: Callable[[str], Any], form: str, text: str | bytes, where: str) -> dict[str, Any]:
    try:
        document = loads(text if isinstance(text, str) else text.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(
            f"{where} is not UTF-8 text. Give a {form} file, saved as UTF-8."
        ) from None
    except RecursionError:
        raise InputError(f"{where} is nested too deeply to read. Check its brackets.") from None
    except ValueError as error:
        raise InputError(f"{where} is not {form}: {error}. Correct that line.") from None
    if not isinstance(document, dict):
        raise InputError(f"{where} holds no keys. Check that it is the right file.")
    return document
