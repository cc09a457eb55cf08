"""The reasons, if any, to doubt each case of a simulation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from mrdamper.messages import option
from mrdamper.models.validity import NO_COIL_LAG
from mrdamper.structures.dynamics.convergence import TOLERANCE
from mrdamper.structures.dynamics.damper_limits import Finding, limit_findings
from mrdamper.structures.simulation.case import Case
from mrdamper.structures.system.dampers import MountedDamper
from mrdamper.structures.system.excitation import Loading, file_of
from mrdamper.structures.system.structure import Structure
from mrdamper.warning import CodedWarning, about, coded

_ENERGY_TOLERANCE_PERCENT = 1.0
_MOST_LIFTED_PERCENT = 1.0

NO_EFFECT = CodedWarning(
    "law-has-no-effect",
    "No damper depends on its drive, so the law changes nothing. "
    "Fit a model to records at two drives or more.",
)


def judged(
    structure: Structure,
    cases: Mapping[str, Case],
    step_error: float,
    is_posterior_trusted: bool,
    others: Iterable[Finding] = (),
) -> tuple[dict[str, Case], list[CodedWarning]]:
    """Each case with its own warnings, and the run's. Beside others, "none" is only a yardstick."""
    bare, damped = {"none": cases["none"]}, {n: it for n, it in cases.items() if n != "none"}
    found = [*_findings(structure, damped or bare, step_error, is_posterior_trusted), *others]
    apart = [*_findings(replace(structure, dampers=()), bare, 0.0, is_posterior_trusted)]
    every = [*found, *apart] if damped else found
    return {
        name: replace(case, warnings=tuple(it.warning for it in every if name in it.runs))
        for name, case in cases.items()
    }, [it.warning for it in found]


def by_motion(
    loadings: Sequence[Loading], warnings: Sequence[Sequence[str]]
) -> tuple[CodedWarning, ...]:
    """A suite's warnings. One that only some of its motions have is led by each of their names."""
    shared = [coded(it) for it in warnings[0] if all(it in own for own in warnings)]
    others = (
        about(file_of(loading), [it for it in own if it not in shared])
        for loading, own in zip(loadings, warnings, strict=True)
    )
    return (*shared, *(warning for each in others for warning in each))


def _findings(
    structure: Structure, cases: Mapping[str, Case], step_error: float, is_posterior_trusted: bool
) -> Iterator[Finding]:
    errors = {name: case.measures["energy_error_percent"] for name, case in cases.items()}
    if step_error > TOLERANCE:
        message = f"Halving the step changes a peak by {step_error:.1%}. Leave the step out."
        yield Finding(CodedWarning("step-too-long", message, withdraws_trust=True), tuple(cases))
    elif names := tuple(n for n in cases if not errors[n] <= _ENERGY_TOLERANCE_PERCENT):
        message = (
            f"The energy does not balance to 1% ({', '.join(names)}). "
            f"Give a shorter {option('step')}."
        )
        yield Finding(CodedWarning("energy-unbalanced", message, withdraws_trust=True), names)
    if not is_posterior_trusted:
        message = "The structure's posterior is not trusted, so neither are the bands."
        warning = CodedWarning("posterior-untrusted", message, withdraws_trust=True)
        yield Finding(warning, tuple(cases))
    lifted = {name: case.measures.get("tyre_lifted_percent", 0) for name, case in cases.items()}
    if names := tuple(name for name in cases if lifted[name] > _MOST_LIFTED_PERCENT):
        message = (
            f"The tyre would be off the road for up to {max(lifted.values()):.2g}% of the time "
            f"({', '.join(names)}), and the model holds it on. Try a lower speed, or a smoother "
            "road."
        )
        yield Finding(CodedWarning("tyre-lifts", message, withdraws_trust=True), names)
    for place, damper in enumerate(structure.dampers):
        yield from limit_findings(damper, {n: case.demands[place] for n, case in cases.items()})
        for warning, names in _damper_findings(damper, place, cases):
            yield Finding(warning.about(f"The damper {damper.name!r}"), names)


def _damper_findings(
    damper: MountedDamper, place: int, cases: Mapping[str, Case]
) -> Iterator[Finding]:
    if "controlled" in cases and damper.model.lacks_coil_lag:
        yield Finding(NO_COIL_LAG, ("controlled",))
    if "controlled" in cases and place in (tripped_s := cases["controlled"].tripped_s):
        message = (
            f"the force tracker overflowed or diverged at {tripped_s[place]:.3g} s, and turned the "
            "coil off, as the board would. The law asks for far more than the damper gives, or "
            "the damper is far from its model."
        )
        warning = CodedWarning("tracker-tripped", message, withdraws_trust=True)
        yield Finding(warning, ("controlled",))
    if damper.posterior and not damper.posterior.trusted:
        message = "its posterior is not trusted, so neither are the bands."
        warning = CodedWarning("posterior-untrusted", message, withdraws_trust=True)
        yield Finding(warning, tuple(cases))
