"""Texts to analyse for affect, and lexicons of valence and arousal."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ethogram.envs.errors import InputError, unknown
from ethogram.envs.files.records import Record, name_unused, read_each, read_records
from ethogram.envs.files.sheets import Row
from ethogram.envs.files.tables import field_name

_TEXT = ("text", "sentence", "message", "post", "content", "tweet")
_VALENCE = ("valence", "v", "v_mean_sum", "valence_mean")
_AROUSAL = ("arousal", "a", "a_mean_sum", "arousal_mean")
_WORD = ("word", "term", "english_word", "words")
_SUMMARY = r"(?:grand )?totals?:?|sum|mean|average"
Affect = tuple[float, float]
"""Valence and arousal."""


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
        return Text(
            str(record.number),
            record.required(*names),
            own,
            rated,
            record.required(field_name(cluster)) if cluster else "",
        )

    return read_each(records, read)


def _affect(record: Record) -> Affect:
    valence, arousal = (next((name for name in names if record.text(name)), names[0]) for names in (_VALENCE, _AROUSAL))
    return record.number_in(valence, small=True), record.number_in(arousal, small=True)


def read_lexicon(path: Path) -> dict[str, Affect]:
    """NRC-VAD's layout, with or without a header or translations, or Warriner's. A word's rows are averaged."""
    found: dict[str, list[Affect]] = {}
    records = _without_summary(read_records(path, _WORD, _nrc_columns))
    for record in records:
        affect = _affect(record)
        words = [record.text(name) for name in record.fields if name in _WORD or re.search("_word$|^chinese", name)]
        if not any(words):
            raise record.error("the word is missing.")
        for word in set(filter(None, words)) - {"NO TRANSLATION"}:
            found.setdefault(word.lower().replace("’", "'"), []).append(affect)
    name_unused(records)
    return {
        word: (math.fsum(v for v, _ in rows) / len(rows), math.fsum(a for _, a in rows) / len(rows))
        for word, rows in found.items()
    }


def _without_summary(records: list[Record]) -> list[Record]:
    """Total and mean are words too. A last row is a summary if its figures sum up the others, or lie beyond them."""
    while len(records) > 2 and re.fullmatch(_SUMMARY, records[-1].text(*_WORD), re.I):
        *rows, last = records
        if last.text(*_VALENCE) and last.text(*_AROUSAL):
            words = [_affect(row) for row in rows if not re.fullmatch(_SUMMARY, row.text(*_WORD), re.I)]
            sums, given = [math.fsum(column) for column in zip(*words, strict=True)], _affect(last)
            if not any(all(abs(a / n - b) < 0.006 for a, b in zip(sums, given, strict=True)) for n in (1, len(words))):
                ranges = zip(zip(*words, strict=True), given, strict=True)
                if last.text(*_WORD).islower() or all(min(column) <= value <= max(column) for column, value in ranges):
                    break
        records = rows
    return records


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
