"""Passes on what another library says of a file, since its data may then be wrong."""

import logging
import re
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler

from mrdamper.warning import CodedWarning

# About a workbook's looks, and MATLAB's own objects, all of which are called None.
_HARMLESS = re.compile(
    r"extension is not supported|conditional formatting|style|print area|defined names|drawingml"
    r'|header or footer|variable name "None"',
    re.IGNORECASE,
)
# Python's warning filters belong to the whole process, and files may be read in threads.
_LOCK = threading.RLock()


@contextmanager
def library_messages() -> Iterator[list[str]]:
    """A list that holds, once the block has ended, what was warned of or logged by npTDMS."""
    messages: list[str] = []
    logger, handler = logging.getLogger("nptdms"), BufferingHandler(capacity=1 << 30)
    with _LOCK, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for of_the_code in (DeprecationWarning, ResourceWarning):
            warnings.simplefilter("ignore", of_the_code)
        logger.addHandler(handler)
        try:
            yield messages
        finally:
            logger.removeHandler(handler)
    messages += [str(warning.message) for warning in caught]
    messages += [record.getMessage() for record in handler.buffer]


def passed_on(messages: Iterable[str]) -> tuple[str, ...]:
    serious = list(dict.fromkeys(text for text in messages if not _HARMLESS.search(text)))
    more = f", and {len(serious) - 1} more" if len(serious) > 1 else ""
    return tuple(
        CodedWarning(
            "library-warning",
            f"its data may be wrong. The reader warned: {' '.join(text.split())[:200]!r}{more}. "
            "Compare the record with the program that wrote it, or export it as text.",
        )
        for text in serious[:1]
    )
