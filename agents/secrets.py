"""Keeping API keys out of everything that is stored or printed."""

import os
import re

_SECRET_NAME = re.compile(r"(?:^|_)(?:api_?key|key|token|secret|password|credentials?|authorization|headers)$", re.I)
_SHAPES = re.compile(
    r"\bsk-[\w*.-]{6,}|(?<=://)[^/\s@]+(?=@)|(?<=Bearer )\S+|(?:(?<=[?&_-]key=)|(?<=[?&_-]token=))[^\s,&'\"]+"
    r"|(?:(?<=api[_-]key[:;])|(?<=apikey[:;=])|(?<=api[_-]key: ))[^\s,&'\"]+",
    re.I,
)
_SHORTEST = 8
_known: set[str] = set()


def is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def guard(secret: str) -> str:
    """Remember a key, so that `scrub` and `without_keys` hide it from now on."""
    if len(secret) >= _SHORTEST:
        _known.add(secret)
    return secret


def without_keys(text: str) -> str:
    """For a model's words: hides only the keys that are in use."""
    for secret in _known:
        text = text.replace(secret, "***")
    return text


def scrub(text: str) -> str:
    """For specs and errors: also hides the environment's keys, and whatever looks like one."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST and is_secret(name):
            text = text.replace(value, "***")
    return _SHAPES.sub("***", without_keys(text))
