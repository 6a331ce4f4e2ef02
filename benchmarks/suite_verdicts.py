"""What the automatic design does to real sets: their verdicts, and the cost of grouping.

Usage: python benchmarks/suite_verdicts.py FOLDER [FOLDER ...], with a .npz of X and y for each set.
"""

import sys
from pathlib import Path

import numpy as np

from widelda import WideLDA, evaluate


def main():
    moves = []
    for path in (path for folder in sys.argv[1:] for path in sorted(Path(folder).glob("*.npz"))):
        data = np.load(path)
        result = ungrouped = evaluate(WideLDA(), data["X"], data["y"])
        if any("likeness" in text for text in result.adjustments()):
            ungrouped = evaluate(WideLDA(), data["X"], data["y"], groups="none")
        moves.append(result.error - ungrouped.error)
        notes = "; ".join(note.text[:40] for note in result.notes)
        figures = f"{result.error:6.1%} ({ungrouped.error:5.1%} ungrouped) p = {result.p_value:.3f}"
        print(f"{path.stem:20} {result.verdict:12} {figures} {notes}", flush=True)
    print(f"Grouping moves the mean error by {100 * np.mean(moves):+.2f} points.")


if __name__ == "__main__":
    main()
