"""Any table of records (CSV, TSV, JSON, JSON Lines), each with the place that an error should name."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ethogram.inputs.errors import InputError, quoted
from ethogram.inputs.text import parse_json, read_text, read_toml

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

HEADER_WITHIN = 30


@dataclass(frozen=True)
class Record:
    place: str
    number: int
    fields: dict[str, Any]
    """By `field_name`."""

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")

    def get(self, *names: str) -> Any:
        """The value under the first of the names that has one, or None."""
        return next((self.fields[name] for name in names if self.fields.get(name) not in (None, "")), None)

    def text(self, *names: str) -> str:
        value = self.get(*names)
        return "" if value is None else self.as_text(value, names[0])

    def required(self, *names: str) -> str:
        if text := self.text(*names):
            return text
        raise self.error(f"'{names[0]}' is missing or empty.")

    def as_text(self, value: Any, what: str) -> str:
        if value is None or isinstance(value, dict | list):
            raise self.error(f"{what} should be text, not {quoted(value)}.")
        text = str(value).strip()
        if not text.isascii() and re.search("[\ud800-\udfff]", text):
            raise self.error(f"{what} holds half of a Unicode surrogate pair.")
        return text

    def number_in(self, name: str) -> float:
        """A number, with a decimal point or comma. One that could be read in two ways is refused."""
        text = re.sub(r"\s", "", self.required(name)).replace("−", "-").replace("–", "-")
        if re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", text) and isinstance(self.fields[name], str):
            raise self.error(
                f"'{name}' is {quoted(text)}, which could be thousands or a fraction. "
                "Write thousands without a separator, and a fraction with another count of decimals."
            )
        try:
            value = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"'{name}' should be a number, not {quoted(text)}.")
        return value


def field_name(name: str) -> str:
    """A column or key, whatever its case and spacing: 'Option A' is 'option_a'."""
    return re.sub(r"[\W_]+", "_", str(name).lower()).strip("_")


def by_field_name(fields: dict[str, Any]) -> dict[str, Any]:
    return {field_name(key): value for key, value in fields.items()}


def read_records(
    path: Path, key_columns: Sequence[str], headerless: Callable[[list[Row]], list[str] | None] | None = None
) -> list[Record]:
    """Read a file whose header, if it is a table, has one of `key_columns`.

    `headerless` may name the columns of a table that has no header.
    """
    text = read_text(path)
    if path.suffix.lower() == ".toml":
        records = _from_toml(path)
    elif path.suffix.lower() in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\{\s*"|\[\s*\{)', text):
        records = _from_json(text, path)
    else:
        records = _from_rows(_split(text, path), path, key_columns, headerless)
    if not records:
        raise InputError(f"{path}: has no rows.")
    return records


def _from_toml(path: Path) -> list[Record]:
    """One array of tables. Keys above it hold for every table."""
    document = read_toml(path)
    arrays = [
        key for key, value in document.items() if isinstance(value, list) and all(isinstance(v, dict) for v in value)
    ]
    if len(arrays) != 1:
        raise InputError(f"{path}: should hold one kind of [[table]], not {len(arrays)}.")
    tables = enumerate(document.pop(arrays[0]), 1)
    return [
        Record(f"{path}, {arrays[0]} {number}", number, by_field_name(document | table)) for number, table in tables
    ]


def _from_json(text: str, path: Path) -> list[Record]:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(lines) > 1 and re.fullmatch(r"\s*\{.*\}\s*", lines[0][1]):
        entries = [(f"line {number}", parse_json(line, path, number)) for number, line in lines]
    else:
        document = parse_json(text, path)
        if isinstance(document, dict):
            wrapped = by_field_name(document)
            lists = [wrapped.get(key) for key in ("examples", "data", "items", "questions", "rows")]
            document = next((entry for entry in lists if isinstance(entry, list)), [document])
        if not isinstance(document, list):
            raise InputError(f"{path}: should hold a list of objects.")
        entries = [(f"entry {number}", entry) for number, entry in enumerate(document, 1)]
    records = []
    for number, (place, entry) in enumerate(entries, 1):
        if not isinstance(entry, dict):
            raise InputError(f"{path}, {place}: should be an object, not {quoted(entry)}.")
        records.append(Record(f"{path}, {place}", number, by_field_name(entry)))
    return records


def _split(text: str, path: Path) -> list[Row]:
    """The rows that aren't empty, split at the delimiter that gives the most regular table."""
    delimiters = ",;\t|"
    if declared := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):
        delimiters, text = declared[1], text[declared.end() - 1 :]

    def regularity(delimiter: str) -> tuple[int, int]:
        reader = csv.reader(io.StringIO(text[:100_000]), delimiter=delimiter, skipinitialspace=True)
        widths = Counter(len(cells) for cells in reader if len(cells) > 1)
        return sum(widths.values()), max((width * count for width, count in widths.items()), default=0)

    delimiter = max(delimiters, key=lambda d: math.prod(regularity(d)))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                rows.append((line, stripped))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quoted cell isn't closed properly, or is too long ({error})."
        ) from None
    return rows


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _from_rows(
    rows: list[Row],
    path: Path,
    key_columns: Sequence[str],
    headerless: Callable[[list[Row]], list[str] | None] | None,
) -> list[Record]:
    for index, (line, cells) in enumerate(rows[:HEADER_WITHIN]):
        names = [field_name(cell) for cell in cells]
        if _filled(cells) > 1 and any(name in key_columns for name in names):
            if twice := [name for name, count in Counter(names).items() if name and count > 1]:
                raise InputError(f"{path}, line {line}: the column '{twice[0]}' is there twice.")
            body = [row for row in rows[index + 1 :] if row[1] != cells]
            break
    else:
        titles = next((index for index, (_, cells) in enumerate(rows) if _filled(cells) > 2), len(rows))
        body = rows[titles:]
        guessed = headerless(body) if headerless and body else None
        if guessed is None:
            raise InputError(f"{path}: found no header with a '{key_columns[0]}' column.")
        names = guessed
    width = max(index for index, name in enumerate(names, 1) if name)
    records = []
    for number, (line, cells) in enumerate(body, 1):
        if any(cells[width:]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells where the table has {width} columns. "
                "A cell that holds the delimiter needs quotes."
            )
        records.append(Record(f"{path}, line {line}", number, dict(zip(names, cells, strict=False))))
    return records


class Identified(Protocol):
    @property
    def id(self) -> str: ...


T = TypeVar("T", bound=Identified)


def read_each(records: Iterable[Record], read: Callable[[Record], T]) -> list[T]:
    """An item from each record. Two items may not share an id."""
    items: list[T] = []
    places: dict[str, str] = {}
    for record in records:
        item = read(record)
        if item.id in places:
            raise record.error(f"the id {quoted(item.id)} is already used at {places[item.id]}.")
        places[item.id] = record.place.rpartition(", ")[2]
        items.append(item)
    return items
