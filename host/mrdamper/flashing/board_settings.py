"""The user's board settings, from TOML to the JSON that the board stores. The board checks them."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mrdamper.errors import InputError
from mrdamper_core.messages import CHANNELS

FORMAT_VERSION = 1
_MOST_BYTES = 2048


def encode_settings(settings: Mapping[str, Any] | Path | str) -> bytes:
    """`settings` is a TOML file, or the table that one would hold."""
    table = settings if isinstance(settings, Mapping) else _read_toml(Path(settings))
    try:
        text = json.dumps({"version": FORMAT_VERSION, **table}, allow_nan=False)
    except (TypeError, ValueError):
        raise InputError("Board settings are finite numbers, text, lists and tables.") from None
    if len(text) > _MOST_BYTES:
        raise InputError(
            "That is too long to be board settings. See docs/boards.md for an example."
        )
    return text.encode()


def changes_counts(old: bytes | None, new: bytes) -> bool:
    """Whether the same displacement and force could give other counts under the new settings."""

    def wiring(text: bytes | None) -> list[object]:
        table = json.loads(text or "{}")
        channels = (table.get(name) or {} for name in CHANNELS)
        defaults = ({"input": number, "gain": 1, "divider": 1} for number in range(len(CHANNELS)))
        chosen = [default | channel for default, channel in zip(defaults, channels, strict=True)]
        return [table.get("sensor", "ads131m0x"), *chosen]

    try:
        return wiring(old) != wiring(new)
    except (ValueError, TypeError, AttributeError):
        return True


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the board settings {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8, and try again.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Mend it, and try again.") from None
