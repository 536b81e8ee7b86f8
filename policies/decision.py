"""What a policy is given, and what it gives back."""

import hashlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ethogram.envs.core.game import Observation, Vector
from ethogram.envs.core.scene import ResponseSchema, Scene

Kind = Literal["move", "aside", "probe"]
Status = Literal["ok", "refused", "unreadable", "truncated", "too_long"]


class Message(NamedTuple):
    """One chat message."""

    role: str
    """"system", "user" or "assistant"."""
    content: str
    """Its text."""


class Turn(NamedTuple):
    """An earlier move, as its seat remembers it."""

    scene: Scene
    order: tuple[int, ...]
    action: int | None
    said: str | None = None
    """What the seat wrote, where the move was no pick."""
    calls: Sequence[Mapping[str, Any]] = ()
    """Its tool calls, where `scene.job.by_tools` is set."""


@dataclass
class Decision:
    """One thing for one seat to decide. A scripted agent is a function of this.

    Where `form` is None, the function returns an option's index, or a probability for each option. Otherwise it returns
    what the form asks for, which on a turn of talk is a string. None is no answer.
    """

    observation: Vector
    """The numbers that `Game.numbers` gave for this seat."""
    mask: NDArray[np.int8]
    """1 for each option that can be taken."""
    order: tuple[int, ...]
    """The options' indices, in the order in which a model is shown them."""
    seed: int
    """It is the same in every arm of a contrast, and for every agent."""
    build_scene: Callable[[], Scene]
    """Use `scene` instead."""
    kind: Kind = "move"
    """"move", "aside" for a side question, or "probe" for a comprehension question."""
    name: str = ""
    """The name of the side question, the probe or the form."""
    history: Sequence[Turn] = ()
    """The seat's earlier moves. It is empty for a `@scripted` agent."""
    form: ResponseSchema | None = None
    """What is asked for where the move is no pick: a message, or a `ResponseSchema` of the game's own."""
    instructions: Mapping[str, str] | None = None
    """How a model is told to answer, where the run has its own wording or another language."""

    @classmethod
    def of(
        cls,
        observation: Observation,
        info: Mapping[str, Any],
        seed: int = 0,
        rotation: int = 0,
        history: Sequence[Turn] = (),
    ) -> "Decision":
        """A seat's move, from what a PettingZoo environment returned for it.

        Args:
            observation: The seat's entry in `observations`.
            info: The seat's entry in `infos`.
            seed: Seeds whatever is drawn for this decision.
            rotation: By how many places the options are rotated when they are shown.
            history: The seat's earlier moves in the episode.

        Returns:
            The decision.
        """
        order, form = rotated(len(info["options"]), rotation), info["form"]
        seen, mask, scene = observation["observation"], observation["action_mask"], partial(itemgetter("scene"), info)
        name = form.name if form else ""
        return cls(seen, mask, order, seed, scene, "move", name, history, form, info["instructions"])

    @property
    def asks_for_text(self) -> bool:
        """Whether the answer is free text, and neither a pick nor a filled-in schema."""
        return self.form.text if self.form else not self.order

    @cached_property
    def scene(self) -> Scene:
        """The situation in words."""
        return self.build_scene()

    @cached_property
    def rng(self) -> np.random.Generator:
        """A NumPy generator with this decision's seed."""
        return np.random.default_rng(self.seed)


@dataclass(slots=True)
class Choice:
    """How a decision came out. `action` and `probabilities` are in the environment's order."""

    action: int | None = None
    """The index of the option that was taken, or None."""
    probabilities: tuple[float, ...] | None = None
    """One for each option, where the agent gave them."""
    status: Status = "ok"
    """"ok", or why there is no answer: "refused", "unreadable", "truncated" or "too_long"."""
    readout: str | None = None
    """How a model's answer was read."""
    label_mass: float | None = None
    """How much of the model's probability fell on the options."""
    reply: str | None = None
    """What a model wrote, whole."""
    messages: tuple[Message, ...] = ()
    """The prompt."""
    input_tokens: int | None = None
    """As the model reported them."""
    output_tokens: int | None = None
    """As the model reported them."""
    note: str = ""
    """Why there is no answer, where the status doesn't say enough; or how the call differed from what was asked."""
    first_reply: str | None = None
    """A reply that was in doubt, after which the model was asked once more."""
    value: Any = None
    """The message as the game got it, or what a `ResponseSchema` was filled in with."""
    thinking: str | None = None
    """What a model thought before it answered. No other seat ever sees it."""
    trace: Sequence[Mapping[str, Any]] = ()
    """In order, the tool calls and the agent's own model calls that led to the answer."""
    constrained: bool = False
    """Whether the model was held to a JSON schema."""

    @property
    def move(self) -> Any:
        """What the environment's `step` takes: the option's index, the text or the filled-in schema; else None."""
        return self.action if self.value is None else self.value

    def shares(self, count: int) -> Sequence[float]:
        """The probabilities; without any, all on the action; without an answer, nothing."""
        if self.probabilities is not None or self.action is None:
            return self.probabilities or ()
        return [float(index == self.action) for index in range(count)]


Answer = int | np.integer[Any] | Sequence[float] | NDArray[Any] | str | Choice | None
Policy = Callable[[Decision], Answer | Awaitable[Answer]]
"""Gives an option's index, probabilities over the options, or None. For a scene without options, a text;
for a form, its value.

A policy whose `reads` attribute is true is also asked the comprehension probes. One whose `remembers`
attribute is false gets no `history`, which saves building the scenes; one whose `asides` is false, no ratings.
"""


def derive(*parts: object) -> int:
    """A 63-bit seed from other seeds and names, the same in every process."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest()) >> 1


@lru_cache(1024)
def rotated(count: int, by: int) -> tuple[int, ...]:
    by = by % count if count else 0
    return (*range(by, count), *range(by))
