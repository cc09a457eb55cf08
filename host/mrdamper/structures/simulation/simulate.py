"""A system with no damper, its coil off, on and at the best steady drive, and under control."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from mrdamper.arrays import Floats
from mrdamper.control.law import Law
from mrdamper.cores import mapped, one_blas_thread
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.progress import Progress, no_progress
from mrdamper.structures.dynamics.history import HISTORIES
from mrdamper.structures.dynamics.plant import Variant
from mrdamper.structures.dynamics.state_space import state_space
from mrdamper.structures.laws.design import check_stable, design_laws
from mrdamper.structures.simulation.case import Case
from mrdamper.structures.simulation.outcome import SuiteRun, SystemRun
from mrdamper.structures.simulation.own_law import LawFunction, OwnLaw
from mrdamper.structures.simulation.rivals import rival_findings
from mrdamper.structures.simulation.scenario import Scenario
from mrdamper.structures.simulation.steady import best_steady_share
from mrdamper.structures.simulation.verdict import NO_EFFECT, judged
from mrdamper.structures.system.description import load_structure
from mrdamper.structures.system.excitation import Loading, LoadingLike, loading_of, loadings_of
from mrdamper.structures.system.law_table import LawTable, law_table
from mrdamper.structures.system.structure import Structure
from mrdamper.toolchain.vector_ir import LANES

if TYPE_CHECKING:
    from mrdamper.analysis.bayes.posterior import Posterior

_MOST_MEMBERS = 1000
_MOST_BYTES_OF_MEMBERS = 10**9


def simulate_system(
    system: Structure | str | Path,
    loading: Loading | None = None,
    *,
    law: Law | LawFunction | None = None,
    posterior: "Posterior | None" = None,
    members: int = 50,
    strength: float = 1.0,
    power_cut_s: float | None = None,
    step_s: float | None = None,
    seed: int = 0,
    allow_untrusted: bool = False,
    progress: Progress | None = None,
) -> SystemRun:
    """Shake a structure with no damper, at steady drives, and under control (docs/systems.md).

    The law and the best steady drive are chosen for the dampers as they are modelled. `strength`
    and `power_cut_s` then show what happens if they are not.

    Args:
        system: A system file, or what `load_structure` made of one.
        loading: A `GroundMotion` or `AppliedForces` in place of the file's motion. It is scaled as
            the file's `[motion]` says.
        law: A `Law` in place of the file's. Or a function of your own, which is called at each
            sample and returns the wanted force in N, or a `Drive`.
        posterior: The structure's, from `update_structure`.
        members: How many samples of that posterior, or of a damper's, are run to make bands.
        strength: The factor on the dampers' force.
        power_cut_s: The time at which the coils go off, in s.
        step_s: The time step, in s. By default it is chosen.
        seed: Draws the sensors' noise and the posterior's samples.
        allow_untrusted: Use a model even if it is not trusted.
        progress: Called with the stage in words, and the share that is done or None.

    Returns:
        A `SystemRun`. Each of its `cases` has its histories and its `measures`.

    Example:
        >>> run = mrdamper.simulate_system("examples/three-storey.toml")
        >>> run.cases["steady"].measures["drift_ratio"] < 0.5
        True
    """
    structure = system if isinstance(system, Structure) else load_structure(system)
    return simulate_suite(
        structure,
        [loading_of(structure, loading)],
        law=law,
        posterior=posterior,
        members=members,
        strength=strength,
        power_cut_s=power_cut_s,
        step_s=step_s,
        seed=seed,
        allow_untrusted=allow_untrusted,
        progress=progress,
    ).motions[0]


@one_blas_thread()
def simulate_suite(
    system: Structure | str | Path,
    motions: Sequence[LoadingLike] = (),
    *,
    law: Law | LawFunction | None = None,
    posterior: "Posterior | None" = None,
    members: int = 50,
    strength: float = 1.0,
    power_cut_s: float | None = None,
    step_s: float | None = None,
    seed: int = 0,
    allow_untrusted: bool = False,
    progress: Progress | None = None,
) -> SuiteRun:
    """Simulate a system under each of several motions, with one steady drive for them all.

    Args:
        system: A system file, or what `load_structure` made of one.
        motions: Each is a `GroundMotion`, its file, or `AppliedForces`. By default, the system's.
        law: A `Law` or a function in place of the file's, as `simulate_system` takes it.
        posterior: The structure's, from `update_structure`.
        members: How many samples of that posterior, or of a damper's, are run to make bands.
        strength: The factor on the dampers' force.
        power_cut_s: The time at which the coils go off, in s.
        step_s: The time step, in s. By default it is chosen.
        seed: Draws the sensors' noise and the posterior's samples.
        allow_untrusted: Use a model even if it is not trusted.
        progress: Called with the stage in words, and the share that is done or None.

    Returns:
        A `SuiteRun`, with a `SystemRun` for each of its `motions`, and each case's mean `ratios` to
        the structure with no damper.

    Example:
        >>> suite = mrdamper.simulate_suite("examples/three-storey.toml", [mrdamper.el_centro()])
        >>> list(suite.ratios)
        ['none', 'off', 'on', 'steady', 'controlled']
    """
    structure = system if isinstance(system, Structure) else load_structure(system)
    structure.check_trusted(allow_untrusted)
    loadings, progress = loadings_of(structure, motions), progress or no_progress
    board = law_table(structure)
    if isinstance(law, Law):
        board = msgspec.structs.replace(board, rate_hz=law.rate_hz)
    designed = Variant(_mean_factors(structure, posterior))
    met = _with_faults(designed, strength, power_cut_s, board)
    drawn = _members(structure, posterior, met, members, seed)

    def prepared(loading: Loading) -> Scenario:
        return Scenario(structure, loading, board, designed, strength=strength, step_s=step_s)

    laws = _laws(structure, law, board, designed.factors)
    progress("Choosing the step", None)
    scenarios = list(mapped(prepared, loadings))
    progress("Simulating", None)
    function = None if isinstance(law, Law) else law
    is_trusted = posterior is None or posterior.trusted
    plan = _Plan(_steady_drives(scenarios), laws, function, met, drawn, is_trusted, seed)
    runs = []
    # A user's function may keep a state, so it meets one motion at a time.
    for run in (map if function else mapped)(plan.run, scenarios):
        runs.append(run)
        progress("Simulating", len(runs) / len(scenarios))
    return SuiteRun(motions=tuple(runs))


@dataclass(frozen=True, eq=False)
class _Plan:
    """What every motion shares. `met` is the central system, and `drawn` posterior's samples."""

    drives: dict[str, Floats]
    laws: tuple[Law, ...]
    function: LawFunction | None
    met: Variant
    drawn: list[Variant]
    is_posterior_trusted: bool
    seed: int

    def run(self, scenario: Scenario) -> SystemRun:
        structure, own = scenario.structure, self.function and OwnLaw(self.function)
        (cases,) = self._cases(scenario, own, [self.met])
        if self.drawn:
            _check_room(cases, len(self.drawn))
            groups = [self.drawn[at : at + LANES] for at in range(0, len(self.drawn), LANES)]
            done = (map if own else mapped)(lambda it: self._cases(scenario, own, it), groups)
            sampled = [member for group in done for member in group]
            cases = {n: case.with_bands([each[n] for each in sampled]) for n, case in cases.items()}
        if "steady" in cases:
            drive = float(self.drives["steady"][np.argmax(structure.max_drives > 0)])
            cases["steady"] = replace(cases["steady"], steady_drive=drive)
        doubts = rival_findings(scenario, self.drives, self.met, cases)
        cases, found = judged(
            structure, cases, scenario.step_error, self.is_posterior_trusted, doubts
        )
        found += own.warnings if own else ()
        found += [NO_EFFECT] if self.laws and "steady" not in cases else []
        return SystemRun(
            structure=structure,
            loading=scenario.loading,
            cases=cases,
            laws=self.laws if "controlled" in cases and not own else (),
            rate_hz=scenario.board.rate_hz,
            step_s=scenario.step_s,
            step_error_percent=100 * scenario.step_error,
            members=len(self.drawn),
            strength=self.met.strength,
            power_cut_s=self.met.power_cut_s if self.met.power_cut_s < math.inf else None,
            warnings=(*scenario.loading.warnings, *found),
        )

    def _cases(
        self, scenario: Scenario, own: OwnLaw | None, variants: list[Variant]
    ) -> list[dict[str, Case]]:
        runs = scenario.passive(self.drives, variants)
        if self.laws and "on" in self.drives:
            controlled = scenario.controlled(self.laws, own, variants, self.seed)
            runs = [
                each | {"controlled": case} for each, case in zip(runs, controlled, strict=True)
            ]
        return [{name: case.beside(each["none"]) for name, case in each.items()} for each in runs]


