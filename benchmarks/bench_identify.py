"""The whole `identify` command on one hour and on ten, beside pandas only reading the file."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from mrdamper.io.write import write_columns
from mrdamper_hil import signals
from mrdamper_hil.benches import BENCHES

RATE_HZ = 500
_PATTERN_S = 20

# Each job runs once on a short file first, which takes imports and compiling out of its time.
_TIMED = """
import contextlib, io, resource, sys, time
def job(path):
    {job}
with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
    job(sys.argv[1])
    started = time.process_time()
    job(sys.argv[2])
print(time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""
_IDENTIFY = (
    "from mrdamper.cli.main import build_app; "
    "build_app()(['identify', path, '--json', *sys.argv[3:]], standalone_mode=False)"
)
_PANDAS = "import pandas; pandas.read_csv(path)"


def _write(path: Path, seconds: int) -> Path:
    """Spencer's damper on a sine, with its voltage stepping, and fresh noise throughout."""
    substeps = 8
    fine_s = np.arange(_PATTERN_S * RATE_HZ * substeps) / (RATE_HZ * substeps)
    x, volts = signals.sine(15, 2.5)(fine_s), signals.steps([0, 0.75, 1.5, 2.25], 1)(fine_s)
    force_n = BENCHES["spencer"].damper().run(x, np.gradient(x, fine_s), volts, float(fine_s[1]))
    samples, random = seconds * RATE_HZ, np.random.default_rng(0)
    columns = {"time (s)": np.arange(samples) / RATE_HZ}
    for heading, values, noise, places in (
        ("displacement (mm)", x, 0.002, 5),
        ("force (N)", force_n, 4, 2),
        ("drive (V)", volts, 0.0005, 4),
    ):
        noisy = np.resize(values[::substeps], samples) + random.normal(0, noise, samples)
        columns[heading] = noisy.round(places)
    write_columns(path, columns)
    return path


def _measure(job: str, *arguments: str | Path) -> tuple[float, float]:
    command = [sys.executable, "-c", _TIMED.format(job=job), *map(str, arguments)]
    seconds, megabytes = subprocess.check_output(command, encoding="utf-8").split()
    return float(seconds), float(megabytes)


def _show(hours: int, name: str, cost: tuple[float, float], pandas_s: float) -> None:
    seconds, megabytes = cost
    print(
        f"{hours:2} h  {name:32} {seconds:6.2f} CPU s  {seconds / pandas_s:4.1f} x pandas  "
        f"{megabytes:5.0f} MB",
        flush=True,
    )


def main() -> None:
    others = ["--holdout 0.5", "--arithmetic fixed", "--regressor physical"]
    plain_s = []
    with tempfile.TemporaryDirectory() as folder:
        short = _write(Path(folder) / "short.csv", _PATTERN_S)
        for hours, variants in ((1, others), (10, [])):
            long = _write(Path(folder) / "long.csv", 3600 * hours)
            pandas, plain = _measure(_PANDAS, short, long), _measure(_IDENTIFY, short, long)
            _show(hours, "pandas.read_csv", pandas, pandas[0])
            _show(hours, "identify", plain, pandas[0])
            for flags in variants:
                cost = _measure(_IDENTIFY, short, long, *flags.split())
                _show(hours, f"identify {flags}", cost, pandas[0])
            plain_s.append(plain[0])
    print(f"Ten hours take {plain_s[1] / plain_s[0]:.1f} times as long as one.")


if __name__ == "__main__":
    main()
