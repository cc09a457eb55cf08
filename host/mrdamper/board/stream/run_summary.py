"""How a run has gone, in the figures that `demo`, `record` and `sweep` print."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.events import Health
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.board.stream.run_view import ControlSpell, RunView, Status
from mrdamper.display import Displayed
from mrdamper.estimators.choice import regressor_for
from mrdamper.estimators.quantities import Quantity
from mrdamper.estimators.settings import METHODS
from mrdamper.records.record import DriveUnit

RECENT_CONTROL_S = 5.0


@dataclass(frozen=True)
class EstimatorScore:
    """`theta` is the newest that the board sent, in mm, s and N."""

    one_step_rmse_n: float
    theta: Floats | None


@dataclass(frozen=True, kw_only=True)
class RunSummary(Displayed):
    """Scores are NaN until there is something to score.

    `recent_rmse_n` is over the last second, for each method and persistence. Unless the
    motion is `excited`, the predictions are good but θ is not unique. `drive` is the newest,
    measured or commanded, and None if the run ends in a gap. Only the physical regressor has
    `quantities`. `control` is the latest spell of force control, and `recent_control` has the last
    5 s of it, unless that ended longer ago.
    """

    runtime: str
    seconds: float
    samples: int
    rate_hz: float
    lost_samples: int
    clipped_samples: int
    worst_step_us: int
    force_std_n: float
    persistence_rmse_n: float
    regressor: str
    terms: list[str]
    methods: dict[str, EstimatorScore]
    recent_rmse_n: dict[str, float]
    excited: bool
    drive: float | None
    drive_unit: DriveUnit | None
    drive_is_measured: bool
    quantities: tuple[Quantity, ...]
    health: Health
    warnings: tuple[str, ...]
    trigger_edges: int = 0
    first_trigger_s: float | None = None
    control: ControlSpell | None = field(default=None, repr=False)
    recent_control: Block | None = field(default=None, repr=False)
    _figure = "results.summary_figure"

    @property
    def rmse_n(self) -> dict[str, float]:
        """Over the whole run, for each method and persistence."""
        methods = {name: score.one_step_rmse_n for name, score in self.methods.items()}
        return methods | {"persistence": self.persistence_rmse_n}

    def summary(self) -> str:
        samples = f"{self.samples} samples at {self.rate_hz:g} Hz"
        return f"{self.seconds:.1f} s, {samples}, {self.lost_samples} lost"

    def columns(self) -> dict[str, Any]:
        return {"one_step_rmse_n": self.rmse_n, "recent_rmse_n": self.recent_rmse_n}


def summarise(view: RunView, health: Health, warnings: Iterable[str]) -> RunSummary:
    """Of a view that has samples. `health` is the newest, and the `warnings` are its source's."""
    status = view.status()
    latest, scores, trigger = status.latest, status.scores, status.first_trigger
    assert latest and latest.front_end
    theta = latest.theta or {}
    drive = latest.drive if latest.end_sample == status.next_sample else None
    return RunSummary(
        runtime=view.description.runtime,
        seconds=(status.next_sample - status.first_sample) / latest.rate_hz,
        samples=status.samples,
        rate_hz=latest.rate_hz,
        lost_samples=status.lost_samples,
        clipped_samples=status.clipped_samples,
        worst_step_us=health.worst_step_us,
        force_std_n=scores.force_std_n,
        persistence_rmse_n=scores.rmse_n["persistence"],
        regressor=latest.settings.regressor,
        terms=list(regressor_for(latest.settings, latest.front_end).names),
        methods={name: EstimatorScore(scores.rmse_n[name], theta.get(name)) for name in METHODS},
        recent_rmse_n=scores.recent_rmse_n,
        excited=latest.excited,
        drive=None if drive is None else float(drive[-1]),
        drive_unit=latest.drive_unit,
        drive_is_measured=latest.drive_is_measured,
        quantities=latest.quantities,
        health=latest.health,
        warnings=tuple(dict.fromkeys((*warnings, *status.warnings))),
        trigger_edges=status.trigger_edges,
        first_trigger_s=trigger.sample / latest.rate_hz if trigger else None,
        control=status.control,
        recent_control=_recent_control(view, status),
    )


def _recent_control(view: RunView, status: Status) -> Block | None:
    if not (status.control and status.latest):
        return None
    span, end = round(RECENT_CONTROL_S * status.latest.rate_hz), status.control.end_sample
    if status.latest.end_sample > end + span:
        return None
    start = max(end - span, status.control.first_sample)
    blocks = [it for it in view.blocks_since()[0] if it.end_sample > start and it.first < end]
    for run in reversed(list(unbroken_runs(blocks))):
        recent = run.cut(start, end)
        if (wanted_n := recent.wanted_force_n) is not None and np.isfinite(wanted_n).any():
            return recent
    return None
