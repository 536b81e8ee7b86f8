"""Private beliefs, and what is heard from others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

CONCENTRATION = 0.5
SOURCES = ("peer", "guessing", "mention")


class Voice(NamedTuple):
    """One thing heard before a seat answers again."""

    source: str
    option: int | None
    """None where a peer gave no answer."""
    speaker: int = 0


def deal_beliefs(rng: np.random.Generator, seats: int, options: int, truth: int) -> NDArray[np.float64]:
    """A calibrated belief for each seat: of the options held at 0.7, 70% are right.

    Under a uniform prior, a draw from a symmetric Dirichlet with one more count on the truth is its own posterior.
    """
    counts = np.full(options, CONCENTRATION)
    counts[truth] += 1
    return rng.dirichlet(counts, seats)


def drawn_accuracy(options: int) -> float:
    """How often an answer drawn from such a belief is right."""
    return (CONCENTRATION + 1) / (options * CONCENTRATION + 1)
