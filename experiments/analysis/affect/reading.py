"""Texts to analyse for affect, and lexicons of valence and arousal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ethogram.envs.errors import InputError, unknown
from ethogram.envs.files.records import Record, name_unused, read_each, read_records
from ethogram.envs.files.sheets import Row
from ethogram.envs.files.tables import field_name

_TEXT = ("text", "sentence", "message", "post", "content", "tweet")
_VALENCE = ("valence", "v", "v_mean_sum", "valence_mean")
_AROUSAL = ("arousal", "a", "a_mean_sum", "arousal_mean")
_WORD = ("word", "term", "english_word", "words")
_SUMMARY = re.compile(r"(?:grand )?totals?:?|sum|mean|average", re.I)


class Affect(NamedTuple):
    valence: float
    arousal: float


def mean_of(affects: Sequence[Affect]) -> Affect:
    return Affect(*map(fmean, zip(*affects, strict=True)))


@dataclass(frozen=True)
class Text:
    id: str
    text: str
    group: str = "all"
    rated: Affect | None = None
    cluster: str = ""
    """Texts that share one aren't independent."""


def read_texts(path: Path, text: str | None = None, group: str | None = None, cluster: str | None = None) -> list[Text]:
    """The arguments name columns. Those called group, valence and arousal (or V and A) are found by themselves."""
    names = (field_name(text),) if text else _TEXT
    records = read_records(path, names)
    columns = {name for record in records for name in record.fields if name}
    for given in filter(None, (group, cluster)):
        if field_name(given) not in columns:
            raise unknown("column", given, sorted(columns), str(path))
    grouping = field_name(group or "group")

    def read(record: Record) -> Text:
        rated = _affect(record) if record.text(*_VALENCE) or record.text(*_AROUSAL) else None
        own = record.required(grouping) if grouping in columns else "all"
        shared = record.required(field_name(cluster)) if cluster else ""
        return Text(str(record.number), record.required(*names), own, rated, shared)

    return read_each(records, read)


def _affect(record: Record) -> Affect:
    valence, arousal = (next((name for name in names if record.text(name)), names[0]) for names in (_VALENCE, _AROUSAL))
    return Affect(record.number_in(valence, small=True), record.number_in(arousal, small=True))


def read_lexicon(path: Path) -> dict[str, Affect]:
    """NRC-VAD's layout, with or without a header or translations, or Warriner's. A word's rows are averaged."""
    found: dict[str, list[Affect]] = {}
    records = read_records(path, _WORD, _nrc_columns)
    while len(records) > 2 and _ends_in_summary(records):
        records = records[:-1]
    for record in records:
        affect = _affect(record)
        words = [record.text(name) for name in record.fields if name in _WORD or re.search("_word$|^chinese", name)]
        if not any(words):
            raise record.error("the word is missing.")
        for word in set(filter(None, words)) - {"NO TRANSLATION"}:
            found.setdefault(word.lower().replace("’", "'"), []).append(affect)
    name_unused(records)
    return {word: mean_of(rows) for word, rows in found.items()}


def _ends_in_summary(records: list[Record]) -> bool:
    """Total and mean are words too. A last row is a summary if its figures sum up the others, or lie beyond them."""
    *rows, last = records
    if not _SUMMARY.fullmatch(last.text(*_WORD)):
        return False
    if not (last.text(*_VALENCE) and last.text(*_AROUSAL)):
        return True
    words = np.array([_affect(row) for row in rows if not _SUMMARY.fullmatch(row.text(*_WORD))])
    if not len(words):
        return False
    given = np.array(_affect(last))
    sums_up = any(np.allclose(given, figures, rtol=0, atol=0.006) for figures in (words.sum(0), words.mean(0)))
    beyond = np.any((given < words.min(0)) | (given > words.max(0)))
    return sums_up or (bool(beyond) and not last.text(*_WORD).islower())


def _nrc_columns(rows: list[Row]) -> list[str] | None:
    cells = rows[0][1]
    numbers = len(cells) in (3, 4) and all(re.fullmatch(r"-?\d*[.,]?\d+", cell) for cell in cells[1:])
    return ["word", "valence", "arousal", "dominance"][: len(cells)] if numbers else None


def neutral_of(valences: Sequence[float], where: object) -> float:
    """The middle of the usual scale that the values fit: -1 to 1, 0 to 1, 1 to 5, or 1 to 9."""
    low, high = min(valences), max(valences)
    if low < 0 or high <= 1:
        return 0.0 if low < 0 else 0.5
    if low >= 1 and (high <= 5 or 7 < high <= 9):
        return 3.0 if high <= 5 else 5.0
    raise InputError(
        f"{where}: valence runs from {low:g} to {high:g}, which fits several scales. Give its middle with --neutral."
    )
