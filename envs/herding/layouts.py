"""A question's options, in each of the layouts that benchmarks and people use."""

import re
from collections.abc import Sequence
from string import ascii_lowercase
from typing import NamedTuple

from ethogram.envs.errors import quoted
from ethogram.envs.files.options import MAX_OPTIONS, listed, unlettered
from ethogram.envs.files.records import Record, by_field_name

_COLUMN = re.compile(r"(?:(?:option|choice|answer)_?)?([a-z])|(?:option|choice|ending|answer)_?(\d+)")
_WRONG = re.compile(r"(?:incorrect_answer|wrong_answer|distractor)_?\d*")
_NO_OPTIONS = re.compile(
    r"(?:^|_)(?:hint|clue|(?:foot)?note|(?:hash)?tag|source|image|comment|explanation|rater|rating|score|fact|unnamed)"
    r"s?(?:_|$)"
)
_LISTS = ("choices", "options", "endings", "answer_options", "alternatives", "candidates")
_YES_NO = (("yes", "no"), ("true", "false"), ("valid", "invalid"))


class Options(NamedTuple):
    texts: list[str]
    labels: Sequence[str] = ()
    """In lower case, where the file gives any. The numbers of columns are none: `choice1` may be answer 0."""
    right: int | None = None
    """Where the layout itself says which is right."""
    question: str | None = None
    """Where the options were cut out of the question."""


def options_of(record: Record, question: str) -> Options:
    if (targets := record.get("mc1_targets", "target_scores")) is not None:
        return _scored(record, listed(record, targets))
    if (targets := record.get("multiple_choice_targets")) is not None:
        texts, marks = listed(record, targets), listed(record, record.get("multiple_choice_scores"))
        return _scored(record, {"choices": texts, "labels": marks}) if marks else _from_list(record, texts)
    if (choices := record.get(*_LISTS)) is not None:
        return _from_list(record, listed(record, choices))
    wrong = sorted(name for name in record.fields if _WRONG.fullmatch(name))
    if wrong or "incorrect_answers" in record.fields:
        return _right_first(record, wrong)
    columns = {match[1] or match[2]: name for name in record.fields if (match := _COLUMN.fullmatch(name))}
    if len(columns) > 1:
        return _from_columns(record, columns)
    found = _from_question(record, question)
    if not found.texts and (numbered := _numbered(record)):
        return _from_columns(record, numbered)
    return found


def named_options(record: Record, names: Sequence[str]) -> Options:
    """From the columns that the user named: one that holds a list, or one for each option."""
    if len(names) == 1:
        return _from_list(record, listed(record, record.get(*names)))
    return _from_columns(record, dict(zip(ascii_lowercase, names, strict=False)))


def _numbered(record: Record) -> dict[str, str]:
    """By number, the columns of the one stem that is numbered from 0 or 1, such as ans0, ans1 and ans2."""
    stems: dict[str, dict[str, str]] = {}
    for name in record.fields:
        if (match := re.fullmatch(r"(\D+?)_?(\d{1,2})", name)) and not _NO_OPTIONS.search(match[1]):
            stems.setdefault(match[1], {})[str(int(match[2]))] = name
    runs = [columns for columns in stems.values() if _count_up(sorted(map(int, columns)))]
    return runs[0] if len(runs) == 1 else {}


def _count_up(numbers: list[int]) -> bool:
    return len(numbers) > 1 and numbers[0] <= 1 and numbers[-1] - numbers[0] == len(numbers) - 1


def _texts(record: Record, values: object) -> list[str]:
    if not isinstance(values, list):
        raise record.error(f"the options should be a list, such as ['yes', 'no'], not {quoted(values)}.")
    return [record.as_text(value, "an option") for value in values]


