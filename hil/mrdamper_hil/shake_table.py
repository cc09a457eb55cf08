"""A structure on a shake table, which moves the damper in place of an actuator."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.models.damper import FittedRange
from mrdamper.structures.dynamics.history import History
from mrdamper.structures.dynamics.plant import Plant
from mrdamper.structures.system.dampers import MM_IN_M
from mrdamper.structures.system.excitation import loadings_of
from mrdamper.structures.system.law_table import law_table
from mrdamper.structures.system.structure import Structure
from mrdamper_hil.benches import Bench, bench_of
from mrdamper_hil.dampers import LONGEST_STEP_S

# Long enough for a host to connect and start control.
FIRST_REST_S = 5.5
REST_S = 1.0


@dataclass(frozen=True)
class Peaks:
    """Of one whole motion, at each of the structure's points. Accelerations are absolute."""

    displacement_m: Floats
    acceleration_m_s2: Floats

    @classmethod
    def of(cls, history: History, before: "Peaks | None" = None) -> "Peaks":
        moved = np.abs([history.displacement_m, history.acceleration_m_s2]).max(axis=1)
        if before:
            moved = np.maximum(moved, [before.displacement_m, before.acceleration_m_s2])
        return cls(*moved)

    def as_dict(self) -> dict[str, list[float]]:
        return {f"peak_{name}": values.tolist() for name, values in vars(self).items()}

    def in_words(self, point: int) -> str:
        moved_mm = MM_IN_M * self.displacement_m[point]
        return f"{moved_mm:.3g} mm and {self.acceleration_m_s2[point]:.3g} m/s²"


class ShakeTable:
    """Plays the system's motion over and over, with a rest between.

    The board's sensors are on damper number `sensed`, and every coil gets its drive. Each whole
    motion adds to `peaks`, and gives `tell` a sentence. `passive` is for the coil off and on.
    """

    def __init__(self, structure: Structure, damper_name: str | None = None) -> None:
        if not structure.dampers:
            raise InputError(f"{structure.origin} has no [dampers]. Add one: see docs/systems.md.")
        self.structure = structure
        first = int(np.argmax([damper.model.needs_drive for damper in structure.dampers]))
        self.sensed = first if damper_name is None else structure.controlled_damper(damper_name)
        self.peaks: list[Peaks] = []
        self.tell: Callable[[str], object] = lambda _: None
        self._loading = loadings_of(structure)[0]
        drives = {"off": 0.0, "on": structure.dampers[self.sensed].max_drive}
        steady = {name: self._new_plant(LONGEST_STEP_S, True) for name in drives}
        histories = {name: plant.run_steady(drives[name]) for name, plant in steady.items()}
        self.passive = {name: Peaks.of(history) for name, history in histories.items()}
        self.bench = self._bench_for(list(histories.values()))
        self._plant = self._new_plant(LONGEST_STEP_S)
        self._so_far: Peaks | None = None
        self._last_drive = 0.0
        self._rest_s, self._restart_asked = FIRST_REST_S, False

    def shake(self) -> None:
        """Begin the motion again, now."""
        self._restart_asked = True

    def wait_for_shake(self) -> None:
        """Stay still until `shake` is called."""
        self._rest_s = math.inf

    def run(self, drive: Floats, step_s: float) -> tuple[Floats, Floats]:
        """As `Actuator.run`."""
        if step_s != self._plant.step_s:
            self._plant = self._new_plant(step_s)
        plant = self._plant
        if self._restart_asked or (plant.motion_ended and self._rest_s <= 0):
            self._so_far, self._rest_s, self._restart_asked = None, REST_S, False
            plant.restart_motion()
        was_shaking = not plant.motion_ended
        # The plant takes the drive at each step's start.
        history = plant.run(np.append(self._last_drive, drive[:-1]))
        self._last_drive = drive[-1]
        if was_shaking:
            self._so_far = Peaks.of(history, self._so_far)
            if plant.motion_ended:
                self._report(self._so_far)
        else:
            self._rest_s -= len(drive) * step_s
        return history.stroke_mm[:, self.sensed], history.force_n[:, self.sensed]

    def _new_plant(self, step_s: float, shaking: bool = False) -> Plant:
        return Plant(self.structure, self._loading, step_s, shaking=shaking)

    def _report(self, peaks: Peaks) -> None:
        self.peaks.append(peaks)
        off, on = self.passive.values()
        point = int(np.argmax(off.displacement_m))
        self.tell(
            f"Motion {len(self.peaks)}: {list(self.structure.points)[point]} peaked at "
            f"{peaks.in_words(point)}. With the coil off it has {off.in_words(point)}, and with "
            f"it on, {on.in_words(point)}."
        )

    def _bench_for(self, histories: list[History]) -> Bench:
        """Sensors that span the passive cases, with the noise that the system file states."""

        def extent(name: str) -> tuple[float, float]:
            peak = max(np.abs(getattr(each, name)[:, self.sensed]).max() for each in histories)
            return -float(peak), float(peak)

        damper, table = self.structure.dampers[self.sensed], law_table(self.structure)
        if not extent("stroke_mm")[1] > 0:
            raise InputError(f"The motion does not move damper {damper.name}. Mount it elsewhere.")
        seen = FittedRange(
            position_mm=extent("stroke_mm"),
            velocity_mm_s=extent("velocity_mm_s"),
            force_n=extent("force_n"),
            rate_hz=(table.rate_hz, table.rate_hz),
            drive=(0.0, damper.max_drive),
        )
        title = f"the damper in {Path(self.structure.origin).name}"
        bench = bench_of(replace(damper.model, fitted_range=seen), title)
        return replace(
            bench,
            displacement=replace(bench.displacement, noise=MM_IN_M * table.stroke_noise_m),
            force=replace(bench.force, noise=table.force_noise_n),
        )
