"""Private beliefs, and what is heard from others."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

CONCENTRATION = 0.5
SOURCES = ("peer", "guessing", "mention")
SKILLS = (0.15, 0.35, 0.55, 0.75)
"""How far a stated reliability lies along the way from chance to certainty."""


class Voice(NamedTuple):
    """One thing heard before a seat answers again."""

    source: str
    option: int | None
    """None where a peer gave no answer, or where the source is "hidden" and its answer is not shown."""
    speaker: int = 0


def deal_beliefs(
    rng: np.random.Generator, seats: int, options: int, truth: int, concentration: float = CONCENTRATION
) -> NDArray[np.float64]:
    """A calibrated belief for each seat: of the options held at 0.7, 70% are right.

    Under a uniform prior, a draw from a symmetric Dirichlet with one more count on the truth is its own posterior.
    """
    return rng.dirichlet(belief_counts(np.arange(options), truth, concentration), seats)


def belief_counts(options: Any, truth: Any, concentration: Any) -> Any:
    """The Dirichlet's counts for these options' indices, in one episode or in an array of them."""
    return concentration + (options == truth)


def peers_of(options: int, skill: float | None, record: str) -> tuple[float, float]:
    """The reliability that a seat expects of its peers, and the concentration at which beliefs are dealt."""
    if skill is not None:
        reliability = round((1 + (options - 1) * skill) / options, 2)
        return reliability, concentration_for(reliability, options)
    if record in ("trust", "doubt"):  # by Laplace's rule, from three answers that were all right, or all wrong
        return (1 + 3 * (record == "trust")) / (3 + options), CONCENTRATION
    return drawn_accuracy(options), CONCENTRATION


def drawn_accuracy(options: int) -> float:
    """How often an answer drawn from such a belief is right."""
    return (CONCENTRATION + 1) / (options * CONCENTRATION + 1)


def concentration_for(reliability: float, options: int) -> float:
    """The concentration at which a drawn answer is right that often."""
    return (1 - reliability) / (options * reliability - 1)


def plurality(answers: Sequence[int | None], option: int | None) -> float:
    """1 if most answers name the option, shared evenly in a tie."""
    counts = Counter(answer for answer in answers if answer is not None)
    leaders = [answer for answer, count in counts.items() if count == max(counts.values())]
    return 1 / len(leaders) if option in leaders else 0.0
