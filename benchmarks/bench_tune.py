"""`tune` on each example, as a user waits for it. It needs the six earthquakes."""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import run_command
from tests.needs import DATA, ROOT


def main() -> None:
    if not DATA.is_dir():
        sys.exit(f"This benchmark needs the earthquakes, in {DATA}.")
    suite: list[str | Path] = ["--motion", DATA / "motions" / "suite" / "*.csv"]
    rows: list[tuple[str, list[str | Path]]] = [
        ("isolated-building", [*suite, "--max-drift", "0.117"]),
        ("three-storey", suite),
        ("three-storey", suite * 2),
        ("quarter-car", ["--max-tyre-load", "0.24"]),
    ]
    print(f"{'':18} motions  recommended  gain %  scatter %      s  CPU s  law; steady")
    with tempfile.TemporaryDirectory() as home:
        for name, flags in rows:
            system = ROOT / "examples" / f"{name}.toml"
            run_command(["simulate", system], Path(home))  # which compiles
            run = run_command(["tune", system, *flags, "--json"], Path(home))
            found = json.loads(run.output)
            points = ("{:.4g}, {:.4g}".format(*found[key]) for key in ("point", "steady_point"))
            print(
                f"{name:18}{len(found['motions']):8}{found['recommended']:>13}"
                f"{found['gain_percent']:8.1f}{found['scatter_percent']:11.1f}"
                f"{run.seconds:7.1f}{run.cpu_s:7.1f}  {'; '.join(points)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
