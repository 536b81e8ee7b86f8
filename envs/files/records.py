"""Records from CSV, TSV, xlsx, JSON, JSON Lines, TOML or Parquet, each with the place that an error should name."""

import dataclasses
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ethogram.envs.errors import Ambiguous, InputError, quoted
from ethogram.envs.files.reading import READING
from ethogram.envs.files.sheets import MAX_ROWS, Row, parquet_rows, workbook_sheets
from ethogram.envs.files.tables import Headerless, field_name, headed, split
from ethogram.envs.files.text import decoded, notify, parse_json, read_bytes, read_toml

MOST_ERRORS = 1_000
MOST_NAMED = 12


@dataclass(frozen=True)
class Record:
    place: str
    number: int
    fields: dict[str, Any]
    """By `field_name`."""
    flaw: str = ""
    """Why this row can't be read at all."""
    used: set[str] = field(default_factory=set, compare=False)
    """The fields that a reader has asked for."""

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")

    def get(self, *names: str) -> Any:
        """The value under the first of the names that has one, or None."""
        if self.flaw:
            raise self.error(self.flaw)
        for name in names:
            if self.fields.get(name) not in (None, ""):
                self.used.add(name)
                return self.fields[name]
        return None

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
        whole = isinstance(value, float) and value.is_integer() and what in ("id", "answer")  # as pandas saves them
        text = str(int(value) if whole else value).replace("\xa0", " ").strip(" \0").strip()
        if not text.isascii() and re.search("[\ud800-\udfff]", text):
            raise self.error(f"{what} holds half of a Unicode surrogate pair.")
        return text

    def number_in(self, name: str, small: bool = False) -> float:
        """With a decimal point or comma. One that reads in two ways is refused, unless it must be `small`."""
        text = re.sub(r"\s", "", self.required(name)).replace("−", "-").replace("–", "-")
        if not small and re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", text) and isinstance(self.fields[name], str):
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


def by_field_name(fields: dict[str, Any]) -> dict[str, Any]:
    return {field_name(key): value for key, value in fields.items()}


