"""A game's words in another wording or language: writing them to a file, and reading and checking such a file."""

import functools
import string
from collections import Counter
from pathlib import Path
from typing import Any

from ethogram.envs.core.words import words
from ethogram.envs.errors import InputError, quoted, unknown
from ethogram.envs.files.text import read_toml

ANSWER_WORDS: dict[str, str] = read_toml(Path(__file__).with_name("answer.toml"))
MOST_CHARACTERS = 20_000
_OPTIONAL = ("letter alone", "decline", "declined")
"""The questions that follow a reply in doubt. A wording file without them gets the English ones."""


@functools.cache
def built_in(folder: Path, wording: int, version: int, language: str = "en") -> dict[str, Any]:
    """One of our wordings. In another language than English, its table `answer` has the answer instructions."""
    if language == "en":
        return words(folder, wording, version)
    pack = read_toml(folder / f"words-{language}.toml")
    answer = read_toml(Path(__file__).with_name(f"answer-{language}.toml"))
    return {**words(folder, wording, version), **pack.pop("wording")[wording - 1], **pack, "answer": answer}


def template(folder: Path, version: int, wording: int = 1, language: str = "en") -> dict[str, Any]:
    """All that a wording file must hold."""
    found = built_in(folder, wording, version, language)
    unused = {"unused", *found.get("unused", ())}
    return {key: value for key, value in found.items() if key not in unused} | {
        "answer": found.get("answer", ANSWER_WORDS)
    }


def from_file(path: Path, folder: Path, version: int) -> dict[str, Any]:
    try:
        changed = path.stat().st_mtime_ns
    except OSError:
        changed = 0  # reading it gives the error
    return _from_file(path.absolute(), changed, folder, version)


@functools.lru_cache(64)
def _from_file(path: Path, changed: int, folder: Path, version: int) -> dict[str, Any]:
    own = read_toml(path)
    if (study := own.pop("study", folder.name)) != folder.name:
        raise InputError(f"{path}: holds the words of {quoted(study)}, and not those of {folder.name}.")
    if (written_for := str(own.pop("version", version))) != str(version):
        raise InputError(
            f"{path}: holds words for version {written_for} of the design, and this run has version {version}."
        )
    if isinstance(own.get("answer"), dict):
        own["answer"] = {key: ANSWER_WORDS[key] for key in _OPTIONAL} | own["answer"]
    check(own, template(folder, version), str(path))
    return words(folder, 1, version) | own


def check(given: Any, ours: Any, where: str, key: str = "") -> None:
    """The same tables, lists and keys as ours, and in each text the same slots."""
    place = f"{where}: '{key}'"
    if type(given) is not type(ours) or (isinstance(ours, list) and len(given) != len(ours)):
        kind = (
            "text in quotes"
            if isinstance(ours, str)
            else "a table"
            if isinstance(ours, dict)
            else f"a list of {len(ours)}"
        )
        raise InputError(f"{place} should be {kind}.")
    if isinstance(ours, dict):
        for name in given.keys() - ours.keys():
            raise unknown("key", name, ours, place if key else where)
        for name, value in ours.items():
            if name not in given:
                raise InputError(
                    f"{where}: lacks '{f'{key}.{name}'.lstrip('.')}'. `ethogram wording` writes every key."
                )
            check(given[name], value, where, f"{key}.{name}".lstrip("."))
    elif isinstance(ours, list):
        for number, pair in enumerate(zip(given, ours, strict=True), 1):
            check(*pair, where, f"{key}[{number}]")
    elif len(given) > MOST_CHARACTERS or (ours.strip() and not given.strip()):
        raise InputError(f"{place} should have 1 to {MOST_CHARACTERS:,} characters.")
    else:
        found, needed = _slots(given, place), _slots(ours, place)
        if missing := needed - found:
            raise InputError(f"{place} lacks the slot {next(iter(missing))}. Ours is {quoted(ours)}.")
        if extra := found - needed:
            raise InputError(
                f"{place} has the slot {next(iter(extra))}, which is never filled. Ours is {quoted(ours)}."
            )


def _slots(text: str, place: str) -> Counter[str]:
    """A named slot may be used more than once. One without a name is filled by its position."""
    try:
        slots = [
            "{" + name + f"!{conversion}" * bool(conversion) + f":{spec}" * bool(spec) + "}"
            for _, name, spec, conversion in string.Formatter().parse(text)
            if name is not None
        ]
    except ValueError:
        raise InputError(f"{place} has a brace that opens or closes no slot. Write a plain brace twice.") from None
    return Counter(set(slots) - {"{}"}) + Counter(slot for slot in slots if slot == "{}")
