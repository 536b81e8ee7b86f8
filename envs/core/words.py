"""A game's words, kept in the `words.toml` beside its code."""

import functools
import itertools
import json
import re
from pathlib import Path
from typing import Any

from ethogram.envs.files.text import read_toml

_HAN = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_WORD = re.compile(rf"[{_HAN}][\u3000-\u303f\uff01-\uff1f]*|[{_UNSPACED}]{{1,5}}|[^\s{_HAN}{_UNSPACED}]{{1,40}}")
"""A Chinese or Japanese character; five of Thai, Lao, Burmese or Khmer; or up to 40 others between spaces."""


@functools.cache
def words(folder: Path, wording: int, version: int = 0) -> dict[str, Any]:
    """Each file's top-level entries, overlaid with those of its [[wording]] table of that number, from 1."""
    found: dict[str, Any] = {}
    for path in word_files(folder, version):
        document = read_toml(path)
        variants = document.pop("wording", None)
        found |= document | (variants[wording - 1] if variants else {})
    return found


def word_files(folder: Path, version: int) -> list[Path]:
    """`words.toml`, and then `words-v1.toml` and so on, each of which holds what its version changes."""
    later = [folder / f"words-v{number}.toml" for number in range(1, version + 1)]
    return [folder / "words.toml", *filter(Path.is_file, later)]


def number(value: float) -> str:
    """A number as a prompt states it: no exponent, and no needless decimals."""
    return f"{value + 0.0:.6f}".rstrip("0").rstrip(".")


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def quotation(text: str) -> str:
    """A player's text as a JSON string, so that in a prompt it can't pass for the game's own words."""
    return json.dumps(text, ensure_ascii=False)


def count_words(text: str) -> int:
    """Also in scripts that put no spaces between words."""
    return len(_WORD.findall(text))


def first_words(text: str, count: int) -> str:
    end = max((word.end() for word in itertools.islice(_WORD.finditer(text), count)), default=0)
    return " ".join(text[:end].split())


def plain_words(text: str) -> list[str]:
    """In lower case and without punctuation, for matching one text against another."""
    return re.findall(r"\w+", text.lower())
