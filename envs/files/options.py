"""Lists of options as files hold them: within one cell, or each behind its letter."""

import ast
import json
import re
import warnings
from string import ascii_lowercase
from typing import Any

from ethogram.envs.errors import quoted
from ethogram.envs.files.records import Record

MAX_OPTIONS = len(ascii_lowercase)
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


def listed(record: Record, value: Any) -> Any:
    """A list or table, also where a cell holds one as JSON, as Python wrote it, or as NumPy did."""
    if not isinstance(value, str) or value[:1] not in "[{(" or value[-1:] not in "]})":
        return value
    if re.fullmatch(rf"\[\s*(?:(?:{_STRING})\s*)+\]", value):  # without commas, Python would join the strings
        value = f"[{','.join(re.findall(_STRING, value))}]"
    value = re.sub(r"array\((\[.*?\]),?\s*(?:dtype=\w+)?\)", r"\1", value, flags=re.S) if value[0] == "{" else value
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for parse in (json.loads, ast.literal_eval):
            try:
                parsed = parse(value)
                return list(parsed) if isinstance(parsed, tuple) else parsed
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    raise record.error(f"{quoted(value)} is not a list that can be read.")


def unlettered(texts: list[str]) -> list[str] | None:
    """The options without the "(a)", "A)" or "A. " that each begins with. None unless they all do."""
    bare = []
    for letter, text in zip(ascii_lowercase, texts, strict=False):
        if mark := re.match(rf"(?:[(（\[]{letter}[)）\]]|{letter}(?:[)）:：、．]|\.(?![a-z]\.)))\s*(?=\S)", text, re.I):
            bare.append(text[mark.end() :])
    return bare if 1 < len(bare) == len(texts) else None
