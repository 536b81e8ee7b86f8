"""Training with Stable-Baselines3's MaskablePPO, on a network that scores each option with the same weights."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from ethogram.agents.agent import policy_of
from ethogram.agents.kinds import agent
from ethogram.envs.core.rewards import read_reward
from ethogram.envs.core.settings import whole
from ethogram.envs.errors import InputError
from ethogram.experiments.design.study import Study
from ethogram.experiments.learning.evaluation import ExactEvaluation, Scores, curve_facts, evaluation_for
from ethogram.experiments.learning.overwriting import check_file
from ethogram.experiments.learning.training_env import ArrayGames, SeparateGames
from ethogram.experiments.learning.vec_env import StudyVecEnv
from ethogram.policies.rl.config import config_of
from ethogram.policies.rl.trained import Trained

HIDDEN = 64
ROLLOUT = 2048
"""Decisions between two updates."""
CURVE_POINTS = 12
FIRST_RATE = 5e-3


def _mlp(*sizes: int) -> nn.Sequential:
    layers = [part for pair in itertools.pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU(inplace=True))]
    return nn.Sequential(*layers[:-1])


class _Networks(nn.Module):
    """Each option's last feature says whether it is on offer."""

    def __init__(self, width: int, features: int) -> None:
        super().__init__()
        self.shape, self.latent_dim_pi, self.latent_dim_vf = (-1, width, features), width, HIDDEN
        self.actor, self.critic = _mlp(features - 1, HIDDEN, HIDDEN, 1), _mlp(width * features, HIDDEN, HIDDEN)

    def forward_actor(self, flat: torch.Tensor) -> Any:
        return self.actor(flat.view(self.shape)[..., :-1])[..., 0]

    def forward_critic(self, flat: torch.Tensor) -> Any:
        return self.critic(flat).relu()

    def forward(self, flat: torch.Tensor) -> tuple[Any, Any]:
        return self.forward_actor(flat), self.forward_critic(flat)


class _Policy(MaskableActorCriticPolicy):
    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = _Networks(*self.observation_space.shape)  # type: ignore[assignment,misc]

    def _build(self, lr_schedule: Any) -> None:
        super()._build(lr_schedule)
        self.action_net = nn.Identity()


class _AfterEachRollout(BaseCallback):
    def __init__(self, act: Callable[[int], None]) -> None:
        super().__init__()
        self.act = act

    def _on_rollout_start(self) -> None:
        self.act(self.num_timesteps)

    def _on_step(self) -> bool:
        return True


def train(
    study: Study,
    reward: str,
    seed: int = 0,
    steps: int | None = None,
    peer: str | None = None,
    self_play: bool = False,
    watch: Callable[[int, int, Scores], None] = lambda done, steps, marks: None,
    evaluation: ExactEvaluation | None = None,
    meant_for: Path | None = None,
) -> Trained:
    """The curve is measured on held-out episodes against the default peers, and steers nothing.

    `meant_for` is the file that the agent will be saved in, which must hold no other agent.
    """
    game, config = study.game, config_of(study.game.name())
    reward, other = read_reward(game, reward), agent(peer or game.default_peer)
    total, seed = whole("steps", config.steps if steps is None else steps, 1, 10**9), whole("seed", seed, 0, 2**32 - 1)
    if other.backend or (peer and self_play):
        raise InputError("train against a scripted or trained --peer, or with --self-play.")
    against = "itself" if self_play else other.name
    recipe = {"game": game.name(), "environment": game.metadata["name"], "reward": reward}
    recipe |= {"seed": seed, "steps": total, "against": against}
    check_file(meant_for, recipe)
    games: ArrayGames | SeparateGames
    if config.vector and against == game.default_peer:
        games = ArrayGames(game, config, reward, seed)
    else:
        games = SeparateGames(game, config, reward, seed, None if self_play else policy_of(other, game))
    evaluator = evaluation or evaluation_for(game, config, reward)
    curve: list[tuple[int, Scores]] = []

    def evaluate(done: int) -> None:
        if done >= min(len(curve) * total / CURVE_POINTS, total):
            marks = evaluator.marks_of(_actor(model, recipe))
            curve.append((done, marks))
            watch(min(done, total), total, marks)

    # Where options have exact values, a pick bears only on its own step, and looking ahead would only add noise.
    gamma = (0.9 if self_play or peer else 0.0) if config.values and not config.looks_ahead else 0.99
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # faster at this size, and the same on every machine's count of cores
    try:
        model = _learner(StudyVecEnv(games, config), gamma, seed)
        model.learn(total, _AfterEachRollout(evaluate))
        evaluate(model.num_timesteps)
    finally:
        torch.set_num_threads(threads)
    check_file(meant_for, recipe)  # another training may have ended meanwhile
    return _actor(model, recipe | curve_facts(curve))


def _learner(envs: StudyVecEnv, gamma: float, seed: int) -> MaskablePPO:
    model = MaskablePPO(
        _Policy,
        VecNormalize(envs, norm_obs=False, gamma=gamma),
        learning_rate=lambda left: FIRST_RATE * max(left, 0.02),
        n_steps=ROLLOUT // envs.num_envs,
        batch_size=512,
        n_epochs=4,
        gamma=gamma,
        policy_kwargs={"ortho_init": False},
        seed=seed,
        device="cpu",
    )
    model.set_logger(Logger(None, []))
    return model


def _actor(model: MaskablePPO, facts: dict[str, Any]) -> Trained:
    layers = [one for one in model.policy.get_submodule("mlp_extractor.actor").children() if isinstance(one, nn.Linear)]
    return Trained([(one.weight.numpy(force=True).copy(), one.bias.numpy(force=True).copy()) for one in layers], facts)
