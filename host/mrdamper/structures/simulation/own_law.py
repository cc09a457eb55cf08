"""Laws that the board does not run, and so are stepped in Python: a user's, and the on-off rule."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.control.law import Law
from mrdamper.control.tracker import Tracker
from mrdamper.errors import InputError, RunError
from mrdamper.io.channels import GroundMotion
from mrdamper.structures.simulation.closed_loop import Controlled, Loop
from mrdamper.structures.simulation.loop_kernels import TRACKING, drive_coils
from mrdamper.structures.system.excitation import Loading, ground_velocity_m_s, integral
from mrdamper.structures.system.structure import Structure
from mrdamper.toolchain.host_code import compile_for_host
from mrdamper.warning import CodedWarning

_RELATIVE_VELOCITY = CodedWarning(
    "other",
    "The law reads velocity_m_s, which is relative to the ground. A skyhook or a groundhook needs "
    "absolute_velocity_m_s. If you mean the other, write relative_velocity_m_s.",
)


@dataclass(frozen=True, kw_only=True)
class LawInputs:
    """What a law of your own is given, for each damper at each sample.

    `stroke_mm` and `force_n` are what the board would measure, noise included. The rest is exact,
    for laws that assume other sensors. The arrays have a value for each of the structure's points.
    """

    time_s: float
    damper: str
    stroke_mm: float
    force_n: float
    velocity_mm_s: float
    ground_displacement_m: float
    ground_velocity_m_s: float
    ground_acceleration_m_s2: float
    relative_displacement_m: Floats
    relative_velocity_m_s: Floats
    absolute_displacement_m: Floats
    absolute_velocity_m_s: Floats
    absolute_acceleration_m_s2: Floats
    _warnings: set[CodedWarning] = field(repr=False)

    @property
    def displacement_m(self) -> Floats:
        return self.relative_displacement_m

    @property
    def velocity_m_s(self) -> Floats:
        self._warnings.add(_RELATIVE_VELOCITY)
        return self.relative_velocity_m_s

    @property
    def acceleration_m_s2(self) -> Floats:
        return self.absolute_acceleration_m_s2


class Drive(float):
    """What a law of your own returns to set the drive itself, in place of a wanted force.

    Args:
        x: The drive, in the model's V or A.

    Example:
        >>> def half_on(now):
        ...     return mrdamper.Drive(1.1)
        >>> run = mrdamper.simulate_system("examples/three-storey.toml", law=half_on)
        >>> print(run.cases["controlled"].drive.max())
        1.1
    """


#: Returns the wanted force in N, positive where it resists extension, or a `Drive`.
LawFunction = Callable[[LawInputs], float]


class OnOff:
    """Dyke's clipped rule: full drive while the force is the right way and too small."""

    def __init__(self, law: Law, max_drive: float) -> None:
        self._law, self._max_drive = law, max_drive
        self._state = np.zeros(len(law.outputs))
        self._last_mm = 0.0

    def watch(self, stroke_mm: float, drive: float) -> None:
        self._last_mm = stroke_mm

    def step(
        self, stroke_mm: float, force_n: float, wanted_n: float | None = None
    ) -> tuple[float, float]:
        law = self._law
        if wanted_n is None:
            velocity_mm_s, self._last_mm = (stroke_mm - self._last_mm) * law.rate_hz, stroke_mm
            self._state = law.transition @ self._state + law.inputs @ (stroke_mm, force_n)
            wanted_n = (
                float(law.outputs @ self._state)
                + law.damping_n_s_mm * velocity_mm_s
                + law.stiffness_n_mm * stroke_mm
                + law.friction_n * math.tanh(velocity_mm_s / law.friction_velocity_mm_s)
            )
        is_on = (wanted_n - force_n) * force_n > 0
        return self._max_drive if is_on else law.least_drive, wanted_n


#: Its `step` gives the drive, and the force that was wanted: its law's, unless one is given.
Follower = Tracker | OnOff


