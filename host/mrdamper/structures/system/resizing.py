"""A measured damper at another size: its loops, stretched along the force and along the stroke."""

from dataclasses import replace

from mrdamper.errors import InputError
from mrdamper.models.damper import DamperModel, Interval

#: The powers of force and of length in each unit that has either. Time does not change.
_POWERS = {
    "N": (1, 0),
    "mm": (0, 1),
    "mm/s": (0, 1),
    "1/mm": (0, -1),
    "N/mm": (1, -1),
    "N s/mm": (1, -1),
    "kg": (1, -1),
    "J": (1, 1),
}


def resized(model: DamperModel, force_scale: float, stroke_scale: float) -> DamperModel:
    """Under `stroke_scale` times a motion, it has `force_scale` times the force. It has no rig."""
    scales = {"force": force_scale, "stroke": stroke_scale}
    changed = [f"{scale:g} times in {name}" for name, scale in scales.items() if scale != 1]
    if not changed:
        return model

    def factor(unit: str) -> float:
        if unit not in _POWERS and ("N" in unit or "mm" in unit):
            raise InputError(f"a parameter in {unit} cannot be scaled. Use count and lever_ratio.")
        of_force, of_length = _POWERS.get(unit, (0, 0))
        return force_scale**of_force * stroke_scale**of_length

    def stretched(ends: Interval, scale: float) -> Interval:
        return scale * ends[0], scale * ends[1]

    factors = {name: factor(unit) for name, unit in model.units.items()}
    if fitted := model.fitted_range:
        fitted = replace(
            fitted,
            position_mm=stretched(fitted.position_mm, stroke_scale),
            velocity_mm_s=stretched(fitted.velocity_mm_s, stroke_scale),
            force_n=stretched(fitted.force_n, force_scale),
        )
    return replace(
        model,
        parameters={name: factors[name] * value for name, value in model.parameters.items()},
        standard_errors={},
        fitted_range=fitted,
        rivals=tuple(resized(rival, force_scale, stroke_scale) for rival in model.rivals),
        origin=f"{model.origin or model.name}, scaled {' and '.join(changed)}",
    )