def _steady_drives(scenarios: Sequence[Scenario]) -> dict[str, Floats]:
    """By the name of their case."""
    dampers, most = scenarios[0].structure.dampers, scenarios[0].structure.max_drives
    if most.any():
        share = best_steady_share([each.scorer().coarse() for each in scenarios])
        return {"off": 0 * most, "on": most, "steady": share * most}
    only = {
        f"{damper.only_drive:.3g} {damper.model.drive_unit}" if damper.only_drive else "off": None
        for damper in dampers
        if damper.only_drive is not None
    }
    return dict.fromkeys([", ".join(only)] if only else ["off", "on"] if dampers else [], most)


def _laws(
    structure: Structure, law: Law | LawFunction | None, board: LawTable, factors: Floats | None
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


def _with_faults(
    designed: Variant, strength: float, power_cut_s: float | None, board: LawTable
) -> Variant:
    if not 0 < strength < math.inf:
        raise InputError(f"A damper's strength must be above 0, not {strength}.")
    if power_cut_s is None:
        return designed._replace(strength=strength)
    if not 0 <= power_cut_s < math.inf:
        raise InputError(f"The power is cut at {power_cut_s} s. Give a time from 0 up.")
    at_a_sample_s = round(power_cut_s * board.rate_hz) / board.rate_hz
    return designed._replace(strength=strength, power_cut_s=at_a_sample_s)


def _check_room(cases: dict[str, Case], members: int) -> None:
    each = sum(getattr(case, name).nbytes for case in cases.values() for name in HISTORIES)
    if members * each > _MOST_BYTES_OF_MEMBERS:
        raise InputError(
            f"The histories of {members} members would take over 1 GB. Give {option('members')} "
            f"{max(_MOST_BYTES_OF_MEMBERS // each, 2)}, or keep fewer seconds."
        )


def _mean_factors(structure: Structure, posterior: "Posterior | None") -> Floats:
    if posterior is None:
        return structure.factors_or_ones(None)
    if posterior.names != tuple(structure.factors):
        raise InputError(
            f"The posterior is of {', '.join(posterior.names)}, and {structure.origin} has the "
            f"factors: {', '.join(structure.factors) or 'none'}. Give one from `update` on this "
            f"file. A damper's posterior goes after {option('damper')}."
        )
    return np.asarray(posterior.samples.mean(axis=0))


def _members(
    structure: Structure, posterior: "Posterior | None", central: Variant, count: int, seed: int
) -> list[Variant]:
    if not 2 <= count <= _MOST_MEMBERS:
        raise InputError(f"Give from 2 to {_MOST_MEMBERS} members, not {count}.")
    if posterior is None and not any(damper.posterior for damper in structure.dampers):
        return []
    random = np.random.default_rng([seed, 1])
    # A place in each posterior. Dampers with one posterior are one product, and share theirs.
    places = (np.array([random.permutation(count) for _ in range(3)]).T + 0.5) / count
    factors = np.array([central.factors]) if posterior is None else posterior.samples
    return [
        central._replace(
            factors=factors[int(of_factors * len(factors))],
            models=tuple(damper.sampled(*of_dampers) for damper in structure.dampers),
        )
        for of_factors, *of_dampers in places
    ]
