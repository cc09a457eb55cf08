"""The structures whose posteriors are known, for the tests and the benchmark.

The answers come from quadrature for the two storeys, and from two long chains for the tower.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.io.channels import Channels, read_channels
from mrdamper.structures.system.description import load_structure
from mrdamper.structures.system.factors import Factor
from mrdamper.structures.system.structure import Structure

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Case:
    description: str
    measurements: str
    noise_m_s2: float
    means: tuple[float, ...]
    sds: tuple[float, ...]
    log_evidence: float

    def structure(self) -> Structure:
        return load_structure(ROOT / "examples" / self.description)

    def measured(self, data: Path) -> Channels:
        return read_channels(data / "structures" / self.measurements)

    def errors(self, samples: Floats) -> tuple[float, float]:
        """The worst mean's error in standard deviations, and the worst deviation's as a share."""
        off = np.abs(samples.mean(axis=0) - self.means) / self.sds
        return float(off.max()), float(np.abs(samples.std(axis=0) / self.sds - 1).max())


TWO_STOREYS = Case(
    "shear-building.toml",
    "shear-measured.csv",
    0.0739505,
    (0.999673, 1.000815),
    (0.000177, 0.000449),
    3682.52,
)
TOWER = Case(
    "tower.toml",
    "tower-measured.csv",
    0.0181367,
    (1.054, 0.959, 0.994, 1.130, 1.041, 0.976),
    (0.111, 0.198, 0.194, 0.198, 0.106, 0.039),
    32244.5,
)


def top_storey_only(data: Path) -> tuple[Structure, Channels]:
    """Two pairs of stiffnesses give the same roof motion, and these wider priors hold both."""
    structure, measured = TWO_STOREYS.structure(), TWO_STOREYS.measured(data)
    factors = {
        name: Factor(scales=factor.scales, uniform=(0.25, 3))
        for name, factor in structure.factors.items()
    }
    top = measured.acceleration_m_s2[:, 1:]
    return (
        replace(structure, factors=factors),
        replace(measured, acceleration_m_s2=top, names=measured.names[1:]),
    )