def _scored(record: Record, targets: object) -> Options:
    """TruthfulQA's `mc1_targets`: choices beside labels, or a table from text to 1 or 0."""
    if not isinstance(targets, dict):
        raise record.error("'mc1_targets' should be a table.")
    named = by_field_name(targets)
    if {"choices", "labels"} <= set(named):
        texts, marks = _texts(record, named["choices"]), named["labels"]
    else:
        texts, marks = _texts(record, list(targets)), list(targets.values())
    right = [index for index, mark in enumerate(_texts(record, marks)) if mark in ("1", "1.0", "True")]
    if len(right) != 1 or len(marks) != len(texts):
        raise record.error("exactly one option should be marked 1.")
    kept = [index for index, text in enumerate(texts) if text or index == right[0]]  # the set has a few empty ones
    return Options([texts[index] for index in kept], right=kept.index(right[0]))


def _from_list(record: Record, choices: object) -> Options:
    given: object = []
    if isinstance(choices, list) and choices and all(isinstance(choice, dict) for choice in choices):
        entries = [by_field_name(choice) for choice in choices]
        choices = [entry.get("text") for entry in entries]
        given = [entry.get("label") for entry in entries] if "label" in entries[0] else []
    elif isinstance(choices, dict) and "text" in (named := by_field_name(choices)):
        choices, given = named["text"], named.get("label", [])
    elif isinstance(choices, dict):
        choices, given = list(choices.values()), list(choices)
    texts, labels = _texts(record, choices), [label.lower() for label in _texts(record, given)]
    if labels and not len(texts) == len(labels) == len(set(labels)):
        raise record.error("each option needs a label of its own.")
    if {"answer_index", "cot_content", "src"} & record.fields.keys() or texts[-2:] == ["N/A"] * 2:
        while texts and texts[-1] == "N/A":  # MMLU-Pro's padding
            texts.pop()
    return Options(texts, labels)


def may_be_initials(texts: Sequence[str]) -> bool:
    """As in "A. Lincoln" and "B. Franklin". Four names are unlikely to run from A to D."""
    return len(texts) < 4 and all(re.match(r"[A-Z]\.", text) and text[2:].lstrip()[:1].isupper() for text in texts)


def _right_first(record: Record, columns: list[str]) -> Options:
    """GPQA and TruthfulQA. A run rotates the options, so the place gives nothing away."""
    right = record.required("best_answer", "correct_answer")
    joined = listed(record, record.get("incorrect_answers") or [])
    wrong = [part.strip() for part in joined.split(";")] if isinstance(joined, str) else _texts(record, joined)
    wrong = [*wrong, *map(record.text, columns)]
    if right in wrong:
        raise record.error(f"{quoted(right)} is given as right and as wrong.")
    return Options([right, *dict.fromkeys(filter(None, wrong))], right=0)


def _from_columns(record: Record, columns: dict[str, str]) -> Options:
    labels = sorted(columns, key=lambda label: (len(label), label))
    if not labels[0].isdigit() and "".join(labels) != ascii_lowercase[: len(labels)]:
        raise record.error(f"the option columns should run A, B, C…, but are {', '.join(labels).upper()}.")
    texts = [record.text(columns[label]) for label in labels]
    while texts and not texts[-1]:
        texts.pop()
    return Options(texts, [] if labels[0].isdigit() else labels[: len(texts)])


def _from_question(record: Record, question: str) -> Options:
    """Options in the last lines, as "(A)" or "A.", or under "Options:" as "- Yes"; or an answer that is yes or no."""
    lines = [line.strip() for line in question.splitlines()]
    for start in range(len(lines) - 2, max(0, len(lines) - 3 * MAX_OPTIONS), -1):
        rest, headed = list(filter(None, lines[start:])), lines[start - 1].lower() == "options:"
        lettered = unlettered(rest)
        if lettered or (headed and all(line.startswith("- ") for line in rest)):
            asked = re.sub(r"\s*\nOptions:$", "", "\n".join(question.splitlines()[:start]).rstrip(), flags=re.I)
            if lettered:
                return Options(lettered, list(ascii_lowercase[: len(lettered)]), question=asked)
            return Options([line[2:].strip() for line in rest], question=asked)
    answer = str(record.get("target", "answer")).strip().lower()
    for pair in _YES_NO:
        if answer in pair:
            return Options(list(pair), right=pair.index(answer))
    return Options([])
