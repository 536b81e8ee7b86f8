"""Agent specs: `kind:name[,key=value…]`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ethogram.agents.secrets import scrub
from ethogram.inputs.errors import InputError, quoted, unknown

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
                raise InputError(
                    f"agent {quoted(scrub(head))}: expected key=value at {quoted(scrub(rest), 30)}. "
                    'Put a value that holds commas in quotes: persona="calm, kind".'
                )
            key = pair[1].lower()
            if key in keys:
                raise InputError(f"agent {quoted(scrub(head))}: '{key}' is given twice.")
            keys[key], rest = pair[2] or pair[3] or (pair[4] or "").strip(), rest[pair.end() :]
        return cls(kind.strip().lower(), target.strip(), keys)

    @property
    def head(self) -> str:
        return f"{self.kind}:{self.target}" if self.target else self.kind

    def written(self, without: Iterable[str] = ()) -> str:
        """The spec as it can be typed again, without secrets."""
        left_out = {"api_key", *without}
        pairs = [f"{key}={_quote(value)}" for key, value in self.keys.items() if key not in left_out]
        return scrub(",".join([self.head, *pairs]))

    def allow(self, *known: str) -> None:
        for key in self.keys:
            if key not in known:
                raise unknown("key", key, known, self.head)


def _quote(value: str) -> str:
    if "," not in value and not value.startswith(("'", '"')):
        return value
    return f"'{value}'" if '"' in value else f'"{value}"'
