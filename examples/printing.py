"""How the studies show a paper's claim beside our result, and where they save their figures."""

import sys
import textwrap
from pathlib import Path

from matplotlib.figure import Figure


def show_claim(paper: str, ours: str, agreed: bool) -> None:
    print(f"\n{'AGREE' if agreed else 'DISAGREE'}")
    for label, text in (("paper: ", paper), ("ours:  ", ours)):
        print(textwrap.fill(text, 96, initial_indent=f"  {label}", subsequent_indent=" " * 9))


def save(figure: Figure, name: str) -> None:
    """In the folder that the command line names, or else in `figures`."""
    folder = Path(sys.argv[1] if sys.argv[1:] else "figures")
    folder.mkdir(parents=True, exist_ok=True)
    figure.suptitle("Simulated data")
    figure.savefig(folder / name)
    print(f"\nSaved {folder / name}")
