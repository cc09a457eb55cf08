"""Arrays of words."""

from __future__ import annotations

from array import array


def zeros(count: int) -> array[int]:
    """With no bytes to copy from, which a stale pointer could keep in a board's heap for good."""
    words = array("i", range(count))
    for word in range(count):
        words[word] = 0
    return words
