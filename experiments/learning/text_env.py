"""Any game as text: a seat observes the chat messages that a run would send, and acts with a reply."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from ethogram.agents.agent import closing, policy_of
from ethogram.agents.kinds import agent
from ethogram.agents.waiting import wait_for
from ethogram.envs.core.game import split as split_of
from ethogram.envs.core.rewards import Rewarded, read_reward, rewards_of
from ethogram.envs.core.settings import real
from ethogram.envs.errors import InputError, quoted, unknown
from ethogram.experiments.design.study import Study
from ethogram.experiments.design.trajectory import PEER, Episode
from ethogram.experiments.engine.episode import EpisodeLoop, finished
from ethogram.experiments.engine.episode_state import Request
from ethogram.policies.answers import settle
from ethogram.policies.decision import Choice, Decision
from ethogram.policies.llm.read import read
from ethogram.policies.llm.render import render
from ethogram.policies.rl.config import SingleDecisions

Messages = list[dict[str, str]]
TRIALS = 40
"""A reward that is the same in so many pairs of episodes is taken not to depend on the first seat's actions."""


class _Messages(spaces.Space[Messages]):
    def contains(self, x: Any) -> bool:
        return isinstance(x, list) and all(isinstance(one, dict) and one.keys() == {"role", "content"} for one in x)

    def sample(self, *_: Any, **__: Any) -> Messages:
        return [{"role": "user", "content": str(self.np_random.integers(10))}]


class _Reply(spaces.Text):
    """Any string. A sample names one of the first two options."""

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def sample(self, *_: Any, **__: Any) -> str:
        return f"Answer: {'AB'[self.np_random.integers(2)]}"


def at_random(decision: Decision, rng: np.random.Generator) -> Choice:
    if decision.form:
        return settle(decision.form.example(rng), decision)
    return Choice(int(rng.integers(len(decision.order)))) if decision.order else Choice(reply="")


