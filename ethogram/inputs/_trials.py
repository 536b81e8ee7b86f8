"""Trials that were collected elsewhere: what the tables of all studies share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

from ethogram.inputs.errors import quoted
from ethogram.inputs.records import Record, read_each, read_records

NO_ANSWER = ("", "na", "n/a", "nan", "none", "null")
_PARTICIPANT = ("participant", "participant_id", "subject", "subject_id")


@dataclass(frozen=True)
class Trial:
    """One row."""

    item: Any
    options: tuple[str, ...]
    picks: tuple[int | None, ...]
    """In the order in which they were made. None is a missing answer."""
    arm: Mapping[str, Any] = field(default_factory=dict)
    setup: Mapping[str, Any] = field(default_factory=dict)
    agent: str = ""
    id: str = ""
    """The row's number."""


class Layout(NamedTuple):
    key_columns: Sequence[str]
    read: Callable[[Record], Trial]


def read_trials(path: Path, layout: Layout) -> list[Trial]:
    records, first = read_records(path, layout.key_columns), dict[str, tuple[Any, str]]()
    given = {name for record in records for name, value in record.fields.items() if value not in (None, "")}

    def read(record: Record) -> Trial:
        if "choice" not in given:
            raise record.error("the table needs a column 'choice', with answers in it.")
        trial = layout.read(record)
        who = {"participant": record.required(*_PARTICIPANT)} if given.intersection(_PARTICIPANT) else {}
        agent = record.required("agent") if "agent" in given else "people" if who else path.stem
        item, place = first.setdefault(trial.item.id, (trial.item, record.place.rpartition(", ")[2]))
        if item != trial.item:
            raise record.error(f"the item {quoted(item.id)} has other options or another answer at {place}.")
        return replace(trial, setup={**trial.setup, **who}, agent=agent, id=str(record.number))

    return read_each(records, read)


def option_in(record: Record, name: str, count: int, numbers: bool) -> int | None:
    """From a letter, or with `numbers` also from a number that counts from 1. None for an empty cell."""
    if (text := record.text(name)).lower() in NO_ANSWER:
        return None
    spellings = {letter: index for index, letter in enumerate(ascii_uppercase[:count])}
    spellings |= {f"{index + 1}{end}": index for index in range(count * numbers) for end in ("", ".0", ",0")}
    if text.upper() not in spellings:
        allowed = f"a number from 1 to {count}, or " * numbers + f"a letter from A to {ascii_uppercase[count - 1]}"
        raise record.error(f"'{name}' should be {allowed}, not {quoted(text)}.")
    return spellings[text.upper()]


def count_in(record: Record, name: str, least: int, most: int) -> int:
    if not ((value := record.number_in(name)).is_integer() and least <= value <= most):
        raise record.error(f"'{name}' should be a whole number from {least} to {most:,}, not {value:g}.")
    return int(value)
