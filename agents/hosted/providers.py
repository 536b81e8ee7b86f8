"""What providers' errors and endings mean, from the table in `providers.toml`."""

import functools
import re
from pathlib import Path
from typing import Any

from ethogram.envs.files.text import read_toml


@functools.cache
def _rows(kind: str) -> list[dict[str, Any]]:
    return list(read_toml(Path(__file__).with_name("providers.toml"))[kind])


def error_means(status: int | None, text: str) -> str:
    """One of: no credit, filtered, rate limit, cap too small, cap too large, too long. Empty if no row fits."""
    fitting = (r for r in _rows("error") if status in r.get("statuses", [status]) and re.search(r["says"], text, re.I))
    return next((str(row["means"]) for row in fitting), "")


@functools.lru_cache(64)
def ending_means(reason: str) -> str:
    """One of: done, length, refused, failed; and broken for an ending that we don't know."""
    word = re.split(r"\W", reason.lower().strip().removeprefix("finishreason."))[0]
    return next((str(row["means"]) for row in _rows("ending") if word in row["reasons"]), "broken")
