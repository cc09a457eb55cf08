"""A small damper run with known values, and ways to write it as text."""

import numpy as np

RATE_HZ = 200.0
TIME_S = np.arange(1500) / RATE_HZ
DISPLACEMENT_MM = np.round(10 * np.sin(2 * np.pi * 1.3 * TIME_S), 4)
VELOCITY_MM_S = 10 * 2 * np.pi * 1.3 * np.cos(2 * np.pi * 1.3 * TIME_S)
FORCE_N = np.round(900 * np.tanh(VELOCITY_MM_S / 15) + 4 * VELOCITY_MM_S, 2)
CLEAN_HEADER = "time (s),displacement (mm),force (N)"


def lines(*columns, separator=",", mark="."):
    """Rows of the given columns, or of time, displacement and force."""
    columns = columns or (TIME_S, DISPLACEMENT_MM, FORCE_N)
    return [
        separator.join(c if isinstance(c, str) else f"{c:.10g}".replace(".", mark) for c in row)
        for row in zip(*columns, strict=True)
    ]


def write(folder, *parts, name="run.csv", encoding="utf-8", end="\n"):
    """Write lines and lists of lines to a file."""
    every = [line for part in parts for line in ([part] if isinstance(part, str) else part)]
    path = folder / name
    path.write_bytes((end.join(every) + end).encode(encoding))
    return path


def assert_is_the_run(record):
    assert record.rate_hz == RATE_HZ
    assert record.gaps == ()
    np.testing.assert_allclose(record.displacement_mm, DISPLACEMENT_MM, atol=1e-6)
    np.testing.assert_allclose(record.force_n, FORCE_N, atol=1e-4)
    assert record.warnings == ()
