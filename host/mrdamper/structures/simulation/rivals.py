"""Whether a result depends on which of the models that fit a damper's records was chosen."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.structures.dynamics.damper_limits import Finding
from mrdamper.structures.dynamics.plant import SteadyRun, Variant, run_steadily
from mrdamper.structures.simulation.case import Case
from mrdamper.structures.simulation.scenario import Scenario
from mrdamper.structures.system.structure import Structure
from mrdamper.warning import CodedWarning

#: The aim is 10%, and the true damper may lie a little beyond a rival.
_MOST_DIFFERENCE = 0.08
#: Friction can hold a structure still. A difference counts against this share of the motion with
#: no damper, at least.
_LOCKED = 0.01


def rival_findings(
    scenario: Scenario, drives: Mapping[str, Floats], variant: Variant, cases: Mapping[str, Case]
) -> Iterator[Finding]:
    """Each case of steady `drives` is run again with the rivals. A law shares their verdict."""
    runs = [SteadyRun(held, variant) for held in drives.values()]
    least_m = _LOCKED * cases["none"].measures["rms_displacement_m"].max()
    differences = dict.fromkeys(drives, 0.0)
    for structure in _with_rivals(scenario.structure):
        histories = run_steadily(structure, scenario.loading, scenario.step_s, runs)
        for name, history in zip(drives, histories, strict=True):
            own_m = cases[name].measures["rms_displacement_m"]
            apart_m = np.abs(history.rms("displacement_m") - own_m).max()
            differences[name] = max(differences[name], apart_m / (max(own_m.max(), least_m) or 1))
    if names := [name for name in drives if differences[name] > _MOST_DIFFERENCE]:
        warning = CodedWarning(
            "rivals-differ",
            "Another model fits the damper's records as well, and changes the RMS motion by "
            f"{max(differences.values()):.0%} ({', '.join(names)}). The records do not show how "
            "the damper takes this motion. Fit a run with such a stroke and frequency too.",
            withdraws_trust=True,
        )
        yield Finding(warning, (*names, "controlled"))


def _with_rivals(structure: Structure) -> Iterator[Structure]:
    """With every damper's first rival, and then with every one's second."""
    for rank in range(max((len(it.model.rivals) for it in structure.dampers), default=0)):
        dampers = (
            replace(damper, model=(*damper.model.rivals[rank:], damper.model)[0])
            for damper in structure.dampers
        )
        yield replace(structure, dampers=tuple(dampers))
