"""What a regulator keeps small, from the weights of `[law.clipped_optimal]`.

A weight with no unit is on a quantity that has been made an acceleration, so that 1 means the same
on a model and on a building. A force is divided by the whole mass. A drift is multiplied by what
the first mode has of acceleration for a unit of drift, each at its largest.
"""

from dataclasses import replace

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.structures.dynamics.state_space import StateSpace
from mrdamper.structures.system.law_table import ClippedOptimal
from mrdamper.structures.system.structure import Structure
from mrdamper.structures.system.table import look_up

_USUAL_FORCE_WEIGHT = 0.01
#: A band-pass filter round 5.6 Hz, where ISO 2631-1's weighting Wk peaks. In rad/s.
_COMFORT_A = np.array([[0.0, 35.0], [-35.0, -60.0]])
_COMFORT_C = np.array([0.0, 60.0])


def weighted_outputs(table: ClippedOptimal, structure: Structure, space: StateSpace) -> Floats:
    """A row for each, on the state and the dampers' forces."""
    places = {name: place for place, name in enumerate(structure.points)}
    weighted = [
        np.sqrt(weight) * outputs[look_up(places, name, "point")]
        for weights, outputs in (
            (table.acceleration_weights, space.acceleration_m_s2),
            (table.displacement_weights, space.displacement_m),
        )
        for name, weight in weights.items()
    ]
    drifts = np.diff(space.displacement_m, axis=0, prepend=0)
    first_rad_s, first_shape = space.a[0, space.states // 2], space.displacement_m[:, 0]
    drifts *= first_rad_s**2 * np.abs(first_shape).max() / (np.abs(drifts[:, 0]).max() or 1)
    # A car is judged by its body and its suspension, and not by its wheel.
    judged = slice(structure.is_quarter_car, None)
    for weight, outputs in ((table.acceleration, space.acceleration_m_s2), (table.drift, drifts)):
        weighted += list(np.sqrt(weight / len(outputs[judged])) * outputs[judged])
    if (table.tyre or table.comfort) and not structure.is_quarter_car:
        raise InputError("the weights tyre and comfort are for a [quarter_car]. Leave them out.")
    if table.tyre:
        weighted.append(np.sqrt(table.tyre) * space.base_shear_n[0] / _mass_kg(structure, space))
    if not (np.any(weighted) or table.comfort):
        raise InputError(
            "[law.clipped_optimal] weighs nothing. Give, for instance, acceleration = 1."
        )
    rows = np.reshape(weighted, (-1, drifts.shape[1]))
    return np.delete(rows, slice(space.states, space.states + space.inputs), axis=1)


def with_comfort(space: StateSpace, weighted: Floats, weight: float) -> tuple[StateSpace, Floats]:
    """With two more states, which weight the body's acceleration by its frequency, and their row.

    Of the outputs, only the dampers' own are kept up.
    """
    states, body = space.states, space.acceleration_m_s2[1]
    pushes = np.outer([0, 1], body)
    a = np.block([[space.a, np.zeros((states, 2))], [pushes[:, :states], _COMFORT_A]])

    def widened(outputs: Floats) -> Floats:
        return np.insert(outputs, [states, states], 0, axis=1)

    comfort = np.zeros(weighted.shape[1] + 2)
    comfort[states : states + 2] = np.sqrt(weight) * _COMFORT_C
    return replace(
        space,
        a=a,
        b=np.vstack([space.b, pushes[:, states:]]),
        stroke_mm=widened(space.stroke_mm),
        velocity_mm_s=widened(space.velocity_mm_s),
    ), np.vstack([widened(weighted), comfort])


def weights_of_forces(table: ClippedOptimal, structure: Structure, space: StateSpace) -> Floats:
    """On the square of one damper's force in N, for each mounting."""
    if table.force_weight and table.force:
        raise InputError("give [law.clipped_optimal] force or force_weight, not both.")
    if table.force_weight:
        return np.full(len(structure.dampers), table.force_weight)
    felt = np.array([it.count * np.abs(it.stroke).max() for it in structure.dampers])
    return np.asarray(
        (table.force or _USUAL_FORCE_WEIGHT) * (felt / _mass_kg(structure, space)) ** 2
    )


def _mass_kg(structure: Structure, space: StateSpace) -> float:
    """Of the whole; or, where it sways in no one direction, of its first mode at its largest."""
    if len(structure.sway):
        return float(structure.sway @ (structure.mass @ structure.sway))
    return float(np.abs(space.displacement_m[:, 0] * space.a[0, space.states // 2]).max() ** -2)
