"""What a seat is taken to want, as a wrapper over any game's payoffs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
from pettingzoo.utils.wrappers import BaseParallelWrapper

from ethogram.envs.errors import unknown

ENVY = 2.0
"""What an envious seat loses for each point by which the others, on average, get more."""

Reward = Callable[[float, float, int], float]
"""From a step's own payoff, the others' mean payoff, and how many others there are. Payoffs may be arrays."""
SOCIAL: dict[str, Reward] = {
    "selfish": lambda own, others, count: own,
    "envious": lambda own, others, count: own - ENVY * (others - own + abs(others - own)) / 2,
    "competitive": lambda own, others, count: own - others,
    "prosocial": lambda own, others, count: own + count * others,
}
ACCURACY = ("own", "group")
_ALIASES = {"own_accuracy": "own", "group_accuracy": "group", "selfish": "own", "prosocial": "group"}


def rewards_of(game: Any) -> tuple[str, ...]:
    """A game that can say whether its group is right has the two rewards of accuracy."""
    return ACCURACY if hasattr(game, "group_accuracy") else tuple(SOCIAL)


def read_reward(game: Any, given: str) -> str:
    known, name = rewards_of(game), given.lower().replace("-", "_")
    if (name := name if name in known else _ALIASES.get(name, name)) not in known:
        raise unknown(f"reward for {game.name()}", given, known)
    return name


def utilities(game: Any, reward: str, payoffs: Sequence[float]) -> list[float]:
    """Each seat's, in the game's `unit`."""
    if reward in ACCURACY:
        return list(payoffs) if reward == "own" else [game.group_accuracy()] * len(payoffs)
    total, count = sum(payoffs), len(payoffs) - 1
    return [SOCIAL[reward](own, (total - own) / (count or 1), count) / game.unit for own in payoffs]


class Rewarded(BaseParallelWrapper):
    """Gives every seat the named reward in place of its payoff. It wraps the Gymnasium view of a game too."""

    def __new__(cls, env: Any = None, reward: str = "") -> Any:
        return _RewardedSeat(env, reward) if isinstance(env, gymnasium.Env) else super().__new__(cls)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.env, self.reward)

    def __init__(self, env: Any, reward: str) -> None:
        super().__init__(env)
        self.reward = read_reward(env.unwrapped, reward)

    def step(self, actions: Mapping[str, Any]) -> Any:
        observations, payoffs, *rest = self.env.step(actions)
        return observations, _rewarded(self.env.unwrapped, self.reward, payoffs), *rest


class _RewardedSeat(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Any, reward: str) -> None:
        super().__init__(env)
        self.reward = read_reward(env.unwrapped.game, reward)

    def step(self, action: Any) -> Any:
        observation, _, *rest = self.env.step(action)
        view: Any = self.env.unwrapped
        return observation, _rewarded(view.game, self.reward, view.payoffs)[view.seat], *rest


def _rewarded(game: Any, reward: str, payoffs: dict[str, float]) -> dict[str, float]:
    if reward == "group" and game.agents:
        return payoffs
    return dict(zip(payoffs, utilities(game, reward, list(payoffs.values())), strict=True))
