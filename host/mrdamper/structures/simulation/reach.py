"""How far and how fast a structure moves its damper, which is what a test must cover."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mrdamper.errors import InputError
from mrdamper.files import printable
from mrdamper.models.damper import DamperModel
from mrdamper.structures.simulation.simulate import simulate_suite
from mrdamper.structures.system.dampers import dashpot
from mrdamper.structures.system.description import load_structure
from mrdamper.tables import number_text


@dataclass(frozen=True)
class Reach:
    """The largest stroke to either side, and speed, of a damper of the tested size."""

    stroke_mm: float
    speed_mm_s: float
    #: The system's file, and the damper that was in it.
    source: str

    def in_words(self) -> str:
        stroke, speed = map(number_text, (self.stroke_mm, self.speed_mm_s))
        return f"{self.source} asks for ±{stroke} mm and {speed} mm/s"


def reach_in(system: Path | str, model: DamperModel | None = None) -> Reach:
    """With the best damper that is known: `model`, or else the file's own, or else none."""
    if model:
        with suppress(InputError):  # The file's drives may be in another unit.
            return _reach(Path(system), model, "this damper")
    with suppress(InputError):  # Before a damper's first test, the file's model does not exist.
        return _reach(Path(system), None, "its own damper")
    return _reach(Path(system), dashpot(0.0), "no damper since its model cannot be used")


def _reach(system: Path, model: DamperModel | None, model_in_words: str) -> Reach:
    """Over the file's motions and dampers, with the coil off, on and under the file's law."""
    structure = load_structure(system, model)
    if not structure.dampers:
        raise InputError(f"{structure.origin} has no [dampers], so it asks nothing of one.")
    runs = simulate_suite(structure, allow_untrusted=True).motions
    demands = [
        np.abs([demand.position, demand.velocity]).max(axis=1) / damper.stroke_scale
        for run in runs
        for case in run.cases.values()
        for damper, demand in zip(structure.dampers, case.demands, strict=False)
    ]
    stroke_mm, speed_mm_s = np.max(demands, axis=0).tolist()
    if not stroke_mm:
        raise InputError(
            f"The motion of {structure.origin} does not move its damper. Mount it elsewhere."
        )
    return Reach(stroke_mm, speed_mm_s, f"{printable(system.name)}, with {model_in_words},")
