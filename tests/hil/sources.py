"""Sources whose every sample a test can name."""

import numpy as np

from mrdamper import Calibration, CoilCalibration, Record, Scale
from mrdamper.board.stream.description import Channel
from mrdamper_hil.virtual.interfaces import SourceFault

FULL_SCALE = 2**23 - 1
CHANNEL = Channel(-FULL_SCALE, FULL_SCALE, 1.2 / 2**23)
CALIBRATION = Calibration(
    displacement=Scale(1e-6),
    force=Scale(-1e-3, 2000.0),
    coil=CoilCalibration("V", 12.0, 10.0),
)


def wobble(numbers):
    """Rich motion and force as a function of the sample's number, which the third column holds."""
    n = np.asarray(numbers, dtype=np.int64)
    noise = (n * n % 9973 * 7919) % 4001 - 2000
    displacement = 2e6 * np.sin(0.11 * n) + 1e6 * np.sin(0.037 * n) + 5e5 * np.sin(0.41 * n)
    force = 2e6 * np.tanh(2 * np.cos(0.11 * n - 0.2)) + 0.3 * displacement
    columns = displacement + noise, force + 3 * noise * (-1) ** n, n % 2**23, 0 * n
    return np.column_stack(columns).astype(np.int32)


def wobbling_record(samples):
    counts = wobble(np.arange(samples))
    return Record(displacement_mm=1e-6 * counts[:, 0], force_n=1e-3 * counts[:, 1], rate_hz=500)


class Wobble:
    """Endless, and it does not go back to its beginning when the board restarts."""

    fixed_rate_hz = None

    def __init__(self, *, numbered=False, calibration=CALIBRATION):
        names = ["displacement", "force", *["drive"] * numbered]
        self.channels = dict.fromkeys(names, CHANNEL)
        self.calibration = calibration
        self.given = 0
        self.force_offset = 0
        self.faults = []

    def start(self, rate_hz):
        self.rate_hz = rate_hz

    def read(self, count, duty):
        if self.faults:
            self.given += 1
            raise SourceFault(self.faults.pop())
        rows = wobble(np.arange(self.given, self.given + count))
        rows[:, 1] += self.force_offset
        self.given += count
        return rows
