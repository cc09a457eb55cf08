"""A million simulated cycles through the endurance test and its recorder, and how soon it warns."""

import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import mrdamper
from benchmarks.timing import run_command
from tests.cases.endurance import RATE_HZ, SimulatedDamper, drawn_damper, endure, step

_TRIALS = 40
_SAMPLE_BYTES = 32


def _peak_mb() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def _print_long_test(folder: Path, cycles: int) -> None:
    damper = SimulatedDamper(frequency_hz=24.3, scatter=0.01, block_samples=4096)
    endure(folder / "short.mrd", cycles // 100, damper)
    short_mb, started_s = _peak_mb(), time.process_time()
    test, error = endure(path := folder / "long.mrd", cycles, damper, stop_at_loss_percent=5)
    print(f"{test.summary()}; {len(test.changes)} changes named; alarm: {error}")
    print(f"CPU, with the simulation: {time.process_time() - started_s:.0f} s")
    print(f"Peak memory: {short_mb:.0f} MB after a hundredth as many, and {_peak_mb():.0f} MB")
    whole_mb = cycles / damper.frequency_hz * RATE_HZ * _SAMPLE_BYTES / 1e6
    print(f"On disk: {path.stat().st_size / 1e6:.1f} MB. Every sample would take {whole_mb:.0f} MB")
    for read in (mrdamper.open_recording, mrdamper.read_endurance):
        started_s = time.process_time()
        read(path)
        print(f"{read.__name__}: {time.process_time() - started_s:.2f} CPU s")
    sheet = run_command(["report", path, "--out", "sheet.html"], folder)
    print(
        f"mrdamper report: {sheet.seconds:.1f} s, {sheet.cpu_s:.1f} CPU s, {sheet.peak_mb:.0f} MB"
    )


def _print_delays(folder: Path) -> None:
    delays, losses = [], []
    for seed in range(_TRIALS):
        damper, at = drawn_damper(seed)
        sudden = replace(damper, strength=step(at, 1, 0.9))
        slow = replace(damper, strength=lambda cycle: 1 - cycle / 1000, block_samples=500)
        changes = endure(folder / f"sudden-{seed}.mrd", at + 40, sudden)[0].changes
        delays.append(changes[0].cycle - at if changes else np.inf)
        changes = endure(folder / f"slow-{seed}.mrd", 200, slow)[0].changes
        losses.append(changes[0].cycle / 10 if changes else np.inf)
    print(f"A sudden loss of 10% is named after {min(delays)} to {max(delays)} cycles")
    print(f"A slow loss is named at {min(losses):.1f} to {max(losses):.1f}%")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        _print_long_test(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
        _print_delays(Path(folder))


if __name__ == "__main__":
    main()
