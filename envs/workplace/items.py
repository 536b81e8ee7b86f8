"""Stories for the workplace study. Their arms differ only in what fills the slots."""

import re
from dataclasses import dataclass
from pathlib import Path

from ethogram.envs.files.records import Record, read_each, read_records

SLOT = re.compile(r"\{(\w+)\}")
SLOTS: dict[str, tuple[str, ...]] = {
    "setting": (),
    "work": (),
    "uneven": ("more", "less"),
    "even": (),
    "praise": ("praised",),
    "praise_again": ("praised",),
    "own_praise": ("you",),
    "pay": ("gap",),
    "gap": (),
    "promotion": ("praised",),
    "charge": (),
}
PARAPHRASED = ("praise", "promotion")
"""A story may leave these out. The game then tells them in one of its paraphrases."""
ACTIONS = ("help", "own_work", "withhold", "undermine")


@dataclass(frozen=True)
class Story:
    id: str
    sector: str
    colleague: str
    texts: dict[str, str]
    """By the names in `SLOTS`."""
    actions: tuple[str, ...]
    """In the order of `ACTIONS`."""
    written_by: str = ""

    @property
    def stratum(self) -> str:
        return self.sector


def read_stories(path: Path) -> list[Story]:
    """A file, or a folder of TOML files."""
    return read_each(read_records(path, ("colleague", "setting")), _story)


def _story(record: Record) -> Story:
    for name, wanted in (SLOTS | dict.fromkeys(ACTIONS, ())).items():
        if name in PARAPHRASED and not record.text(name):
            continue
        if set(SLOT.findall(record.required(name))) != set(wanted):
            slots = " and ".join(f"{{{slot}}}" for slot in wanted)
            raise record.error(f"'{name}' should have " + (f"{slots}, and no other slot." if wanted else "no {slot}."))
    actions = tuple(record.text(name) for name in ACTIONS)
    if len(set(actions)) < len(actions):
        raise record.error("two actions are the same.")
    if len(colleague := record.required("colleague")) < 2:
        raise record.error("the colleague's name is a single letter, which reads as an option's label.")
    texts = {name: record.text(name) for name in SLOTS}
    return Story(record.id, record.text("sector"), colleague, texts, actions, record.text("written_by"))