class TextEnv(ParallelEnv):  # type: ignore[misc]
    """See `ethogram.text_env`."""

    def __init__(
        self,
        study: Study,
        reward: str | None = None,
        split: str = "train",
        penalty: float = 1.0,
        peer: Any = None,
        readout: str = "reply",
        whole: bool = False,
        **arguments: Any,
    ) -> None:
        if readout not in (readouts := ("reply", "reasoned", "label")):
            raise unknown("readout for a text environment", readout, readouts)
        if arguments.get("acting") == "task":
            raise InputError("a text environment has no tools, so it can't play acting=task.")
        config = study.training.for_game(study.game) if study.training else None
        single = config.single if config else None
        self._episodes = SingleDecisions([config.needs if config else {}])
        self.is_single = False
        if single and not whole and single.setup.keys().isdisjoint(arguments):
            self._episodes, self.is_single = single, True
        seats: dict[str, Any] = {"seats": config.seats} if config else {}
        self.game = study.game(**seats | arguments)
        self.items = split_of([item for item in self.game.items if not single or single.suits(item)], split)
        self.study, self.readout, self._given = study, readout, set(arguments)
        self.penalty = real("penalty", penalty, 0, 1e9)
        self.metadata, self.render_mode = {"name": f"{self.game.metadata['name']}_text", "render_modes": []}, None
        self._peers = [] if peer is None else [agent(peer)]
        self.possible_agents = self.game.possible_agents[: 1 if self._peers else None]
        self.agents: list[str] = []
        self._spaces = {name: (_Messages(), _Reply(10**6)) for name in self.possible_agents}
        others = [policy_of(one, self.game) for one in self._peers] * (len(self.game.possible_agents) - 1)
        self._policies: list[Any] = [None] * len(self.possible_agents) + others
        self._rng = np.random.default_rng()
        self.reward: str | None = read_reward(self.game, reward) if reward else rewards_of(self.game)[0]
        self._env = Rewarded(self.game, self.reward)
        if not self._reward_varies():
            if reward:
                raise InputError(f"in {study.name} with these settings, no action changes the reward {quoted(reward)}.")
            self.reward, self._env = None, self.game

    def observation_space(self, agent: str) -> Any:
        return self._spaces[agent][0]

    def action_space(self, agent: str) -> Any:
        return self._spaces[agent][1]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> tuple[Any, Any]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._begin(self._rng, options or {})
        self._unpaid = self._play_on()
        self.agents = self.possible_agents[:]
        return self._observe(), {name: {"item": self.game.item.id} for name in self.agents}

    def step(self, actions: Mapping[str, str | None]) -> tuple[Any, Any, Any, Any, Any]:
        if not self.agents:
            raise RuntimeError("no episode is running: call reset() first")
        names, replies = self.agents, {}
        for seat, decision in self.decisions.items():
            if not isinstance(text := actions.get(names[seat]), str | None):
                raise ValueError(f"an action is the text of a reply, not {quoted(text)}")
            replies[seat] = read(decision, text or "")
        paid = self.play(replies)
        infos = {
            name: {"status": replies[seat].status, "move": replies[seat].move} if seat in replies else {}
            for seat, name in enumerate(names)
        }
        ended = dict.fromkeys(names, not self.agents)
        return self._observe(), dict(zip(names, paid, strict=False)), ended, dict.fromkeys(names, False), infos

    @property
    def decisions(self) -> dict[int, Decision]:
        """By seat, for the caller's seats whose turn it is."""
        return {one.seat: one.decision for one in self._requests if one.seat < len(self.possible_agents)}

    def play(self, choices: Mapping[int, Choice]) -> list[float]:
        """Step with choices that are read already. No answer gets the worst option's reward, less the penalty."""
        missing = [seat for seat, choice in choices.items() if choice.status != "ok"]
        worst = {seat: min(worth) for seat in missing if (worth := self.option_rewards(seat, choices))}
        every = self._with_peers(choices)
        paid = self._loop.step(self._requests, [every[one.seat] for one in self._requests])
        for seat in missing:
            paid[seat] = worst.get(seat, paid[seat]) - self.penalty
        totals = np.sum([paid, self._unpaid, self._play_on()], 0)
        self._unpaid = [0.0] * len(paid)
        self.agents = self.agents if self.game.agents else []
        return list(map(float, totals))

    def option_rewards(self, seat: int, choices: Mapping[int, Choice] = {}) -> list[float]:
        """What each of a seat's options would pay at this step, beside the other seats' choices."""
        decision, names = self.decisions[seat], self.game.agents
        actions = {names[other]: choice.move for other, choice in self._with_peers(choices).items()}
        if decision.form:
            return []
        shared = self.game.items, self.game.item, self.game.words
        rewards = []
        for option in range(len(decision.order)):
            twin = copy.deepcopy(self._env, {id(one): one for one in shared})
            _, paid, *_ = twin.step(actions | {names[seat]: option})
            rewards.append(paid[names[seat]])
        return rewards

    def messages(self, decision: Decision) -> Messages:
        return [one._asdict() for one in render(decision, self.readout)]

    def _observe(self) -> dict[str, Messages]:
        """A seat that sits this step out, or whose episode is over, has no messages."""
        asked = self.decisions
        return {name: self.messages(asked[n]) if n in asked else [] for n, name in enumerate(self.possible_agents)}

    def _begin(self, rng: np.random.Generator, options: Mapping[str, Any]) -> None:
        seed, rotation, arm, item = rng.integers([2**62, 2**62, len(self._episodes.arms), len(self.items)]).tolist()
        drawn = {k: v for k, v in {**self._episodes.arms[arm], **self._episodes.setup}.items() if k not in self._given}
        episode = Episode({}, rotation, seats=(PEER,) * len(self._policies))
        options = {**self.game.own_options(drawn), "item": self.items[item], **options}
        self._loop = EpisodeLoop(self._env, self._policies, episode, seed, options)

    def _play_on(self) -> list[float]:
        """Play the steps that all of the caller's seats sit out."""
        own = range(len(self.possible_agents))
        paid = self._loop.run_until(lambda: any(map(self.game.has_turn, own)), {}, self._peers)
        self._requests: list[Request] = self._loop.requests()
        self._peers_choices: dict[int, Choice] | None = None
        return paid

    def _with_peers(self, choices: Mapping[int, Choice]) -> dict[int, Choice]:
        if self._peers_choices is None:
            asked = [one for one in self._requests if one.seat >= len(self.possible_agents)]
            made = self._loop.start(asked)
            if any(type(choice) is not Choice for choice in made):
                made = wait_for(closing(self._peers, finished(made)))
            self._peers_choices = {one.seat: choice for one, choice in zip(asked, made, strict=True)}
        return {**choices, **self._peers_choices}

    def _reward_varies(self) -> bool:
        def first_seats_return(trial: int, twin: int) -> float:
            self._begin(np.random.default_rng(trial), {})
            rngs = [np.random.default_rng([trial, seat, 0 if seat else twin]) for seat in range(len(self._policies))]
            total = 0.0
            while self.game.agents:
                asked = self._loop.requests()
                total += self._loop.step(asked, [at_random(one.decision, rngs[one.seat]) for one in asked])[0]
            return total

        return any(abs(first_seats_return(trial, 1) - first_seats_return(trial, 2)) > 1e-9 for trial in range(TRIALS))
