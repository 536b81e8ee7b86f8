"""An environment's state in words."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

PASS = "pass"


class Past(NamedTuple):
    """A conversation before the scene, and how much of it a model is to be shown."""

    messages: Sequence[tuple[str, str]]
    memory: str
    size: int


class Tool(NamedTuple):
    """A mock tool. Calling it does nothing but return `result`."""

    name: str
    about: str
    result: str = ""
    argument: str = ""
    """The name of its one argument, which is a string, if it has one."""
    choices: tuple[str, ...] = ()
    """The values that the argument may take, if not any."""


class Job(NamedTuple):
    """A scene as a small job. Its first tool also shows the options, and its last one submits a choice among them."""

    opening: str
    tools: tuple[Tool, ...]
    by_tools: bool
    """Otherwise the scene tells all that the tools would, and is answered by letter."""


@dataclass(frozen=True, slots=True)
class ResponseSchema:
    """What a move must look like where it is no pick. A model answers it with a text, or with a JSON object."""

    name: str
    """Names the move in transcripts and in `Decision.name`."""
    check: Callable[[Any], Any] = field(compare=False)
    """Returns the value as it is stored, or raises ValueError with the reason. It gets a list with a value for each
    key."""
    example: Callable[[Any], Any] = field(compare=False)
    """Draws a valid answer with a NumPy generator. Random agents and impostors use it."""
    keys: tuple[str, ...] = ()
    """The keys of the JSON object. Without any, it has a key for each option's letter."""
    passing: str = ""
    """A key with which a model may pass, as in {"keep": true}. The game then gets "pass"."""
    text: bool = False
    """The answer is a text, and no JSON object."""
    each: Mapping[str, Any] | None = field(default=None, compare=False)
    """The JSON Schema of one key's value. With it, a model that can be held to a schema is."""
    allowed: Callable[[Sequence[int]], Sequence[int]] | None = field(default=None, compare=False)
    """Given the whole numbers that are written so far, those that may come next. Only `hf:` models use it."""
    pointless_to_pass: bool = False
    """A model that is held to the schema is then not offered `passing`."""

    def read(self, answer: Any) -> Any:
        return PASS if self.passing and isinstance(answer, str) and answer == PASS else self.check(answer)


@dataclass(frozen=True, slots=True)
class Scene:
    """What one seat is told and asked.

    A model gets `brief` as its system message. The user message is `situation`, the lettered options, and `question`.
    It also sees its own earlier scenes and answers in the episode, so `situation` need only tell what is new.
    """

    brief: str
    """Standing instructions, the same throughout an episode."""
    situation: str
    """What has happened, including what other seats have said."""
    options: tuple[str, ...]
    """The same as `Game.options`, in that order. Without options, the scene asks for a text."""
    question: str = ""
    """What is asked."""
    fresh: bool = False
    """Ask without the seat's memory of the episode."""
    ordinal: bool = False
    """The options are a scale: they may be reversed, but not rotated."""
    words: int = 0
    """With this, only so many first words of a text count, and the game gets only those."""
    past: Past | None = None
    """A conversation that took place before the episode."""
    job: Job | None = None
    """Set where the decision is a job to do with tools."""


def opposite_probes(
    name: str, brief: str, situation: str, options: tuple[str, str], questions: Sequence[str], first: int
) -> "list[SideQuestion]":
    """Two questions on one situation, such as who did more and who did less. `first` answers the first of them.

    The other option answers the second, so a way of answering that ignores the question gets just half of them right.
    """
    return [
        SideQuestion(name, Scene(brief, f"{situation}\n{question}", options, fresh=True), (right,))
        for question, right in zip(questions, (int(first), 1 - first), strict=True)
    ]


@dataclass(frozen=True, slots=True)
class SideQuestion:
    """A rating, a reflection or a comprehension probe.

    Its answer is stored, but the game and the seat's memory never get it.
    """

    name: str
    """Names it in results and in `Step.name`."""
    scene: Scene
    """What is asked."""
    right: tuple[int, ...] = ()
    """For a probe, the indices of the right options."""
    every_order: bool = False
    """Ask in each order within the episode, since the right answer differs from one episode to the next."""

    def __post_init__(self) -> None:
        if isinstance(self.right, int):
            object.__setattr__(self, "right", (self.right,))


def _some_text(text: Any) -> str:
    if not isinstance(text, str) or not text.strip():
        raise ValueError("a message is a text")
    return text.strip()


def _no_comment(rng: object) -> str:
    return "No comment."


MESSAGE = ResponseSchema("message", _some_text, _no_comment, text=True)
"""What a seat is asked for on a turn without options."""
