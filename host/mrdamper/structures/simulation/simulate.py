"""A system with no damper, with its coil off, with it on, and under control, side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from mrdamper.analysis.bayes.posterior import Posterior
from mrdamper.arrays import Floats
from mrdamper.control.law import Law
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.progress import Progress, no_progress
from mrdamper.structures.dynamics.convergence import choose_substeps
from mrdamper.structures.dynamics.plant import HISTORIES, Plant
from mrdamper.structures.dynamics.state_space import state_space
from mrdamper.structures.laws.design import check_stable, design_laws
from mrdamper.structures.simulation.case import Case
from mrdamper.structures.simulation.closed_loop import LawFunction, run_controlled
from mrdamper.structures.simulation.followers import FollowerMaker, follower_maker
from mrdamper.structures.simulation.outcome import SystemRun
from mrdamper.structures.simulation.verdict import NO_EFFECT, findings
from mrdamper.structures.system.description import load_structure
from mrdamper.structures.system.excitation import Loading, loading_of
from mrdamper.structures.system.law_table import LawTable, law_table
from mrdamper.structures.system.structure import Structure
from mrdamper.warning import CodedWarning

_MOST_MEMBERS = 1000
_MOST_BYTES_OF_MEMBERS = 10**9


def simulate_system(
    system: Structure | str | Path,
    loading: Loading | None = None,
    *,
    law: Law | LawFunction | None = None,
    posterior: Posterior | None = None,
    members: int = 50,
    step_s: float | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    allow_untrusted: bool = False,
) -> SystemRun:
    """`loading` takes the place of the file's motion, and is scaled as its `[motion]` says.

    `law` takes the place of the file's. `posterior` is the structure's, from `update_structure`.
    With that, or with a damper's posterior, `members` of their samples give bands.
    """
    structure = system if isinstance(system, Structure) else load_structure(system)
    structure.check_trusted(allow_untrusted)
    loading = loading_of(structure, loading)
    progress = progress or no_progress
    if not 2 <= members <= _MOST_MEMBERS:
        raise InputError(f"Give from 2 to {_MOST_MEMBERS} members, not {members}.")
    factors = _mean_factors(structure, posterior)
    board = law_table(structure)
    if isinstance(law, Law):
        board = msgspec.structs.replace(board, rate_hz=law.rate_hz)
    laws = _laws(structure, law, board, factors)
    has_no_effect = bool(laws) and not any(damper.max_drive for damper in structure.dampers)
    passive = _passive(structure)
    if "on" not in passive:
        laws = ()

    progress("Choosing the step", None)
    substeps, step_error = choose_substeps(
        list(passive.values())[len(passive) > 1 :], loading, factors, board.rate_hz, step_s
    )
    function = None if isinstance(law, Law) else law
    runs = _Runs(loading, board, substeps, function, seed)
    progress("Simulating", None)
    cases = runs.passive(structure, factors)
    # One controller is designed, for the central system. It then meets every sample.
    makers = [
        follower_maker(structure.dampers[place], place, each, board, cases["off"], cases["on"])
        for place, each in enumerate(laws)
    ]
    cases |= runs.controlled(structure, factors, makers)
    if drawn := list(_members(structure, posterior, members, seed)):
        _check_room(cases, len(drawn))
        sampled: list[dict[str, Case]] = []
        for member in drawn:
            progress("Simulating the posterior's samples", len(sampled) / len(drawn))
            sampled.append(runs.passive(*member) | runs.controlled(*member, makers))
        cases = {name: case.with_bands([s[name] for s in sampled]) for name, case in cases.items()}
    cases, found = _judged(structure, cases, posterior, step_error)
    return SystemRun(
        structure=structure,
        loading=loading,
        cases=cases,
        laws=() if function else laws,
        rate_hz=board.rate_hz,
        step_s=runs.step_s,
        step_error_percent=100 * step_error,
        members=len(drawn),
        warnings=(*loading.warnings, *found, *[NO_EFFECT] * has_no_effect),
    )


@dataclass(frozen=True, eq=False)
class _Runs:
    """What the central system and every sample of its posterior share."""

    loading: Loading
    board: LawTable
    substeps: int
    function: LawFunction | None
    seed: int

    @property
    def step_s(self) -> float:
        return 1 / self.board.rate_hz / self.substeps

    def passive(self, structure: Structure, factors: Floats) -> dict[str, Case]:
        cases = {}
        for name, (each, drives) in _passive(structure).items():
            history = Plant(each, self.loading, self.step_s, factors).run_steady(drives)
            cases[name] = Case.of(each, history, self.substeps, drives)
        return cases

    def controlled(
        self, structure: Structure, factors: Floats, makers: Sequence[FollowerMaker]
    ) -> dict[str, Case]:
        if not makers:
            return {}
        plant = Plant(structure, self.loading, self.step_s, factors)
        followers = [make() for make in makers]
        history, drive, wanted_n, tripped_s = run_controlled(
            plant, structure.dampers, followers, self.board, self.seed, self.function
        )
        case = Case.of(structure, history, self.substeps, drive, wanted_n, tripped_s)
        return {"controlled": case}


def _passive(structure: Structure) -> dict[str, tuple[Structure, Floats]]:
    cases = {"none": (replace(structure, dampers=()), np.zeros(0))}
    most = np.array([damper.max_drive for damper in structure.dampers])
    only = {
        f"{damper.only_drive:.3g} {damper.model.drive_unit}" if damper.only_drive else "off": None
        for damper in structure.dampers
        if damper.only_drive is not None
    }
    if only and not most.any():
        return cases | {", ".join(only): (structure, most)}
    return cases | ({"off": (structure, 0 * most), "on": (structure, most)} if len(most) else {})


def _judged(
    structure: Structure, cases: dict[str, Case], posterior: Posterior | None, step_error: float
) -> tuple[dict[str, Case], list[CodedWarning]]:
    """Each case with its own warnings, and the run's. Beside others, "none" is only a yardstick."""
    damped = {name: case for name, case in cases.items() if name != "none"}
    bare = [*findings(replace(structure, dampers=()), {"none": cases["none"]}, posterior, 0.0)]
    found = [*findings(structure, damped or cases, posterior, step_error)]
    judged = {
        name: replace(case, warnings=tuple(it.warning for it in found if name in it.runs))
        for name, case in cases.items()
    }
    if damped:
        judged["none"] = replace(cases["none"], warnings=tuple(it.warning for it in bare))
    return judged, [it.warning for it in found]


