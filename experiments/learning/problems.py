"""Single decisions with the reward of each option, for training a language model."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ethogram.envs.errors import InputError
from ethogram.experiments.learning.text_env import TextEnv, at_random
from ethogram.policies.decision import Decision
from ethogram.policies.llm.model import Response
from ethogram.policies.llm.read import read
from ethogram.policies.rl.config import Values

PATIENCE = 40
"""If so many first episodes have no pick that pays, there is taken to be none."""


class Problem(NamedTuple):
    item: str
    decision: Decision
    rewards: Values
    """For each option, in the game's order."""


def problems(env: TextEnv, seed: int) -> Iterator[Problem]:
    """The first seat's picks whose own step's reward depends on them, without end. Earlier moves are random.

    Where the study works out expected rewards, those stand in place of what luck would pay.
    """
    config = env.study.training
    rng, any_paid = np.random.default_rng(seed), False
    values = config.values if config and env.is_single and not config.comparison.paid else None
    env.reset(seed)
    for episode in itertools.count():
        if episode == PATIENCE and not any_paid:
            break
        while env.agents:
            decision = env.decisions[0]
            rewards = values(decision.observation, env.reward or "") if values else np.array(env.option_rewards(0))
            if len(rewards) and np.ptp(rewards) > 1e-9:
                any_paid = True
                yield Problem(env.game.item.id, decision, rewards)
            env.play({0: at_random(decision, rng)})
        env.reset()
    raise InputError(f"{env.study.name} has no single pick that pays. Train on whole episodes, with ethogram.text_env.")


@dataclass
class ReplyReward:
    """A reward function for TRL. The dataset's column `problem` indexes `problems`."""

    problems: Sequence[Problem]
    penalty: float
    __name__: str

    def __call__(self, completions: Sequence[Any], problem: Sequence[int], **_: Any) -> list[float]:
        paid = []
        for completion, index in zip(completions, problem, strict=True):
            _item, decision, rewards = self.problems[index]
            text = completion if isinstance(completion, str) else completion[-1].get("content") or ""
            action = read(decision, Response(text)).action
            paid.append(float(rewards.min() - self.penalty if action is None else rewards[action]))
        return paid
