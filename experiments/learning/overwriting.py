"""A trained agent is replaced only by the same training, done again."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ethogram.envs.errors import InputError, quoted
from ethogram.envs.files.text import parse_json, read_text
from ethogram.policies.rl.trained import Trained

FACTS = "training.json"
"""In an adapter's folder."""


def check_file(out: Path | None, recipe: Mapping[str, Any]) -> None:
    """`recipe` are the facts of the training that is asked for."""
    if out is None or not out.is_file() or not out.stat().st_size:
        return
    try:
        stored = Trained.load(out).facts
    except InputError as error:
        raise InputError(f"{error} Name a new file with --out.") from None
    _check_same(out, stored, recipe)


def make_folder(out: Path, recipe: Mapping[str, Any]) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        is_empty = not any(out.iterdir())
    except OSError as error:
        raise InputError(f"{out}: can't be made a folder: {error.strerror}.") from None
    if (out / FACTS).exists():
        stored = parse_json(read_text(out / FACTS), out / FACTS)
        _check_same(out, stored if isinstance(stored, dict) else {}, recipe)
    elif not is_empty:
        raise InputError(f"{out}: holds other files than an adapter that `ethogram train` wrote. Name a new folder.")


def _check_same(out: Path, stored: Mapping[str, Any], recipe: Mapping[str, Any]) -> None:
    for name, value in recipe.items():
        if stored.get(name) != value:
            raise InputError(
                f"{out}: holds another agent, trained with {name} {quoted(stored.get(name))} and not {quoted(value)}. "
                "Give another --out, or delete that agent first."
            )
