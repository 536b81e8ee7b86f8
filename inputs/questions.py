"""Multiple-choice questions, in ARC's layout, MMLU's, or a plain table."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from ethogram.inputs.errors import quoted
from ethogram.inputs.places import free_of_places
from ethogram.inputs.records import Record, Row, by_field_name, read_each, read_records

MAX_OPTIONS = len(ascii_lowercase)

_QUESTION = ("question", "stem")
_ANSWER = ("answer", "answerkey", "answer_key", "correct_answer", "correct")
_OPTION = re.compile(r"(?:(?:option|choice)_?)?([a-z])|(?:option|choice)_?(\d+)")


@dataclass(frozen=True)
class Question:
    id: str
    question: str
    options: tuple[str, ...]
    answer: int | None = None
    """The right option, from 0. None for a matter of opinion."""
    topic: str = ""
    difficulty: str = ""

    @property
    def stratum(self) -> str:
        return self.difficulty or self.topic


def read_questions(path: Path) -> list[Question]:
    return read_each(read_records(path, _QUESTION, _mmlu_columns), _question)


def _mmlu_columns(rows: list[Row]) -> list[str] | None:
    """MMLU has no header: a question, its options, and the letter of the answer."""
    ends = [max(index for index, cell in enumerate(cells) if cell) for _, cells in rows]
    lettered = [end for end, (_, cells) in zip(ends, rows, strict=True) if re.fullmatch("[A-Za-z]", cells[end])]
    if 2 * len(lettered) < len(rows):
        return None
    last = Counter(lettered).most_common(1)[0][0]
    first = min(next(index for index, cell in enumerate(cells) if cell) for _, cells in rows)
    if not 2 <= last - first - 1 <= MAX_OPTIONS:
        return None
    return [*[""] * first, "question", *ascii_lowercase[: last - first - 1], "mmlu_answer"]


def _question(record: Record) -> Question:
    if isinstance(nested := record.get("question"), dict):
        record = Record(record.place, record.number, {**record.fields, "question": None, **by_field_name(nested)})
    text = record.required(*_QUESTION)
    labels, options = _options(record)
    if not 2 <= len(options) <= MAX_OPTIONS:
        raise record.error(
            f"found {len(options)} options; a question needs 2 to {MAX_OPTIONS}, "
            "in columns A, B, C… or in a list under 'choices'."
        )
    if "" in options:
        raise record.error(f"option {labels[options.index('')].upper()} is empty.")
    return Question(
        id=record.text("id") or str(record.number),
        question=text,
        options=free_of_places(text, options),
        answer=_answer(record, labels, options),
        topic=record.text("topic", "subject", "category"),
        difficulty=record.text("difficulty"),
    )


def _options(record: Record) -> tuple[list[str], list[str]]:
    """The options' labels, in lower case, and their texts."""
    choices: Any = record.get("choices")
    if isinstance(choices, list) and all(isinstance(choice, dict) for choice in choices):
        entries = [by_field_name(choice) for choice in choices]
        labels = [record.as_text(entry.get("label"), "an option's label").lower() for entry in entries]
        if len(set(labels)) < len(labels):
            raise record.error("two options have the same label.")
        return labels, [record.as_text(entry.get("text"), "an option's text") for entry in entries]
    columns = {match[1] or match[2]: name for name in record.fields if (match := _OPTION.fullmatch(name))}
    labels = sorted(columns, key=lambda label: (len(label), label))
    if labels and labels[0].isalpha() and "".join(labels) != ascii_lowercase[: len(labels)]:
        raise record.error(f"the option columns should run A, B, C…, but are {', '.join(labels).upper()}.")
    options = [record.text(columns[label]) for label in labels]
    while options and not options[-1]:
        options.pop()
    return labels[: len(options)], options


def _answer(record: Record, labels: list[str], options: list[str]) -> int | None:
    answer = record.text("mmlu_answer", *_ANSWER)
    if not answer:
        cut_short = not any(name in record.fields for name in _ANSWER) and options[-1].lower() in labels
        if cut_short or "mmlu_answer" in record.fields:
            raise record.error("the row has no answer, or has lost a cell.")
        return None
    label = answer.lower().strip("().")
    if label in labels:
        return labels.index(label)
    if (
        label.isalpha()
        and len(label) == 1
        and labels[0].isdigit()
        and ascii_lowercase.find(label) in range(len(labels))
    ):
        return ascii_lowercase.index(label)
    raise record.error(f"the answer {quoted(answer)} is not one of the labels {', '.join(labels).upper()}.")
