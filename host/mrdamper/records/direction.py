"""Which way a loop runs. A damper takes energy in, so one that gives it out has a sign reversed."""

import numpy as np

from mrdamper.arrays import Floats

#: A correlation of force with velocity that is weaker than this has no direction to judge.
LEAST_CORRELATION = 0.4
_FEWEST_TO_HALVE = 128
_SMOOTH = 0.15


def is_reversed(correlation: float) -> bool:
    return correlation <= -LEAST_CORRELATION


def damping_correlation(motion: Floats, force: Floats, *, thinnest: float = 0.05) -> float:
    """The correlation of force with velocity, once any offset and spring force are taken out.

    It fades for a loop whose width is under `thinnest` of the force, such as a lagging spring's.
    """
    motion, force = coarsened(motion, force)
    position = (motion[1:] + motion[:-1]) / 2
    spring = np.column_stack([np.ones(len(position)), position - position.mean()])
    both = np.column_stack([(force[1:] + force[:-1]) / 2, np.diff(motion)])
    rest = both - spring @ np.linalg.lstsq(spring, both)[0]
    sizes = np.maximum(rest.std(axis=0), thinnest * both.std(axis=0))
    return float(np.mean(rest[:, 0] * rest[:, 1]) / sizes.prod()) if sizes.all() else 0.0


def coarsened(motion: Floats, force: Floats) -> tuple[Floats, Floats]:
    """Averaged in pairs down to some 30 samples a cycle, where noise does not swamp the shape."""
    while len(motion) >= _FEWEST_TO_HALVE and min(map(roughness, (motion, force))) < _SMOOTH:
        motion, force = ((values[:-1:2] + values[1::2]) / 2 for values in (motion, force))
    return motion, force


def roughness(values: Floats) -> float:
    """The size of one step beside the size of the signal: √2 for noise, 2π/N for N a cycle."""
    spread = values.std()
    return float(np.diff(values).std() / spread) if spread else 0.0
