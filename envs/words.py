"""A game's words, kept in the `words.toml` beside its code."""

import functools
from pathlib import Path
from typing import Any

from ethogram.inputs.text import read_toml


@functools.cache
def words(folder: Path, wording: int) -> dict[str, Any]:
    """The file's top-level entries, overlaid with those of the [[wording]] table of that number, from 1."""
    document = read_toml(folder / "words.toml")
    variants = document.pop("wording")
    return {**document, **variants[wording - 1]}


def number(value: float) -> str:
    """A number as a prompt states it: no exponent, and no needless decimals."""
    return f"{value + 0.0:.6f}".rstrip("0").rstrip(".")


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
