"""seconds until a command has answered, the median of five"""

import statistics

from benchmarks.common import show
from benchmarks.scripted import timed


def main() -> None:
    for words in ("--help", "list"):
        show(f"ethogram {words}", f"{statistics.median(timed(words)[0] for _ in range(5)):.2f}")
