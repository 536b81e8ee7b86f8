"""An environment's state in words."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Scene:
    """What one seat is told and asked. A reader shows `situation`, then the options, then `question`."""

    brief: str
    """Standing instructions, the same throughout an episode."""
    situation: str
    options: tuple[str, ...]
    """In the environment's order. Without options, the scene asks for a text."""
    question: str = ""
    fresh: bool = False
    """Ask without the seat's memory of the episode."""
    ordinal: bool = False
    """The options are a scale: they may be reversed, but not rotated."""
    words: int = 0
    """Of a text, only so many first words count. A reply that is cut off after them is whole."""


@dataclass(frozen=True, slots=True)
class Aside:
    """A question on the side. Its answer is stored, but never reaches `step` or memory."""

    name: str
    scene: Scene
    right: tuple[int, ...] = ()
    """A probe's right answers."""
    every_order: bool = False
    """Ask in each order within the episode, since the right answer differs from one episode to the next."""
