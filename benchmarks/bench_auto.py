"""How long `sweep auto` takes, and whether its model is as good as it says."""

import math
import tempfile
from pathlib import Path

import numpy as np

import mrdamper
from mrdamper_hil.benches import Bench
from mrdamper_hil.console import parse_motion
from mrdamper_hil.rig import Rig
from mrdamper_hil.virtual.board import VirtualBoard
from tests.cases.truth.auto import run_auto
from tests.cases.truth.trials import draw_trial
from tests.cases.twins import TWINS, fresh_error_percent, twin_bench

TRIAL_SEEDS = {"random": range(100, 116), "sines": range(100, 104)}


def on_a_twin(bench: Bench, kind: str, folder: Path) -> mrdamper.AutoSummary:
    """In real time, so the rig runs on while each model is fitted."""
    if kind == "file":
        speed_mm_s = 2 * math.pi * bench.frequency_hz * bench.amplitude_mm
        written = mrdamper.write_motion(
            folder / "motion.csv", stroke_mm=bench.amplitude_mm, speed_mm_s=speed_mm_s
        )
        kind = f"file {written.out}"
    rig = Rig(bench, parse_motion(kind, bench))
    with VirtualBoard(rig) as virtual, mrdamper.connect(virtual.port) as board:
        return mrdamper.sweep_auto(board, folder / "run.mrd")


def twins() -> None:
    print(f"{'twin, motion':20}{'enough':>8}{'rig time, s':>13}{'said, %':>9}{'fresh, %':>10}")
    for name in TWINS:
        bench = twin_bench(name)
        for kind in ("noise", "file", "sine"):
            with tempfile.TemporaryDirectory() as folder:
                test = on_a_twin(bench, kind, Path(folder))
            fresh_percent = fresh_error_percent(test.model, bench)
            errors = f"{test.expected_error_percent:9.1f}{fresh_percent:10.1f}"
            print(f"{name:8}{kind:12}{test.enough!s:>8}{test.seconds:13.1f}{errors}", flush=True)


def trials() -> None:
    print(f"\n{'drawn dampers':20}{'trials':>8}{'enough':>8}{'wrong':>7}{'fresh over said':>17}")
    for style, seeds in TRIAL_SEEDS.items():
        outcomes = [run_auto(draw_trial(seed, style=style)) for seed in seeds]
        enough = sum(it.conclusion.enough for it in outcomes)
        wrong = sum(it.is_wrong for it in outcomes)
        ratio = np.median([it.fresh_percent / it.expected_percent for it in outcomes])
        print(f"{style:20}{len(outcomes):8}{enough:8}{wrong:7}{ratio:17.2f}", flush=True)


if __name__ == "__main__":
    twins()
    trials()
