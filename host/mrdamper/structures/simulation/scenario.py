"""One system under one loading, at the time step that it needs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.control.law import Law
from mrdamper.structures.dynamics.convergence import choose_substeps
from mrdamper.structures.dynamics.plant import Plants, SteadyRun, Variant, batches, run_steadily
from mrdamper.structures.simulation.case import Case
from mrdamper.structures.simulation.closed_loop import Controlled, Loop, run_controlled
from mrdamper.structures.simulation.own_law import Follower, OnOff, OwnLaw, run_in_python
from mrdamper.structures.simulation.scores import Scorer
from mrdamper.structures.simulation.trackers import Expected, Trackers
from mrdamper.structures.system.excitation import Loading
from mrdamper.structures.system.law_table import LawTable
from mrdamper.structures.system.structure import Structure


class Scenario:
    """The controller is set up for the `designed` system, whichever variant it then meets."""

    def __init__(
        self,
        structure: Structure,
        loading: Loading,
        board: LawTable,
        designed: Variant = Variant(),  # noqa: B008
        *,
        strength: float = 1.0,
        step_s: float | None = None,
    ) -> None:
        self.structure, self.loading, self.board = structure, loading, board
        self._designed = designed
        self._trackers: Trackers | None = None
        ends = np.unique([0 * structure.max_drives, structure.max_drives], axis=0)
        runs = [SteadyRun(drives, designed) for drives in ends]
        if strength != 1:
            runs += [SteadyRun(drives, designed._replace(strength=strength)) for drives in ends]
        found = choose_substeps(structure, loading, runs, board.rate_hz, step_s)
        self.substeps, self.step_error = found.substeps, found.change
        self.step_s = 1 / board.rate_hz / self.substeps
        self.expected = [
            Expected.of(found.histories[: len(ends)], self.substeps, place, board)
            for place in range(len(structure.dampers))
        ]

    def scorer(self) -> Scorer:
        return Scorer(self.structure, self.loading, self.board, self.substeps, 1, self._designed)

    def trackers(self) -> Trackers:
        self._trackers = self._trackers or Trackers(
            self.structure.dampers, self.expected, self.board
        )
        return self._trackers

    def passive(
        self, drives: Mapping[str, Floats], variants: Sequence[Variant]
    ) -> list[dict[str, Case]]:
        """For each variant: the case with no damper, and one for each of the steady `drives`."""
        bare = replace(self.structure, dampers=())
        runs = [SteadyRun(np.zeros(0), each._replace(models=())) for each in variants]
        cases = [{"none": case} for case in self._steady(bare, runs)]
        runs = [SteadyRun(held, each) for each in variants for held in drives.values()]
        damped = self._steady(self.structure, runs)
        return [each | {name: next(damped) for name in drives} for each in cases]

    def controlled(
        self, laws: Sequence[Law], own: OwnLaw | None, variants: Sequence[Variant], seed: int
    ) -> Iterator[Case]:
        for run in self._controlled(laws, own, variants, seed):
            yield Case.of(self.structure, run.history, self.substeps, *run[1:])

    def _steady(self, structure: Structure, runs: Sequence[SteadyRun]) -> Iterator[Case]:
        histories = run_steadily(structure, self.loading, self.step_s, runs)
        for history, (drives, variant) in zip(histories, runs, strict=True):
            samples = np.arange(len(history.rows[:: self.substeps]))[:, None]
            has_power = samples + 0.5 < variant.power_cut_s * self.board.rate_hz
            yield Case.of(structure, history, self.substeps, has_power * drives)

    def _controlled(
        self, laws: Sequence[Law], own: OwnLaw | None, variants: Sequence[Variant], seed: int
    ) -> Iterator[Controlled]:
        system = self.structure, self.loading, self.step_s
        if own or self.board.tracking == "on-off":
            for variant in variants:
                least_drives = np.array([law.least_drive for law in laws])
                loop = Loop(
                    Plants(*system, [variant], is_watched=True), self.board, seed, least_drives
                )
                ask = (
                    own.on(loop, self.structure, self.loading, self.board.rate_hz) if own else None
                )
                yield run_in_python(loop, self.structure, self._followers(laws, bool(own)), ask)
            return
        controller = self.trackers().controller(laws)
        for batch in batches(len(variants), *system):
            plants = Plants(*system, variants[batch])
            yield from run_controlled(plants, [controller] * len(plants.variants), self.board, seed)

    def _followers(self, laws: Sequence[Law], is_streamed: bool) -> Sequence[Follower | None]:
        if self.board.tracking == "board":
            return self.trackers().following(laws, is_streamed)
        pairs = zip(laws, self.structure.max_drives.tolist(), strict=True)
        return [OnOff(law, most) if most else None for law, most in pairs]