def _laws(
    structure: Structure, law: Law | LawFunction | None, board: LawTable, factors: Floats
) -> tuple[Law, ...]:
    if law is None:
        return () if structure.law is None else design_laws(structure, factors=factors)
    if not structure.dampers:
        raise InputError(f"{structure.origin} has no [dampers] for the law to drive. Add one.")
    if not isinstance(law, Law):
        return (Law(rate_hz=board.rate_hz),) * len(structure.dampers)
    laws = (law,) * len(structure.dampers)
    check_stable(state_space(structure, factors), laws)
    return laws


def _check_room(cases: dict[str, Case], members: int) -> None:
    each = sum(getattr(case, name).nbytes for case in cases.values() for name in HISTORIES)
    if members * each > _MOST_BYTES_OF_MEMBERS:
        raise InputError(
            f"The histories of {members} members would take over 1 GB. Give {option('members')} "
            f"{max(_MOST_BYTES_OF_MEMBERS // each, 2)}, or keep fewer seconds."
        )


def _mean_factors(structure: Structure, posterior: Posterior | None) -> Floats:
    if posterior is None:
        return structure.factors_or_ones(None)
    if posterior.names != tuple(structure.priors):
        raise InputError(
            f"The posterior is of {', '.join(posterior.names)}, and {structure.origin} has the "
            f"factors: {', '.join(structure.priors) or 'none'}. Give one from `update` on this "
            f"file. A damper's posterior goes after {option('damper')}."
        )
    return np.asarray(posterior.samples.mean(axis=0))


def _members(
    structure: Structure, posterior: Posterior | None, count: int, seed: int
) -> Iterator[tuple[Structure, Floats]]:
    if posterior is None and not any(damper.posterior for damper in structure.dampers):
        return
    random = np.random.default_rng([seed, 1])
    # A place in each posterior. Dampers with one posterior are one product, and share theirs.
    for of_factors, *of_dampers in (
        np.array([random.permutation(count) for _ in range(3)]).T + 0.5
    ) / count:
        dampers = tuple(damper.sampled(*of_dampers) for damper in structure.dampers)
        factors = structure.factors_or_ones(None)
        if posterior:
            factors = posterior.samples[int(of_factors * len(posterior.samples))]
        yield replace(structure, dampers=dampers), factors
