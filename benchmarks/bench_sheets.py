"""How often `cycles` and a data sheet's first page differ from the truth, on drawn dampers."""

import tempfile
from pathlib import Path

from tests.cases.truth.sheets import MEASURED, MODELLED, draw_test, wrong_in_cycles, wrong_on_sheet

CYCLES_SEEDS, SHEET_SEEDS = range(100, 200), range(100, 110)


def main() -> None:
    print(f"{'tests with a wrong figure':26}{'cycles':>12}{'sheets':>12}")
    for kind in (*MEASURED, *MODELLED):
        cycles = sum(any(wrong_in_cycles(draw_test(seed, kind))) for seed in CYCLES_SEEDS)
        sheets = 0
        for seed in SHEET_SEEDS:
            with tempfile.TemporaryDirectory() as folder:
                sheets += any(wrong_on_sheet(draw_test(seed, kind), Path(folder)))
        counts = f"{cycles} of {len(CYCLES_SEEDS)}", f"{sheets} of {len(SHEET_SEEDS)}"
        print(f"{kind:26}{counts[0]:>12}{counts[1]:>12}", flush=True)


if __name__ == "__main__":
    main()
