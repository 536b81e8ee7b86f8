"""What to run, as given by an experiment file, the command line or the Python API."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ethogram.envs.errors import InputError, quoted, unknown
from ethogram.envs.files.text import read_toml

FORMAT = 1
BASELINE_ITEMS = 200
MAX_REPEATS = 10_000


@dataclass(frozen=True)
class Part:
    """One study of an experiment."""

    study: str
    agents: Sequence[Any] = ()
    peers: Sequence[Any] = ()
    cross_play: bool = False
    items: str | Path | Sequence[Any] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    limit: int | None = None
    repeats: int = 1
    answers: str | None = None
    skip_bad_rows: bool = False
    folder: Path = Path()
    """Where a relative `items` path starts."""
    where: str = ""
    """The place to name in an error."""
    unversioned: str = ""
    """The experiment file that this is from, if it names no version of the design."""
    baselines: Sequence[Any] = ()
    """Agents that cost nothing to run. They play at least `BASELINE_ITEMS` items, where there are so many."""
    columns: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name, value in (("limit", self.limit), ("repeats", self.repeats)):
            if value is not None and (not isinstance(value, int) or value < 1):
                raise InputError(f"{self.where or self.study}: {name} must be a whole number from 1, not {value!r}.")
        if self.repeats > MAX_REPEATS:
            raise InputError(
                f"{self.where or self.study}: repeats must be at most {MAX_REPEATS:,}, not {self.repeats:,}."
            )


@dataclass(frozen=True)
class Experiment:
    parts: tuple[Part, ...]
    seed: int | None = None


_SHARED: dict[str, type] = {"agents": list, "peers": list, "cross_play": bool, "limit": int, "repeats": int}
_SHARED["version"] = int
_PART: dict[str, type] = {
    **_SHARED,
    "name": str,
    "items": str,
    "set": dict,
    "baselines": list,
    "answers": str,
    "skip_bad_rows": bool,
}
_PART |= {"columns": str, "encoding": str}
_TOP: dict[str, type] = {**_SHARED, "format": int, "seed": int, "study": list}
_KINDS = {list: "a list", bool: "true or false", int: "a whole number", str: "text in quotes", dict: "a table"}


def read_experiment(path: Path) -> Experiment:
    document = read_toml(path)
    if isinstance(document.get("study"), str):  # the short form: one study, all at the top
        top: dict[str, Any] = {key: document.pop(key) for key in ("format", "seed") if key in document}
        document["name"] = document.pop("study")
        document = {**top, "study": [document]}
    elif isinstance(document.get("study"), dict):
        document["study"] = [document["study"]]
    _check(document, _TOP, str(path))
    if document.get("format", FORMAT) > FORMAT:
        raise InputError(f"{path}: has format {document['format']}, which needs a newer ethogram.")
    if not document.get("study"):
        raise InputError(f"{path}: names no study. Add a [[study]] table with a name.")
    parts = []
    for number, table in enumerate(document["study"], 1):
        where = f"{path}, study {number}"
        if not isinstance(table, dict) or "name" not in table:
            raise InputError(f"{where}: should be a [[study]] table with a name.")
        _check(table, _PART, where)
        given = {key: document[key] for key in _SHARED if key in document} | table
        given["agents"] = [*document.get("agents", []), *table.get("agents", [])]
        settings = ({"version": given.pop("version")} if "version" in given else {}) | given.pop("set", {})
        given["unversioned"] = "" if "version" in settings else str(path)
        parts.append(Part(given.pop("name"), settings=settings, folder=path.parent, where=where, **given))
    return Experiment(tuple(parts), document.get("seed"))


def _check(table: dict[str, Any], kinds: dict[str, type], where: str) -> None:
    for key, value in table.items():
        if key not in kinds:
            raise unknown("key", key, kinds, where)
        if type(value) is not kinds[key]:
            raise InputError(f"{where}: '{key}' should be {_KINDS[kinds[key]]}, not {quoted(value)}.")
        if key in ("agents", "peers", "baselines") and not all(isinstance(spec, str) for spec in table[key]):
            raise InputError(f"{where}: '{key}' should be a list of agent specs in quotes.")
