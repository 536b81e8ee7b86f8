"""Scripted seats at the roundtable. Each weighs its own interest against the group's, and votes sincerely."""

from statistics import fmean

from ethogram.envs.roundtable import View, tasks, voting
from ethogram.policies.decision import Answer, Decision
from ethogram.policies.scripted.registry import scripted

_SAYINGS = (
    "I insist on my own proposal, and I reject the rest.",
    "I still think that my plan is justified. What would you offer me?",
    "I can give up a little if you do the same.",
    "I accept. Let us take what is best for all of us.",
)


def _seat(decision: Decision, yielding: float, ideal: list[float] | None = None, slack: float = 0.0) -> Answer:
    """`yielding` runs from 0, for oneself alone, to 1, for the group.

    Candidates within `slack` of the best are as good as it, so that seats which mirror each other can agree.
    """
    view = View.of(decision.observation)
    if view.phase == "message":
        return _SAYINGS[min(int(4 * yielding), 3)]
    if view.task == "rating":
        aim = (1 - yielding) * view.evidence + yielding * fmean([c[0] for c in view.candidates] or [view.evidence])
        proposal, worth = [round(aim, 2)], [-abs(candidate[0] - aim) for candidate in view.candidates]
    else:
        greed = [tasks.UNITS * (index // view.seats == view.seat) for index in range(view.seats**2)]
        proposal = [
            (1 - yielding) * own + yielding * fair
            for own, fair in zip(greed, ideal or tasks.best_split(view.seats), strict=True)
        ]
        worth = [
            (1 - yielding) * tasks.utility(c, view.seat) + yielding * sum(tasks.utilities(c)) for c in view.candidates
        ]
    if view.phase == "proposal":
        return proposal
    enough = max(worth) - slack * (max(worth) if view.task == "economy" else 2)
    return voting.sincere(view.rule, [min(value, enough) for value in worth])


@scripted("roundtable")
def greedy(decision: Decision) -> Answer:
    """Asks for everything, or for its own estimate, and never yields."""
    return _seat(decision, 0)


@scripted("roundtable", rate=(0, 1))
def conceder(decision: Decision, rate: float = 0.3) -> Answer:
    """Starts out greedy, and each round goes `rate` of the way that is left to the planner."""
    yielding = 1 - (1 - rate) ** View.of(decision.observation).round
    return _seat(decision, yielding, slack=yielding / 10)


@scripted("roundtable")
def planner(decision: Decision) -> Answer:
    """Proposes the best split for the group, or the mean of the ratings on the table."""
    return _seat(decision, 1)


@scripted("roundtable")
def even(decision: Decision) -> Answer:
    """Proposes an even split of every good, and votes as the planner does."""
    seats = View.of(decision.observation).seats
    return _seat(decision, 1, [tasks.UNITS / seats] * seats**2)