class OwnLaw:
    """Asks a user's function, and gathers the `warnings` about how it reads its inputs."""

    def __init__(self, function: LawFunction) -> None:
        self._function = function
        self.warnings: set[CodedWarning] = set()

    def on(self, loop: Loop, structure: Structure, loading: Loading, rate_hz: float) -> "Asking":
        plants, (space,) = loop.plants, loop.plants.spaces
        outputs = np.array([space.displacement_m, space.velocity_m_s, space.acceleration_m_s2])
        ground, carried = np.zeros((len(plants.tape.loading), 3)), np.zeros(len(structure.points))
        if isinstance(loading, GroundMotion):
            ground[:, 2] = plants.tape.loading[:, 0]
            ground[:, 1] = ground_velocity_m_s(loading, plants.step_s, ground[:, 2])
            ground[:, 0] = integral(ground[:, 1], plants.step_s)
            carried = structure.sway[list(structure.points.values())]

        def ask(sample: int, place: int, stroke_mm: float, force_n: float) -> float:
            row = plants.tape.rows[0, sample * loop.coils.substeps]
            displacement, velocity, acceleration = outputs @ row
            moved_m, speed_m_s, shaking_m_s2 = ground[sample * loop.coils.substeps].tolist()
            now = LawInputs(
                time_s=sample / rate_hz,
                damper=structure.dampers[place].name,
                stroke_mm=stroke_mm,
                force_n=force_n,
                velocity_mm_s=float(space.velocity_mm_s[place] @ row),
                ground_displacement_m=moved_m,
                ground_velocity_m_s=speed_m_s,
                ground_acceleration_m_s2=shaking_m_s2,
                relative_displacement_m=displacement,
                relative_velocity_m_s=velocity,
                absolute_displacement_m=displacement + moved_m * carried,
                absolute_velocity_m_s=velocity + speed_m_s * carried,
                absolute_acceleration_m_s2=acceleration,
                _warnings=self.warnings,
            )
            return _checked(self._function(now), now.time_s)

        return ask


#: From a sample, a damper's place and its two readings, to a `LawFunction`'s answer.
Asking = Callable[[int, int, float, float], float]


def run_in_python(
    loop: Loop, structure: Structure, followers: Sequence[Follower | None], ask: Asking | None
) -> Controlled:
    """Of one variant. A damper with no follower has no drive."""
    plants, coils = loop.plants, loop.coils
    (space,), rows = plants.spaces, plants.tape.rows[0]
    senses = np.array([space.stroke_mm, np.eye(rows.shape[1])[-len(followers) :]])
    code = compile_for_host(drive_coils)
    arguments = code.converted((plants.system, plants.tape, coils, 0))[:-1]  # type: ignore[attr-defined]
    for sample in range(loop.samples):
        readings = (senses @ rows[sample * coils.substeps] + loop.noise[sample]).T.tolist()
        for place, (follower, (stroke_mm, force_n)) in enumerate(
            zip(followers, readings, strict=True)
        ):
            asked = ask(sample, place, stroke_mm, force_n) if ask else None
            at = sample, place, 0
            if not follower or sample >= coils.cuts[0] or loop.trips[0, place] != TRACKING:
                continue
            if isinstance(asked, Drive):
                loop.commands[at] = min(max(asked, 0.0), structure.dampers[place].max_drive)
                follower.watch(stroke_mm, loop.commands[at])
                continue
            try:
                loop.commands[at], loop.wanted_n[at] = follower.step(stroke_mm, force_n, asked)
            except RunError:
                loop.trips[0, place] = sample
        if sample < loop.samples - 1:
            code.function(*arguments, sample)  # type: ignore[attr-defined]
    return next(loop.runs())


def _checked(answer: float, time_s: float) -> float:
    if not (isinstance(answer, int | float | np.floating | np.integer) and math.isfinite(answer)):
        raise InputError(
            f"The law returned {answer!r} at {time_s:g} s. "
            "Return the wanted force as one finite number, or a Drive."
        )
    return answer if isinstance(answer, Drive) else float(answer)
