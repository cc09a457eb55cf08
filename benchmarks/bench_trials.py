"""How often a fit and a simulation, with no flag, are trusted and wrong, or are not trusted."""

import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.cases.truth.programmes import ONE_MOTION
from tests.cases.truth.trials import SOAK_SEEDS, draw_trial, run_trial


def judged(seed: int) -> tuple[str, Counter[str]]:
    """The kind of test, and what the trial counts for."""
    trial = draw_trial(seed)
    with tempfile.TemporaryDirectory() as folder:
        outcome = run_trial(trial, Path(folder))
    count = Counter(trials=1, wrong=int(outcome.is_wrong), withheld=int(not outcome.trusted))
    return "one motion" if trial.style in ONE_MOTION else "varied motion", count


def main() -> None:
    """An argument limits the number of trials."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    seeds = SOAK_SEEDS[: int(sys.argv[1]) if sys.argv[1:] else None]
    with ProcessPoolExecutor() as pool:
        for group, count in pool.map(judged, seeds):
            counts[group] += count
            counts["all"] += count
    print(f"{'test':16}{'trials':>10}{'wrong':>10}{'withheld':>10}")
    for group, count in sorted(counts.items(), reverse=True):
        print(f"{group:16}{count['trials']:10}{count['wrong']:10}{count['withheld']:10}")


if __name__ == "__main__":
    main()
