"""The range of every numeric flag. The library narrows some, once it knows the record or board."""

import math
from typing import NamedTuple

from mrdamper.errors import InputError


class Range(NamedTuple):
    low: float
    high: float
    unit: str = ""

    def check(self, flag: str, value: float) -> None:
        if not self.low <= value <= self.high:
            bound = f"at least {self.low:g}" if math.isinf(self.high) else self._both()
            raise InputError(f"{flag} must be {bound}{self.unit and ' '}{self.unit}, not {value}.")

    def _both(self) -> str:
        return f"from {self.low:,.10g} to {self.high:,.10g}"


_RATE = Range(0.001, 1e9, "Hz")
_CLOCK = Range(-1e10, 1e10, "s")  # A file's clock may count from 1970.
_DELAY = Range(-100, 100, "s")
_FORCE = Range(0, 1e9, "N")
_SAMPLES = Range(1, 10**7)

RANGES = {
    # Reading
    "--rate": _RATE,
    "--resample": _RATE,
    "--measured-rate": _RATE,
    "--from": Range(-math.inf, _CLOCK.high, "s"),
    "--to": Range(_CLOCK.low, math.inf, "s"),
    "--segment": Range(1, 10**6),
    "--force-delay": _DELAY,
    "--drive-delay": _DELAY,
    "--moving-mass": Range(0, 1e6, "kg"),
    "--fixture-stiffness": Range(0.001, 1e12, "N/mm"),
    "--lever-arm": Range(0.001, 1e5, "mm"),
    # At the rig
    "--seconds": Range(0, math.inf, "s"),
    "--http-port": Range(0, 65535),
    "--coil-timeout": Range(0, math.inf, "s"),
    "--bits": Range(1, 32),
    "--noise": Range(0, 1e6),
    "--low": Range(0, 1000),
    "--high": Range(0, 1000),
    "--settle": Range(0, 86400, "s"),
    "--hold": Range(0.001, 86400, "s"),
    "--cycles": Range(1, 10**6),
    "--count": Range(1, 10**5),
    "--force-limit": _FORCE,
    "--at": Range(0, 1e10, "s"),
    "--damping": Range(-1e6, 1e6, "N s/mm"),
    "--stiffness": Range(-1e7, 1e7, "N/mm"),
    "--friction": _FORCE,
    "--friction-velocity": Range(0.001, 1e5, "mm/s"),
    "--max-drive": Range(0, 1000),
    "--max-power": Range(1, 100, "%"),
    # Estimating
    "--forgetting": Range(0, 1),
    "--lms-gain": Range(0, 2),
    "--projection-gain": Range(0, 2),
    "--projection-alpha": Range(0, 1e6),
    "--lags": Range(0, 100),
    "--max-terms": Range(1, 1000),
    "--fisher-threshold": Range(0, 1e12),
    # Models
    "--holdout": Range(0, 1),
    "--seven-constants": Range(1e-9, 1e12),
    "--resist": _FORCE,
    "--temperature-level": Range(-100, 300, "°C"),
    "--time-scale": Range(0.001, 1000),
    "--step": Range(1e-6, 0.01, "s"),
    "--members": Range(2, 1000),
    "--adapt": Range(0.001, 1e7, "s"),
    "--gas-force": Range(-1e9, 1e9, "N"),
    # Sampling
    "--seed": Range(0, 2**128),
    "--effective-samples": _SAMPLES,
    "--level-samples": _SAMPLES,
    "--max-evaluations": Range(1, 10**12),
    "--chains": Range(1, 10**6),
    "--workers": Range(1, 1024),
    "--divisor": Range(0, 1e6),
}
