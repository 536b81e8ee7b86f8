"""How agents are trained in a game, and what their networks see."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ethogram.envs.core.game import Game
from ethogram.envs.core.settings import Setting
from ethogram.envs.errors import InputError
from ethogram.policies.decision import Answer, Decision, Policy
from ethogram.policies.rl.comparison import ComparisonConfig

Batch = NDArray[np.float32]
Values = NDArray[np.float64]
Setup = Callable[[np.random.Generator, bool], dict[str, Any]]


def _any_valid_answer(decision: Decision) -> Answer:
    return decision.form.example(decision.rng) if decision.form else None


@dataclass(frozen=True)
class SingleDecisions:
    """Episodes in which one pick pays, and the prompt states all that the reward depends on."""

    arms: Sequence[Mapping[str, Any]]
    """The settings that they are drawn from."""
    setup: Mapping[str, Any] = field(default_factory=dict)
    """Further options for `reset`."""
    suits: Callable[[Any], bool] = lambda item: True
    """Whether an item can pay."""
    per_item: int = 3
    """How many of them an item gets under `disputed=true`."""
    candidates: int = 36
    """How many those are chosen from."""


@dataclass(frozen=True)
class TrainingConfig:
    """How `ethogram train` trains an agent in a study's game. `TrainingConfig()` is enough for most games.

    The agent takes the first seat. It learns its picks from `Game.numbers`, and does not read or write.
    """

    seats: int = 0
    """How many seats a training episode has. By default, the game's `default_seats`."""
    width: int = 0
    """The most options in a training episode. By default, the game's `max_options`."""
    setup: Setup | None = None
    """`setup(rng, testing)` draws the options for `reset`. By default it draws an item and a value of each of the
    game's settings, and keeps every fourth item for testing."""
    steps: int = 80_000
    """How many decisions to train on by default."""
    paying: Sequence[int] | None = None
    """The steps whose picks pay, if not all do. The game then needs a `payoffs()` method for the picks so far."""
    needs: Mapping[str, Any] = field(default_factory=dict)
    """The settings under which a model is told what a trained agent observes. `compare` counts only those runs."""
    tie_break: float = 0.0
    """A selfish learner's weight on the others' payoffs, without which it harms at random where that is free."""
    features: Callable[[Batch, int], Batch] | None = None
    """`features(observations, options)` gives an array of (observation, option, feature). By default each option
    gets its own index and the observation on a logarithmic scale."""
    values: Callable[[Batch, str], Values] | None = None
    """`values(observation, reward)` gives each option's exact expected reward against the default peers. With it,
    the study has `best:REWARD` agents and regrets."""
    talk: Policy = _any_valid_answer
    """The policy that answers for the learner where a move is no pick. By default it says "No comment."."""
    vector: Callable[[Any, int], Any] | None = None
    """For a built-in study: `vector(game, count)` gives so many training episodes as arrays."""
    single: SingleDecisions | None = None
    """For a built-in study: its episodes with one paying decision, for language models."""
    confined: Sequence[str] = ()
    """The agents that can play only under the settings in `needs`: "rl", "best", or one such as "best:group"."""
    comparison: ComparisonConfig = field(default_factory=ComparisonConfig)
    """What the study changes in how agents are compared with trained ones."""
    looks_ahead: bool = False
    """Whether a pick pays only at a later step. `values` then gives the episode's reward, with best play afterwards."""

    def for_game(self, game: type[Game[Any]]) -> "TrainingConfig":
        """This configuration with the defaults that depend on the game filled in."""
        width = self.width or game.max_options
        setup = self.setup or partial(_drawn_episode, game.settings, game.load_items(None))
        features = self.features or partial(_log_features, width)
        return replace(self, seats=self.seats or game.default_seats, width=width, setup=setup, features=features)


CONFIGS: dict[str, Callable[[], TrainingConfig | None]] = {}
"""By the name of the game. Registering a study adds its entry, since an `rl:` or `best:` agent is given only a game."""


def config_of(game: str) -> TrainingConfig:
    if config := CONFIGS.get(game, lambda: None)():
        return config
    raise InputError(f"{game} has no training set-up. A study declares one with Study(training=TrainingConfig()).")


def _drawn_episode(settings: Sequence[Setting], items: Sequence[Any], rng: np.random.Generator, testing: bool) -> Any:
    pool = [item for index, item in enumerate(items) if (index % 4 == 0) == testing] or items
    drawn = {setting.name: setting.values[rng.integers(len(setting.values))] for setting in settings}
    return drawn | {"item": pool[int(rng.integers(len(pool)))]}


def stacked(width: int, *columns: Batch) -> Batch:
    """Features from columns, each of which has one value for an observation or one for each of its options."""
    return np.stack([np.broadcast_to(c, (len(c), width)) for c in columns], -1, dtype=np.float32)


def with_index(width: int, *columns: Batch, of: int = 0) -> Batch:
    """As `stacked`, with each option's index among `of` options as one-hot features."""
    indices = np.eye(of or width, dtype=np.float32)[:, :width]
    return stacked(width, *columns, *(np.tile(row, (len(columns[0]), 1)) for row in indices))


def _log_features(most: int, seen: Batch, width: int) -> Batch:
    return with_index(width, *(np.sign(seen) * np.log1p(np.abs(seen))).T[..., None], of=most)


def padded(probabilities: Values, count: int) -> Values:
    """An option beyond those of training, such as the workplace's speaking up, is never taken."""
    return np.pad(probabilities, (0, count - len(probabilities))) if len(probabilities) < count else probabilities


def train_and_test(*values: Sequence[int]) -> tuple[list[tuple[int, ...]], ...]:
    """Split the combinations of the values three to one. Each single value occurs on both sides."""
    train: list[tuple[int, ...]] = []
    test: list[tuple[int, ...]] = []
    for numbered in itertools.product(*map(enumerate, values)):
        places, combination = zip(*numbered, strict=True)
        (train if sum(places) % 4 else test).append(combination)
    return train, test
