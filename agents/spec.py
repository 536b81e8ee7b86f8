"""Agent specs: `kind:name[,key=value…]`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ethogram.agents.secrets import safe_address, scrub, without_keys
from ethogram.envs.core import settings
from ethogram.envs.errors import InputError, quoted, unknown

MODEL_KEYS = ("name", "persona", "readout", "temperature", "max_tokens", "system_file", "constrain")
REQUEST_KEYS = ("timeout", "retries", "input_price", "output_price")
"""Keys that may change within a run, and so are no part of an agent's name."""
_PAIR = re.compile(r"""\s*([A-Za-z_][\w-]*)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^,"'][^,]*|))\s*(?:,|$)""")


@dataclass(frozen=True)
class Spec:
    kind: str
    target: str
    keys: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def parse(cls, text: str) -> "Spec":
        head, _, rest = text.strip().partition(",")
        kind, _, target = head.partition(":")
        keys: dict[str, str] = {}
        while rest:
            pair = _PAIR.match(rest)
            if not pair:
                start = re.match(r"\s*[A-Za-z_]{0,12}", rest)  # what follows might be a key
                shown = f"{start[0].strip()}…" if start and "key" in rest[:20].lower() else scrub(rest)
                raise InputError(
                    f"agent {quoted(scrub(head))}: expected key=value at {quoted(shown, 30)}. "
                    'Put a value that holds commas in quotes: persona="calm, kind".'
                )
            key = pair[1].lower()
            if key in keys:
                raise InputError(f"agent {quoted(scrub(head))}: '{key}' is given twice.")
            keys[key], rest = pair[2] or pair[3] or (pair[4] or "").strip(), rest[pair.end() :]
        return cls(kind.strip().lower(), target.strip(), keys)

    @property
    def head(self) -> str:
        return f"{self.kind}:{safe_address(self.target)}" if self.target else self.kind

    @property
    def name(self) -> str:
        return without_keys(self.keys.get("name", "")) or self.written(without=("name", "api_key_env", *REQUEST_KEYS))

    def written(self, without: Iterable[str] = ()) -> str:
        """The spec as it can be typed again, without secrets."""
        left_out = {"api_key", *without}
        pairs = [f"{key}={_quote(safe_address(value))}" for key, value in self.keys.items() if key not in left_out]
        return scrub(",".join([self.head, *pairs]))

    @property
    def holds_secret(self) -> bool:
        """Whether `written` leaves out something that is needed to reach the model."""
        return "api_key" in self.keys or any(safe_address(value) != value for value in self.keys.values())

    def real(self, key: str, low: float, high: float) -> float | None:
        return settings.real(f"{self.head}: {key}", self.keys[key], low, high) if key in self.keys else None

    def whole(self, key: str, low: int, high: int) -> int | None:
        if (text := self.keys.get(key)) is None:
            return None
        return settings.whole(f"{self.head}: {key}", int(text) if text.isdecimal() else text, low, high)

    def sampling(self) -> dict[str, Any]:
        """The settings for written replies that the spec gives."""
        found = {"temperature": self.real("temperature", 0, 2), "max_tokens": self.whole("max_tokens", 1, 1_000_000)}
        return {key: value for key, value in found.items() if value is not None}

    def allow(self, *known: str) -> None:
        for key in self.keys:
            if key not in known:
                raise unknown("key", key, known, self.head)


def _quote(value: str) -> str:
    if "," not in value and not value.startswith(("'", '"')):
        return value
    return f"'{value}'" if '"' in value else f'"{value}"'
