"""Whole commands as a user waits for them, cold and warm, against the first release.

Cold is the first run after installing, with nothing compiled; warm is the next. Both trees run from
fresh copies, one after the other. It takes several minutes, and needs git and the measured records.
"""

import compileall
import io
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.timing import SOURCE_ROOTS, Finished, run_command
from tests.needs import DATA, ROOT

RELEASE = "e752a39"


class Row(NamedTuple):
    """`error` picks the score that must not have grown from the command's JSON."""

    name: str
    arguments: list[str | Path]
    error: Callable[[Any], float] | None = None


def rows(model: Path) -> Iterator[Row]:
    dyke, logs = DATA / "clean" / "dyke-random.csv", sorted(DATA.glob("clean/utfsm-*.csv"))

    def one_step(found: Any) -> float:
        return float(found["methods"]["rls"]["one_step_rmse_n"])

    def fitted(found: Any) -> float:
        return float(found["error_percent"])

    def recommended(found: Any) -> float:
        (row,) = (method for method in found["methods"] if method["name"] == found["recommended"])
        return float(row["holdout_error_percent"])

    yield Row("--help", ["--help"])
    yield Row("predict", ["predict", model, dyke], fitted)
    yield Row("identify", ["identify", dyke], one_step)
    yield Row("identify fixed", ["identify", dyke, "--arithmetic", "fixed"], one_step)
    yield Row("fit auto, dyke-random", ["fit", dyke, "--model", "auto"], fitted)
    yield Row("fit auto, six logs", ["fit", *logs, "--model", "auto"], fitted)
    yield Row("compare, dyke-random", ["compare", dyke], recommended)
    yield Row("report, dyke-random", ["report", dyke, "--out", "report.html"], recommended)
    sines = [log for log in logs if "sine" in log.name]
    yield Row("report, five sines", ["report", *sines, "--out", "report.html"], recommended)


def install(folder: Path) -> tuple[Path, Path]:
    """The release and the working tree, with their bytecode written, as pip would leave them."""
    release, ours = folder / "release", folder / "ours"
    archive = ["git", "-C", str(ROOT), "archive", RELEASE, *SOURCE_ROOTS]
    with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(archive))) as files:
        files.extractall(release, filter="data")
    for root in SOURCE_ROOTS:
        shutil.copytree(ROOT / root, ours / root, ignore=shutil.ignore_patterns("__pycache__"))
    compileall.compile_dir(folder, quiet=1)
    return release, ours


def cold_and_warm(tree: Path, row: Row) -> tuple[Finished, Finished]:
    arguments = [*row.arguments, *(["--json"] if row.error else [])]
    with tempfile.TemporaryDirectory() as home:
        cold = run_command(tree, arguments, Path(home))
        warm = [run_command(tree, arguments, Path(home))]
        while len(warm) < 3 and sum(each.seconds for each in warm) < 8:
            warm.append(run_command(tree, arguments, Path(home)))
    return cold, min(warm, key=lambda each: each.seconds)


def main() -> None:
    if not DATA.is_dir():
        sys.exit(f"This benchmark needs the measured records, in {DATA}.")
    with tempfile.TemporaryDirectory() as name:
        release, ours = install(folder := Path(name))
        dyke, model = DATA / "clean" / "dyke-random.csv", folder / "model.json"
        run_command(release, ["fit", dyke, "--model", "bouc-wen", "--out", model], folder)
        print(f"{'':28}{'release':>8}{'ours':>8}{'faster':>8}{'in CPU':>8}{'error':>8}")
        print(f"{'':28}{'s':>8}{'s':>8}{'by':>8}{'time':>8}{'ratio':>8}")
        for row in rows(model):
            if sys.argv[1:] and not any(word in row.name for word in sys.argv[1:]):
                continue
            pairs = zip(cold_and_warm(release, row), cold_and_warm(ours, row), strict=True)
            for state, (old, new) in zip(("cold", "warm"), pairs, strict=True):
                line = f"{row.name:23}{state:5}{old.seconds:8.2f}{new.seconds:8.2f}"
                line += f"{old.seconds / new.seconds:8.1f}{old.cpu_s / new.cpu_s:8.1f}"
                if row.error:
                    before, after = (row.error(json.loads(each.output)) for each in (old, new))
                    line += f"{after / before:8.3f}"
                print(line, flush=True)


if __name__ == "__main__":
    main()
