"""Putting numbers and players' texts into prompts, and counting words."""

import itertools
import json
import re

_HAN = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_WORD = re.compile(rf"[{_HAN}][\u3000-\u303f\uff01-\uff1f]*|[{_UNSPACED}]{{1,5}}|[^\s{_HAN}{_UNSPACED}]{{1,40}}")
"""A Chinese or Japanese character; five of Thai, Lao, Burmese or Khmer; or up to 40 others between spaces."""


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
