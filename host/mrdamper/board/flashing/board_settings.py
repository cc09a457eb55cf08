"""The user's board settings, from TOML to the JSON that the board stores. The board checks them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mrdamper.errors import InputError
from mrdamper.schema import read_toml
from mrdamper_core.messages import CHANNELS

FORMAT_VERSION = 1
_MOST_BYTES = 2048


def encode_settings(settings: Mapping[str, Any] | Path | str) -> bytes:
    """`settings` is a TOML file, or the table that one would hold."""
    table = settings if isinstance(settings, Mapping) else read_toml(Path(settings))
    try:
        text = json.dumps({"version": FORMAT_VERSION, **table}, allow_nan=False)
    except (TypeError, ValueError):
        raise InputError("Board settings are finite numbers, text, lists and tables.") from None
    if len(text) > _MOST_BYTES:
        raise InputError("That is too long for board settings. docs/boards.md has an example.")
    return text.encode()


def changes_counts(old: bytes | None, new: bytes) -> bool:
    """Whether the same displacement and force could give other counts under the new settings."""

    def wiring(text: bytes | None) -> list[object]:
        table = json.loads(text or "{}")
        return [table.get("sensor", "ads131m0x"), table.get("pins", {}).get("encoder", False)] + [
            {"input": number, "gain": 1, "divider": 1} | table.get(name, {})
            for number, name in enumerate(CHANNELS)
        ]

    try:
        return wiring(old) != wiring(new)
    except (ValueError, TypeError, AttributeError):
        return True
