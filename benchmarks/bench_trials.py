"""How often a fit and a simulation, with no flag, are trusted and wrong, or are not trusted."""

import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from tests.cases.truth.programmes import ONE_MOTION
from tests.cases.truth.trials import SOAK_SEEDS, draw_trial, run_trial


def main() -> None:
    """An argument limits the number of trials."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in SOAK_SEEDS[: int(sys.argv[1]) if sys.argv[1:] else None]:
        trial = draw_trial(seed)
        with tempfile.TemporaryDirectory() as folder:
            outcome = run_trial(trial, Path(folder))
        for group in ("one motion" if trial.style in ONE_MOTION else "varied motion", "all"):
            counts[group].update(trials=1, wrong=outcome.is_wrong, withheld=not outcome.trusted)
    print(f"{'test':16}{'trials':>10}{'wrong':>10}{'withheld':>10}")
    for group, count in sorted(counts.items(), reverse=True):
        print(f"{group:16}{count['trials']:10}{count['wrong']:10}{count['withheld']:10}")


if __name__ == "__main__":
    main()
