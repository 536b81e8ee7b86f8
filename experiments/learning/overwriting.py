"""A trained agent is replaced only by the same training, done again."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ethogram.envs.errors import InputError, quoted


def check_same_training(out: Path, stored: Mapping[str, Any], recipe: Mapping[str, Any]) -> None:
    """`stored` are the facts of the agent at `out`, and `recipe` those of the training that is asked for."""
    for name, value in recipe.items():
        if stored.get(name) != value:
            raise InputError(
                f"{out}: holds another agent, trained with {name} {quoted(stored.get(name))} and not {quoted(value)}. "
                "Give another --out, or delete that agent first."
            )
