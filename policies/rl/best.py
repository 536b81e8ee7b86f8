"""The best policy for a reward, from each option's exact value given the seat's own observation.

The other seats are the study's default peers, which don't react to this one. So a pick bears only on its own step's
payoff, and the policy that is best at each step is the best policy. Where a study `looks_ahead`, its
values count the later steps.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ethogram.policies.decision import Decision
from ethogram.policies.rl.config import Values, config_of, padded


def greedy(values: Values) -> Values:
    best = values >= values.max() - 1e-6
    return np.asarray(best / best.sum())


@dataclass(frozen=True)
class Best:
    game: str
    reward: str
    remembers = asides = False

    def __call__(self, decision: Decision) -> Any:
        config = config_of(self.game)
        assert config.values is not None
        if decision.form:
            return config.talk(decision)
        return padded(greedy(config.values(decision.observation, self.reward)), len(decision.order))
