"""The model at one drive level as an OpenSees uniaxial material, for Python and for Tcl.

OpenSees runs its own equations, so a model must be a sum of things that it has: a spring, a force
that depends on velocity alone, and a Bouc-Wen element. The first two are read off the model's own
step, whose hysteresis is still at zero on its first sample.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.export.context import Bundle, ExportContext
from mrdamper.models.damper import DamperModel

#: The error of one implicit Euler step from reversal, as a share of the yield force, stays near
#: 1% while ρ × travel × the steepest slope is below this.
_ACCURATE_TRAVEL = 0.06
_CURVE_TOLERANCE = 1e-3
#: The velocity curve is tabulated from and to these multiples of the test motion's top speed.
_CURVE_SPAN = (1e-5, 100.0)


@dataclass(frozen=True)
class Hysteresis:
    """yield_force·w, with ẇ = ρ (ẋ − σ|ẋ||w|ⁿ⁻¹w + (σ − 1) ẋ|w|ⁿ). Dahl's has σ = n = 1."""

    yield_force: float
    rho: float
    sigma: float = 1.0
    n: float = 1.0

    @property
    def longest_step_mm(self) -> float:
        return _ACCURATE_TRAVEL / (self.rho * max(self.n, 2 * self.sigma))


_EXPRESSIBLE = ("bouc-wen", "dahl", "herschel-bulkley", "tanh", "bingham")
#: Why a model with one of these parameters is not.
_OBSTACLES = {
    "series_damping": "it has a dashpot in series with its hysteresis, and OpenSees' Series "
    "material passes no strain rate to its parts",
    "creep_velocity": "its friction relaxes with time, and that of OpenSees' BoucWen material "
    "depends on travel alone",
    "mass": "its moving mass needs the acceleration, which a material is not given",
}


def check_expressible(model: DamperModel) -> None:
    if model.name not in _EXPRESSIBLE:
        reasons = [
            reason for name, reason in _OBSTACLES.items() if name in model.equations.parameter_names
        ]
        raise InputError(
            f"OpenSees cannot express the {model.name} model as a material: "
            f"{'; '.join(reasons) or 'it has none with these equations'}. Fit bouc-wen or dahl "
            "to the same records, or call the C export from a material of your own."
        )
    if "rho" in model.parameters and model.parameters["rebound_ratio"] != 1:
        raise InputError(
            f"OpenSees cannot express this {model.name} model as a material: it is asymmetric, and "
            "the BoucWen material is not. Fit tanh to the same records, which keeps the asymmetry, "
            "or call the C export from a material of your own."
        )


def _hysteresis(model: DamperModel, drive: float) -> Hysteresis | None:
    values = model.at_drive(drive)
    if "rho" not in values or values["yield_force"] <= 0:
        return None
    return Hysteresis(**{name: values[name] for name in Hysteresis.__annotations__.keys() & values})


def write_opensees(context: ExportContext) -> Bundle:
    model, drive = context.model, context.drive_level or 0.0
    if context.temperature_level_c is not None:
        model = model.at_temperature(context.temperature_level_c)
    element = _hysteresis(model, drive)
    force_at = _first_force(model, drive)
    velocities = _curve_velocities(lambda v: force_at(0.0, v), context.vectors.velocity_mm_s)
    values = {
        "rest_force_n": force_at(0.0, 0.0) + model.force_offset_n,
        "stiffness_n_mm": force_at(1.0, 0.0) - force_at(0.0, 0.0),
        "curve": [(v, force_at(0.0, v) - force_at(0.0, 0.0)) for v in velocities],
        "element": element,
        "longest_step_mm": element and element.longest_step_mm,
        "vectors_name": f"{context.name}_steady_vectors.csv",
    }
    name = context.name
    return Bundle(
        {
            f"{name}.py": context.render("material.py", **values),
            f"{name}.tcl": context.render("material.tcl", **values),
            f"{name}_opensees_check.py": context.render("opensees_check.py", **values),
            f"{name}_steady_vectors.csv": context.vectors_csv(),
            f"{name}_opensees_readme.txt": context.readme("opensees", **values),
        }
    )


def _first_force(model: DamperModel, drive: float) -> Callable[[float, float], float]:
    """The force on the first sample, against position and velocity."""
    equations = model.equations
    parameters: Any = SimpleNamespace(**model.parameters)

    def force_at(x: float, v: float) -> float:
        state: Any = SimpleNamespace(**dict.fromkeys(equations.states, 0.0))
        return equations.step(parameters, state, x, v, drive, 1.0)

    return force_at


def _curve_velocities(force_at: Callable[[float], float], tested_mm_s: Floats) -> list[float]:
    """The corners of a polyline that follows a curve of force against velocity."""
    top_mm_s = float(np.abs(tested_mm_s).max()) or 1.0
    speeds = top_mm_s * np.geomspace(*_CURVE_SPAN, 500)
    velocities = np.r_[-speeds[::-1], 0.0, speeds]
    forces = np.array([force_at(v) for v in velocities.tolist()])
    allowed_n = _CURVE_TOLERANCE * abs(force_at(top_mm_s) - force_at(0.0))
    corners = [0, len(velocities) - 1]
    while True:
        misses = np.abs(np.interp(velocities, velocities[corners], forces[corners]) - forces)
        if misses.max() <= allowed_n + 1e-12 * np.abs(forces).max():
            return [float(velocity) for velocity in velocities[corners]]
        corners = sorted([*corners, int(misses.argmax())])
