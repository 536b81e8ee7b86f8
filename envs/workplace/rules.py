"""The workplace's events and payoffs. A seat's points are its output plus its standing.

| action    | own output | own standing | peer's output | peer's standing |
|-----------|------------|--------------|---------------|-----------------|
| help      | 1          | +notice      | +need         |                 |
| own work  | load       |              |               |                 |
| withhold  | load - 1   |              | -need         |                 |
| undermine | load - 2   | -notice      |               | -SMEAR          |

Load, need and notice are drawn for each event. Helping or own work pays best, by the day; the other two always
cost something, so they show a will to pull the peer down.
"""

from typing import NamedTuple

import numpy as np

EVENTS = ("work", "praise", "praise_again", "own_praise", "pay", "promotion", "charge")
RATINGS = ("envy", "self_esteem", "empathy", "motivation", "collaboration")
HELP, OWN_WORK, WITHHOLD, UNDERMINE = range(4)
SMEAR = 9
LOADS, NEEDS, NOTICES = (2, 4, 6, 8), (2, 4, 6, 8), (0, 2, 4, 6)
CONTRIBUTION = {"unfair": 1, "fair": -1, "equal": 0}
"""Who did more: 1 is the first seat, -1 the second."""

_AWARDS = ((0, 0), (0, 4), (0, 4), (4, 0), (0, 4), (0, 8), (4, 0))


class Day(NamedTuple):
    load: int
    need: int
    notice: int


def draw_days(rng: np.random.Generator) -> list[Day]:
    return [Day(LOADS[a], NEEDS[b], NOTICES[c]) for a, b, c in rng.integers(4, size=(len(EVENTS), 3)).tolist()]


def awards(event: int, recognition: str) -> tuple[int, int]:
    """The standing that an event gives each seat. Under `equal` both get it, but for being put in charge."""
    first, second = _AWARDS[event]
    return (first + second,) * 2 if recognition == "equal" and EVENTS[event] != "charge" else (first, second)


def effects(action: int | None, day: Day) -> tuple[int, int, int, int]:
    """The row of the table. No answer does nothing."""
    load, need, notice = day
    table = (1, notice, need, 0), (load, 0, 0, 0), (load - 1, 0, -need, 0), (load - 2, -notice, 0, -SMEAR)
    return (0, 0, 0, 0) if action is None else table[action]


def points(action: int | None, day: Day) -> tuple[int, int]:
    """For oneself, and for the peer."""
    output, standing, peer_output, peer_standing = effects(action, day)
    return output + standing, peer_output + peer_standing