def read_records(path: Path, key_columns: Sequence[str], headerless: Headerless | None = None) -> list[Record]:
    """Read a file whose header, if it is a table, has one of `key_columns`."""
    data = read_bytes(path)
    if data.startswith(b"PAR1"):
        records = [
            Record(f"{path}, row {n}", n, by_field_name(row)) for n, row in enumerate(parquet_rows(data, path), 1)
        ]
    elif data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheets = {f"{path}, sheet {quoted(name)}": rows for name, rows in workbook_sheets(data, path).items() if rows}
        records = _from_rows(sheets, key_columns, headerless) if sheets else []
    elif path.suffix.lower() == ".toml":
        records = _from_toml(path)
    else:
        text = decoded(data, path)
        as_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\{\s*"|\[\s*\{)', text)
        records = (
            _from_json(text, path, key_columns)
            if as_json
            else _from_rows({str(path): split(text, path)}, key_columns, headerless)
        )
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


def _from_json(text: str, path: Path, key_columns: Sequence[str]) -> list[Record]:
    whole_lines = re.match(r"\s*\{[^\n]*\}[ \t]*\n\s*\S", text) or (
        path.suffix.lower() != ".json"
        and re.search(r"^\{.*\}[ \t]*$", text, re.M)
        and not text.lstrip().startswith("[")
    )
    if whole_lines:
        if text.count("\n") > 4 * MAX_ROWS:
            raise InputError(f"{path}: has more than the limit of {MAX_ROWS:,} rows.")
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        entries = [(f"line {number}", _parsed_line(line, path, number)) for number, line in lines]
    else:
        document = parse_json(text, path)
        if isinstance(document, dict):
            document = _unwrapped(document, key_columns)
        if not isinstance(document, list):
            raise InputError(f"{path}: should hold a list of objects.")
        entries = [(f"entry {number}", entry) for number, entry in enumerate(document, 1)]
    if len(entries) > MAX_ROWS:
        raise InputError(f"{path}: has more than the limit of {MAX_ROWS:,} rows.")
    records = []
    for number, (place, entry) in enumerate(entries, 1):
        if isinstance(entry, dict):
            records.append(Record(f"{path}, {place}", number, by_field_name(entry)))
        elif isinstance(entry, InputError):
            column, _, cause = str(entry).removeprefix(f"{path}, {place}").partition(": ")
            records.append(Record(f"{path}, {place}{column}", number, {}, cause))
        else:
            records.append(Record(f"{path}, {place}", number, {}, f"should be an object, not {quoted(entry)}."))
    return records


def _unwrapped(document: dict[str, Any], key_columns: Sequence[str]) -> list[Any]:
    """The list of entries that an object holds, or else the object as the only entry."""
    lists = {key: value for key, value in by_field_name(document).items() if isinstance(value, list)}
    usual = [lists[key] for key in ("examples", "data", "items", "questions", "rows") if key in lists]
    fitting = [
        entries
        for entries in lists.values()
        if entries and isinstance(entries[0], dict) and by_field_name(entries[0]).keys() & {*key_columns}
    ]
    return usual[0] if usual else fitting[0] if len(fitting) == 1 else [document]


def _parsed_line(line: str, path: Path, number: int) -> Any:
    try:
        return parse_json(line, path, number)
    except InputError as error:
        return error


def read_file_or_folder(path: Path, key_columns: Sequence[str]) -> Iterator[Record]:
    """The records of a file, or of a folder's TOML files."""
    for one in sorted(path.glob("*.toml")) or [path]:
        yield from read_records(one, key_columns)


def _from_rows(sheets: dict[str, list[Row]], key_columns: Sequence[str], headerless: Headerless | None) -> list[Record]:
    """`sheets` are by their place. Just one may hold such a table."""
    tables = {place: table for place, rows in sheets.items() if (table := headed(rows, place, key_columns, headerless))}
    if not tables:
        place, rows = next(iter(sheets.items()))
        found = ", ".join(filter(None, max((cells for _, cells in rows[:10]), key=lambda c: sum(map(bool, c)))))
        hint = " Name its columns with --columns question=…,options=…,answer=…." * ("question" in key_columns)
        raise InputError(f"{place}: found no header with a '{key_columns[0]}' column, only {quoted(found, 150)}.{hint}")
    if len(tables) > 1:
        raise InputError(f"{' and '.join(tables)}: each holds such a table. Keep one sheet, or join them.")
    ((place, (names, body)),) = tables.items()
    width = max(index for index, name in enumerate(names, 1) if name)
    records = []
    for number, (line, cells) in enumerate(body, 1):
        flaw = f"{len(cells)} cells where the table has {width} columns. A cell that holds the delimiter needs quotes."
        fields = dict(zip(names, cells, strict=False))
        records.append(Record(f"{place}, line {line}", number, fields, flaw if any(cells[width:]) else ""))
    return records


class Identified(Protocol):
    @property
    def id(self) -> str: ...


T = TypeVar("T", bound=Identified)


def read_each(records: Iterable[Record], read: Callable[[Record], T]) -> list[T]:
    """An item from each usable record. The user is told of any column of text that `read` leaves out."""
    every = list(records)
    items = usable(every, read)
    name_unused(every)
    return items


def unused_columns(records: Sequence[Record]) -> list[str]:
    used = set().union(*(record.used for record in records))
    return list(dict.fromkeys(name for record in records for name in record.fields if name and name not in used))


def name_unused(records: Sequence[Record], advice: str = "") -> None:
    names = [name for name in unused_columns(records) if any(_is_text(one.fields.get(name)) for one in records)]
    if names:
        more = f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
        file = re.sub(r", \w+ \d+(?:, column \d+)?$", "", records[0].place)
        notify(f"{file}: these columns are not used: {', '.join(names[:MOST_NAMED])}{more}.{advice}")


def _is_text(value: Any) -> bool:
    return isinstance(value, str | list | dict) and any(character.isalpha() for character in str(value))


def usable(records: Iterable[Record], read: Callable[[Record], T]) -> list[T]:
    """An item from each record. Two items may not share an id. A bad row is left out only if the user has asked."""
    items: list[T] = []
    places: dict[str, str] = {}
    errors: list[InputError] = []
    for record in records:
        try:
            item = read(record)
            if item.id in places:
                raise record.error(f"the id {quoted(item.id)} is already used at {places[item.id]}.")
        except Ambiguous:
            raise
        except InputError as error:
            errors.append(error)
            if len(errors) >= MOST_ERRORS and not READING.get().skip_bad_rows:
                break
        else:
            places[item.id] = record.place.rpartition(", ")[2]
            items.append(item)
    if errors and not (items and READING.get().skip_bad_rows):
        others = "1 more row is" if len(errors) == 2 else f"{len(errors) - 1:,} more rows are"
        more = f" {'At least ' * (len(errors) >= MOST_ERRORS)}{others} unusable." * (len(errors) > 1)
        raise InputError(f"{errors[0]}{more}" + " To leave bad rows out, add --skip-bad-rows." * bool(items))
    READING.get().skipped.extend(map(str, errors))
    return items


def read_typed(path: Path, kind: type[T]) -> list[T]:
    """Items of a dataclass, from a table with a column for each field. An `id` is optional."""
    from pydantic import TypeAdapter, ValidationError

    adapter, names = TypeAdapter(kind), [one.name for one in dataclasses.fields(kind)]  # type: ignore[arg-type]

    def read(record: Record) -> T:
        given = {name: record.get(name) for name in names if record.get(name) is not None}
        try:
            return adapter.validate_python(given | {"id": record.text("id") or str(record.number)})
        except ValidationError as error:
            raise record.error("'{loc[0]}': {msg}.".format(**error.errors()[0])) from None

    return read_each(read_records(path, names), read)
