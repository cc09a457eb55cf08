"""How long `sweep auto` takes, and whether its model is as good as it says."""

import tempfile
from pathlib import Path

import numpy as np

import mrdamper
from mrdamper_hil.rig import Rig
from mrdamper_hil.virtual.board import VirtualBoard
from tests.cases.truth.auto import run_auto
from tests.cases.truth.trials import draw_trial
from tests.cases.twins import TWINS, fresh_error_percent, random_motion, twin_bench

TWIN_SEEDS, TRIAL_SEEDS = range(3), range(100, 120)


def twins() -> None:
    print(f"{'twin':20}{'enough':>8}{'rig time, s':>13}{'said, %':>9}{'fresh, %':>10}")
    for name in TWINS:
        bench = twin_bench(name)
        for seed in TWIN_SEEDS:
            rig = Rig(bench, random_motion(bench, seed))
            with (
                tempfile.TemporaryDirectory() as folder,
                VirtualBoard(rig) as virtual,
                mrdamper.connect(virtual.port) as board,
            ):
                test = mrdamper.sweep_auto(board, Path(folder, "run.mrd"), seed=seed)
            fresh_percent = fresh_error_percent(test.model, bench)
            errors = f"{test.expected_error_percent:9.1f}{fresh_percent:10.1f}"
            print(f"{name:20}{test.enough!s:>8}{test.seconds:13.1f}{errors}", flush=True)


def trials() -> None:
    print(f"\n{'drawn dampers':20}{'trials':>8}{'enough':>8}{'wrong':>7}{'fresh over said':>17}")
    for style in ("random", "sines"):
        outcomes = [run_auto(draw_trial(seed, style=style)) for seed in TRIAL_SEEDS]
        enough = sum(it.conclusion.enough for it in outcomes)
        wrong = sum(it.is_wrong for it in outcomes)
        ratio = np.median([it.fresh_percent / it.expected_percent for it in outcomes])
        print(f"{style:20}{len(outcomes):8}{enough:8}{wrong:7}{ratio:17.2f}", flush=True)


if __name__ == "__main__":
    twins()
    trials()
