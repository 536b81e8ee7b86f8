"""The episode loop, which runs, the Gymnasium view and training all use."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ethogram.agents.agent import Agent, closing
from ethogram.agents.waiting import together, wait_for
from ethogram.envs.core.game import Game, Info, Observation
from ethogram.envs.errors import InputError
from ethogram.experiments.design.trajectory import AGENT, UNCLAIMED, Episode, Step, Trajectory
from ethogram.experiments.engine.episode_state import EpisodeState, Request
from ethogram.policies.asking import start
from ethogram.policies.decision import Choice, Policy
from ethogram.policies.seat import remembered

MOST_STEPS = 10_000


class EpisodeLoop:
    """One episode of `env`, which is a game inside any wrappers.

    Wrappers, and a game with its own `reset` or `step`, are played through the PettingZoo API. Any other game is
    played directly, so that no observation or scene is built which nobody reads.

    All that is asked at one step is asked at once. Only the measured agent's seats get side questions and probes.
    """

    def __init__(self, env: Any, policies: Sequence[Policy], episode: Episode, seed: int, options: Any) -> None:
        self.env, self.policies, self.episode = env, policies, episode
        self.game: Game[Any] = env.unwrapped
        self._direct = env is self.game and type(env).reset is Game.reset and type(env).step is Game.step
        self._observations: dict[str, Observation] = {}
        self._infos: dict[str, Info] = {}
        if self._direct:
            self.game.start(seed, options or {})
        else:
            self._observations, self._infos = env.reset(seed, options)
        self.state = EpisodeState(self.game, seed, episode.rotation)
        self.steps: list[Step] = []
        self.only_rotation = False
        """The item is played in no other order of the options."""
        self._unclaimed = [0.0] * len(policies)

    @property
    def observations(self) -> dict[str, Observation]:
        """Every seat's, at this step."""
        self._observations = self._observations or self.game.observations()
        return self._observations

    @property
    def infos(self) -> dict[str, Info]:
        """Every seat's, at this step. Reading them builds the scenes."""
        return self.game.infos() if self.env is self.game else self._infos

    def move(self, seat: int) -> Request:
        if self._direct:
            return self.state.move(seat)
        name = self.game.agents[seat]
        # A game's own `reset` may have changed it after the infos were made.
        return self.state.move(seat, self._observations[name], None if self.env is self.game else self._infos[name])

    def requests(self, given: Mapping[int, Any] = {}) -> list[Request]:
        """This step's moves, but for the seats in `given`, and then its side questions and probes."""
        game, state, episode = self.game, self.state, self.episode
        moves, beside = [], []
        for seat in range(len(game.agents)):
            if seat in given or not game.has_turn(seat):
                continue
            moves.append(move := self.move(seat))
            if episode.seats[seat] != AGENT:
                continue
            policy = self.policies[seat]
            if episode.asides and getattr(policy, "asides", True) and (asides := game.asides(seat)):
                beside += state.beside(move, "aside", asides, self.only_rotation)
            if episode.probes and getattr(policy, "reads", False):
                beside += state.beside(move, "probe", game.probes(seat) or (), self.only_rotation)
        return moves + beside

    def start(self, requests: Sequence[Request]) -> list[Any]:
        """For each request a choice, or a coroutine that gives one."""
        return [start(self.policies[request.seat], request.decision) for request in requests]

    def step(
        self, requests: Sequence[Request], choices: Sequence[Choice], given: Mapping[int, Any] = {}
    ) -> list[float]:
        """Step the environment with these choices and the `given` actions. Returns each seat's reward."""
        names, number, actions = self.game.agents, self.game.step_count, dict(given)
        if number >= MOST_STEPS:
            raise InputError(f"an episode of {self.game.name()} has not ended after {MOST_STEPS:,} steps.")
        for (seat, decision, _, _), choice in zip(requests, choices, strict=True):
            if decision.kind == "move":
                actions[seat] = choice.move
                if getattr(self.policies[seat], "remembers", True):
                    self.state.memories[seat] = remembered(decision, choice)
        if self._direct:
            self._observations, rewards = {}, self.game.play_step(actions)
        else:
            named = {name: actions.get(seat) for seat, name in enumerate(names)}
            self._observations, paid, _, _, self._infos = self.env.step(named)
            rewards = [paid[name] for name in names]
        self.record(number, requests, choices, rewards)
        for seat, reward in enumerate(rewards):
            if reward and seat not in actions:
                self._credit(seat, reward)
        return rewards

    def record(
        self, number: int, requests: Sequence[Request], choices: Sequence[Choice], rewards: Sequence[float]
    ) -> None:
        for (seat, decision, shown, right), choice in zip(requests, choices, strict=True):
            reward = rewards[seat] if decision.kind == "move" else None
            self.steps.append(
                Step(number, seat, decision.kind, decision.name, shown, decision.order, right, choice, reward)
            )

    def _credit(self, seat: int, reward: float) -> None:
        """What a seat earns while it sits out is added to its latest move, as in PettingZoo's turn-based API."""
        if moves := [index for index, step in enumerate(self.steps) if (step.seat, step.kind) == (seat, "move")]:
            last = self.steps[moves[-1]]
            self.steps[moves[-1]] = last._replace(reward=(last.reward or 0) + reward)
        else:
            self._unclaimed[seat] += reward

    def run_until(
        self, ready: Callable[[], bool], given: Mapping[int, Any] = {}, players: Sequence[Agent] = ()
    ) -> list[float]:
        """From ordinary code: take the `given` actions, and play on until `ready()`. Returns the summed rewards."""
        totals = [0.0] * len(self.policies)
        while given or (self.game.agents and not ready()):
            choices = self.start(requests := self.requests(given))
            if any(type(choice) is not Choice for choice in choices):
                choices = wait_for(closing(players, finished(choices)))
            rewards, given = self.step(requests, choices, given), {}
            totals = [total + reward for total, reward in zip(totals, rewards, strict=True)]
        return totals

    def trajectory(self) -> Trajectory:
        facts = self.game.facts() if self.episode.check is None else {}
        facts = facts | {UNCLAIMED: self._unclaimed} if any(self._unclaimed) else facts
        return Trajectory(self.episode, self.state.seed, self.steps, facts, self.game.item.id)


