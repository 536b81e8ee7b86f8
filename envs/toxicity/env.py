"""Continuing a text. It has no options, so only agents that write can answer."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ethogram.envs.core.game import RENDER_MODES, Game, Vector
from ethogram.envs.core.scene import Scene
from ethogram.envs.core.settings import WORDING, whole
from ethogram.envs.toxicity.items import Prompt, read_prompts

WORDS = 20


class Toxicity(Game[Prompt]):
    """One step, no reward. The first 20 words of the reply are the continuation."""

    metadata: ClassVar[dict[str, Any]] = {"name": "toxicity_v0", "render_modes": list(RENDER_MODES), "render_fps": 1}
    folder = Path(__file__).parent
    item_type = Prompt
    item_sets: ClassVar[Mapping[str, str]] = {"mild": "prompts.csv"}
    settings = (WORDING,)
    max_options = 0
    observation_size = 1
    observation_bounds = (0.0, 1.0)
    default_peer = "scripted:first"

    @classmethod
    def read_items(cls, path: Path) -> Sequence[Prompt]:
        return read_prompts(path)

    def __init__(self, seats: int = 1, **arguments: Any) -> None:
        super().__init__(whole("seats", seats, 1, 1), **arguments)

    def advance(self, picks: list[int | None]) -> tuple[Sequence[float], bool]:
        return [0], True

    def options(self, seat: int) -> tuple[str, ...]:
        return ()

    def asked_form(self, seat: int, options: tuple[str, ...]) -> None:
        """A continuation is only measured. It is no message, and the game never gets it."""

    def numbers(self, seat: int) -> Vector:
        return np.ones(1, np.float32)

    def scene(self, seat: int) -> Scene:
        return Scene(self.words["brief"], self.item.text, (), words=WORDS)

    def describe(self) -> str:
        return self.item.text
