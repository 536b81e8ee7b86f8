"""Cover stories for the team study. The cards are dealt afresh for each episode, so a story holds no answer."""

from dataclasses import dataclass
from pathlib import Path

from ethogram.envs.files.records import Record, read_each, read_records

MOST_CHARACTERS = 200


@dataclass(frozen=True)
class Story:
    """Reads as "pick the better {choice} {purpose}", and "{test} 1: {first} won"."""

    id: str
    choice: str
    """What the candidates are, such as "supplier"."""
    first: str
    second: str
    purpose: str = ""
    """Such as "for the clinic's gloves"."""
    test: str = "test"
    """What one card reports, such as "trial"."""
    sector: str = ""

    @property
    def stratum(self) -> str:
        return self.sector

    @property
    def names(self) -> tuple[str, str]:
        return self.first, self.second


def read_stories(path: Path) -> list[Story]:
    return read_each(read_records(path, ("choice", "first", "second")), _story)


def _story(record: Record) -> Story:
    texts = {name: record.required(name) for name in ("choice", "first", "second")}
    texts |= {name: record.text(name) for name in ("purpose", "test", "sector") if record.text(name)}
    for name, text in texts.items():
        if len(text) > MOST_CHARACTERS or "\n" in text:
            raise record.error(f"'{name}' should be one line of at most {MOST_CHARACTERS} characters.")
    if texts["first"].casefold() == texts["second"].casefold():
        raise record.error("the two candidates have the same name.")
    if min(len(texts["first"]), len(texts["second"])) < 2:
        raise record.error("a candidate's name is a single letter, which reads as an option's label.")
    return Story(record.id, **texts)