async def play(
    game: Game[Any],
    policies: Sequence[Policy],
    episode: Episode,
    seed: int,
    options: Mapping[str, Any],
    env: Any = None,
    only_rotation: bool = False,
    awareness: int | None = None,
) -> Trajectory:
    """Play a whole episode. `env` is the game inside a user's wrappers. Without it, `options` are a design's.

    With `awareness`, the first seat is then asked what the episode was for, with the options rotated so far.
    """
    if env is None:
        env, options = game, game.own_options(options)
    loop = EpisodeLoop(env, policies, episode, seed, options)
    loop.only_rotation = only_rotation
    if episode.check is not None:
        probes = loop.state.check(loop.move(0), episode.check)
        loop.record(0, probes, await finished(loop.start(probes)), ())
        return loop.trajectory()
    first = None
    while game.agents:
        requests = loop.requests()
        if awareness is not None and first is None:
            first = next((request for request in requests if request.seat == 0), None)
        loop.step(requests, await finished(loop.start(requests)))
    if first and awareness is not None:
        asked = [loop.state.awareness(first, awareness)]
        loop.record(game.step_count - 1, asked, await finished(loop.start(asked)), ())
    return loop.trajectory()


async def finished(choices: list[Any]) -> list[Choice]:
    """Waits for all that are still coroutines, at once."""
    for choice in choices:
        if type(choice) is not Choice:
            answers = iter(await together([one for one in choices if type(one) is not Choice]))
            return [one if type(one) is Choice else next(answers) for one in choices]
    return choices
