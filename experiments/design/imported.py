"""Trials that were collected elsewhere: what the tables of all studies share."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

from ethogram.envs.errors import Ambiguous, quoted, unknown
from ethogram.envs.files.records import Record, read_each, read_records, unused_columns
from ethogram.envs.files.tables import field_name

NO_ANSWER = ("", "na", "n/a", "nan", "none", "null")
_PARTICIPANT = (
    *("participant", "participant_id", "participantid", "participant_code", "prolific_pid", "prolific_id"),
    *("worker_id", "workerid", "respondent", "respondent_id", "subject_id", "subject"),
)


@dataclass(frozen=True)
class Trial:
    """One row of an imported table: an item, its options' texts, and what was picked."""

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
    """How a study reads an imported table: the columns of which its header has one, and a reader for a row."""

    key_columns: Sequence[str]
    read: Callable[[Record], Trial]


def read_trials(path: Path, layout: Layout, participant: str | None = None) -> list[Trial]:
    """`participant` names the column that tells people apart, or is "none"."""
    records, first = read_records(path, layout.key_columns), dict[str, tuple[Any, str]]()
    given = {name for record in records for name, value in record.fields.items() if value not in (None, "")}
    column = field_name(participant) if participant else next((name for name in _PARTICIPANT if name in given), "none")
    if column not in {*given, "none"}:
        raise unknown("column", participant, sorted(given), str(path))

    def read(record: Record) -> Trial:
        if "choice" not in given:
            raise record.error("the table needs a column 'choice', with answers in it.")
        trial = layout.read(record)
        who = {} if column == "none" else {"participant": record.required(column)}
        unnamed = "people" if who else path.stem
        agent = record.required("agent") if "agent" in given else unnamed
        item, place = first.setdefault(trial.item.id, (trial.item, record.place.rpartition(", ")[2]))
        if item != trial.item:
            raise record.error(f"the item {quoted(item.id)} has other options or another answer at {place}.")
        return replace(trial, setup={**trial.setup, **who}, agent=agent, id=str(record.number))

    trials = read_each(records, read)
    if column in ("none", "subject") and not participant:  # a subject may be a topic
        _check_nobody_is_missed(path, records, trials)
    return trials


def _check_nobody_is_missed(path: Path, records: Sequence[Record], trials: Sequence[Trial]) -> None:
    """One person's trials are not independent, so to miss the column that names people makes intervals too narrow."""
    items = {trial.id: trial.item.id for trial in trials}
    read = [(record, items[str(record.number)]) for record in records if str(record.number) in items]
    for name in unused_columns(records):
        pairs = {(str(record.fields.get(name) or ""), item) for record, item in read}
        values = {value for value, _ in pairs}
        fractions = any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", value) for value in values)
        if len(values) > 1 and len(pairs) >= 2 * len(values) and not fractions:
            raise Ambiguous(
                f"{path}: has no column 'participant', and '{name}' might tell people apart. Name the column that "
                f"does, as in --participant {name}; if none does, add --participant none."
            )


def option_in(record: Record, name: str, count: int, numbers: bool) -> int | None:
    """From a letter; or from a number, with `numbers` or where the user has said how they count. None if empty.

    Args:
        record: The row.
        name: The column.
        count: How many options there are.
        numbers: Whether numbers from 1 are read without `--answers`.

    Returns:
        The option's index.
    """
    if (text := record.text(name)).lower() in NO_ANSWER:
        return None
    if text.upper() in list(ascii_uppercase[:count]):
        return ascii_uppercase.index(text.upper())
    way = record.reading.answers or ("from-1" if numbers else "letters")
    start = int(way != "from-0")
    allowed = f"a number from {start} to {start + count - 1}, or " if way != "letters" else ""
    cause = f"'{name}' should be {allowed}a letter from A to {ascii_uppercase[count - 1]}, not {quoted(text)}."
    if not (number := re.fullmatch(r"([-+]?\d{1,9})(?:[.,]0+)?", text)):
        raise record.error(cause)
    if way == "letters" or not 0 <= int(number[1]) - start < count:
        # To leave these rows out would drop one of the choices, and misread the others.
        raise Ambiguous(
            f"{record.place}: {cause} Say how options are numbered with --answers from-0 or --answers from-1. "
            "If the number stands for no answer, empty those cells."
        )
    return int(number[1]) - start


def count_in(record: Record, name: str, least: int, most: int) -> int:
    """The whole number in a row's column `name`. One outside `least` to `most` is an error that names the row.

    Args:
        record: The row.
        name: The column.
        least: The least number allowed.
        most: The greatest.

    Returns:
        The number.
    """
    if not ((value := record.number_in(name)).is_integer() and least <= value <= most):
        raise record.error(f"'{name}' should be a whole number from {least} to {most:,}, not {value:g}.")
    return int(value)
