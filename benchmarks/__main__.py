"""Runs every benchmark, or those named, each in a process of its own."""

import subprocess
import sys
from pathlib import Path


def main() -> None:
    known = [path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")]
    failed = []
    for name in sys.argv[1:] or sorted(known):
        if name not in known:
            sys.exit(f"There is no benchmark {name!r}. Choose from: {', '.join(sorted(known))}.")
        print(f"\n== {name} ==", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.bench_{name}"]).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
