"""What a bad cable does to the bytes on it."""

from dataclasses import dataclass

import numpy as np

LONGEST_CUT_BYTES = 200


@dataclass(frozen=True, kw_only=True)
class LinkFaults:
    """Chances for each byte, either way: that it is altered, and that a cut begins at it."""

    corrupt: float = 0.0
    cut: float = 0.0
    seed: int = 0

    def apply(self, data: bytes, random: np.random.Generator, *, to_board: bool) -> bytes:
        """Bytes to the board are never altered into control characters: Ctrl-C would stop it."""
        if not data:
            return data
        damaged = bytearray(data)
        for _ in range(random.binomial(len(data), self.corrupt)):
            damaged[random.integers(len(data))] = random.integers(0x20 if to_board else 0, 0x100)
        for _ in range(random.binomial(len(data), self.cut)):
            start = random.integers(len(data))
            del damaged[start : start + random.integers(1, LONGEST_CUT_BYTES)]
        return bytes(damaged)
