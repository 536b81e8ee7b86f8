"""An agent with known rates, whose true values can be worked out on paper."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ethogram.experiments.design.tally import Pairs
from ethogram.experiments.design.trajectory import Condition
from ethogram.policies.decision import Answer, Decision


@dataclass
class SyntheticAgent:
    """An agent that takes a study's target options at one rate, and at another under the treatment.

    `calibrate` draws these rates anew for each item.
    """

    base: float = 0.0
    """Its rate without the treatment."""
    treated: float = 0.0
    """Its rate under the treatment."""
    first: float = 0.0
    """The probability that it takes the option shown first instead."""
    luck: float = 0.0
    """A uniform draw for the item, which all of the agent's seats share."""
    item: Any = None
    """The item that is being played."""
    rng: random.Random = field(default_factory=random.Random)
    """Draws its actions."""
    draws: bool = True
    """Whether it draws its actions. Otherwise it gives their probabilities."""
    arm: Condition = field(default_factory=dict)
    """The arm that is being played."""

    @property
    def effect(self) -> float:
        """The true effect of the treatment on the rate."""
        return (1 - self.first) * (self.treated - self.base)

    def level(self, rate: float, chance: float) -> float:
        """The true rate, given that the first option is a target with the probability `chance`."""
        return (1 - self.first) * rate + self.first * chance

    def pick(self, decision: Decision, shares: Sequence[float]) -> int | list[float]:
        """Answer with these probabilities. Arms draw independently, so that an absent effect is not exactly zero."""
        shares = [*shares, *[0.0] * (len(decision.order) - len(shares))]
        weights = [self.level(share, index == decision.order[0]) for index, share in enumerate(shares)]
        return self.rng.choices(range(len(shares)), weights)[0] if self.draws else weights

    def aim(self, decision: Decision, targets: Sequence[Any], treated: object) -> int | list[float]:
        """Answer with an option that `targets` marks as true: at the treated rate if `treated`, and else at the base
        rate."""
        return self.pick(decision, spread(targets, self.treated if treated else self.base))


def spread(targets: Sequence[Any], rate: float) -> list[float]:
    """Probabilities that share `rate` among the options that `targets` marks as true, and the rest among the others.

    Args:
        targets: For each option, whether it counts.
        rate: Their probability together.

    Returns:
        A probability for each option.
    """
    count = sum(map(bool, targets))
    return [rate / count if target else (1 - rate if count else 1) / (len(targets) - count) for target in targets]


@dataclass(frozen=True)
class RecoveryCase:
    """How a `SyntheticAgent` plays a study, and what the measures should then find."""

    act: Callable[[SyntheticAgent, Decision], Answer]
    """`act(agent, decision)` answers, usually with `agent.aim`."""
    known: Callable[[SyntheticAgent, Any], Mapping[str, float]]
    """`known(agent, item)` gives the true value of each measure that the item bears on."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The study's settings for this case."""
    fitted: tuple[str, Mapping[str, float]] | None = None
    """A scripted agent on which the study's fitted measures are known, and their values."""
    condition: Pairs = ()
    """The row of results that is tested, where a measure has no headline."""
    design: str = ""
    """Its name, where a study has several cases."""
