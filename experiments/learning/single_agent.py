"""One seat of a game as a Gymnasium environment. Agents fill the other seats."""

import copy
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.envs.registration import load_env_creator
from numpy.typing import NDArray

from ethogram.agents.agent import policy_of
from ethogram.agents.kinds import agent
from ethogram.envs.core.game import RENDER_MODES, Game, Observation
from ethogram.experiments.design.trajectory import PEER, Episode
from ethogram.experiments.engine.episode import EpisodeLoop


class SingleAgentEnv(gymnasium.Env[Observation, Any]):
    """The first seat of `game`. `peer` is any agent, and the other arguments go to the game.

    The steps that this seat sits out are played without it. `info["scene"]` has its situation in words.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": list(RENDER_MODES), "render_fps": 1}  # type: ignore[misc]

    def __init__(self, game: Any, peer: Any = None, render_mode: str | None = None, **arguments: Any) -> None:
        build: Any = load_env_creator(game) if isinstance(game, str) else game
        self.game: Game[Any] = build(render_mode=render_mode, **arguments)
        self.render_mode = render_mode
        self._given_peer = self.game.default_peer if peer is None else peer
        self._seat_peer()
        self.payoffs: dict[str, float] = {}
        """Every seat's, at the last step."""
        self.seat = self.game.possible_agents[0]
        self.observation_space: Any = self.game.observation_space(self.seat)
        self.action_space = self.game.action_space(self.seat)

    def _seat_peer(self) -> None:
        self._players = [agent(self._given_peer)]
        self.peer = policy_of(self._players[0], self.game)

    def __getstate__(self) -> dict[str, Any]:
        """The peer is built again from what was given, since its connections or weights can't be pickled."""
        state = {name: value for name, value in vars(self).items() if name not in ("_players", "peer")}
        if "_loop" in state:
            state["_loop"] = copy.copy(self._loop)
            state["_loop"].policies = ()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._seat_peer()
        if "_loop" in state:
            self._loop.policies = [self.peer] * len(self.game.possible_agents)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        episode, rotation = self.np_random.integers(2**62, size=2).tolist()
        seats = len(self.game.possible_agents)
        self._loop = EpisodeLoop(
            self.game, [self.peer] * seats, Episode({}, rotation, seats=(PEER,) * seats), episode, options
        )
        self._unpaid = self._loop.run_until(self._its_turn, {}, self._players)
        return self._loop.observations[self.seat], dict(self._loop.infos[self.seat])

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        rewards = self._loop.run_until(self._its_turn, {0: action}, self._players)
        self.payoffs = {name: rewards[n] + self._unpaid[n] for n, name in enumerate(self.game.possible_agents)}
        self._unpaid = [0.0] * len(rewards)
        return (
            self._loop.observations[self.seat],
            self.payoffs[self.seat],
            not self.game.agents,
            False,
            dict(self._loop.infos[self.seat]),
        )

    def _its_turn(self) -> bool:
        return self.game.has_turn(0)

    def action_masks(self) -> NDArray[np.bool_]:
        """For sb3-contrib's MaskablePPO."""
        return np.asarray(self._loop.observations[self.seat]["action_mask"], bool)

    def render(self) -> Any:
        return self.game.render()
