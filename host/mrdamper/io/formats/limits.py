"""How large a file may be. One that expands is measured before it is loaded."""

from pathlib import Path

from mrdamper.errors import InputError

LARGEST_FILE_BYTES = 2_000_000_000
LARGEST_WORKBOOK_BYTES = 100_000_000
LARGEST_SHEETS_BYTES = 1_000_000_000
#: For what is parsed into Python's objects all at once: JSON, and a workbook's texts and styles.
LARGEST_DOCUMENT_BYTES = 100_000_000
#: Every number is held as a float64, however small it was stored.
VALUE_BYTES = 8


def check_size(
    path: Path, size_bytes: int, limit_bytes: int = LARGEST_FILE_BYTES, *, unpacked: bool = False
) -> None:
    if size_bytes > limit_bytes:
        raise InputError(
            f"{path} is too large: {size_bytes // 10**6:,} MB{' once unpacked' * unpacked}, where "
            f"the limit for such a file is {limit_bytes // 10**6:,} MB. Split it, or export it at "
            "a lower rate."
        )
