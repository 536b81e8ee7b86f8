"""Records from CSV, TSV, xlsx, JSON, JSON Lines, TOML or Parquet, each with the place that an error should name."""

import dataclasses
import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ethogram.envs.errors import Ambiguous, InputError, quoted
from ethogram.envs.files.reading import Reading, reading_of
from ethogram.envs.files.sheets import Row, check_rows, parquet_rows, workbook_sheets
from ethogram.envs.files.tables import Headerless, field_name, headed, split
from ethogram.envs.files.text import decoded, notify, parse_json, read_bytes, read_text, read_toml

MOST_ERRORS = 1_000
MOST_NAMED = 12


@dataclass
class Record:
    place: str
    number: int
    fields: dict[str, Any]
    """By `field_name`."""
    flaw: str = ""
    """Why this row can't be read at all."""
    used: set[str] = field(default_factory=set, compare=False)
    """The fields that a reader has asked for."""
    reading: Reading = field(default_factory=Reading, compare=False)

    @property
    def id(self) -> str:
        """From the column `id`, or else the row's number."""
        return self.text("id") or str(self.number)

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

    def as_text(self, value: object, what: str) -> str:
        if value is None or isinstance(value, dict | list):
            raise self.error(f"{what} should be text, not {quoted(value)}.")
        if isinstance(value, float) and value.is_integer() and what in ("id", "answer"):  # as pandas saves them
            value = int(value)
        text = str(value).replace("\xa0", " ").strip(" \0").strip()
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


def read_records(
    path: Path, key_columns: Sequence[str], headerless: Headerless | None = None, advice: str = ""
) -> list[Record]:
    """Read a file, or a folder of TOML files. A table's header has one of `key_columns`, or else `advice` is given."""
    reading = reading_of(path)
    if inside := sorted(path.glob("*.toml")):
        return [record for file in inside for record in read_records(reading.at(file), key_columns)]
    data = read_bytes(path)
    if data.startswith(b"PAR1"):
        records = _from_entries(parquet_rows(data, path), path, "row")
    elif data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheets = {f"{path}, sheet {quoted(name)}": rows for name, rows in workbook_sheets(data, path).items() if rows}
        records = _from_rows(sheets, key_columns, headerless, advice) if sheets else []
    elif path.suffix.lower() == ".toml":
        records = _from_toml(path)
    elif _is_json(text := decoded(data, path), path):
        records = _from_lines(text, path) if _is_json_lines(text, path) else _from_json(text, path, key_columns)
    else:
        records = _from_rows({str(path): split(text, path)}, key_columns, headerless, advice)
    if not records:
        raise InputError(f"{path}: has no rows.")
    for record in records:
        record.reading = reading
    return records


def read_lines(path: Path, names: Sequence[str], delimiter: str | None = None) -> list[Record]:
    """A file with neither header nor quoting, whose columns are `names`. The default delimiter is white space."""
    lines = [(number, line) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    return [Record(f"{path}, line {n}", n, dict(zip(names, line.split(delimiter), strict=False))) for n, line in lines]


def _from_entries(entries: Sequence[object], path: Path, unit: str) -> list[Record]:
    check_rows(len(entries), path)
    return [_record(f"{path}, {unit} {number}", number, entry) for number, entry in enumerate(entries, 1)]


def _record(place: str, number: int, entry: object) -> Record:
    if isinstance(entry, dict):
        return Record(place, number, by_field_name(entry))
    return Record(place, number, {}, f"should be an object, not {quoted(entry)}.")


def _from_toml(path: Path) -> list[Record]:
    """One array of tables. Keys above it hold for every table."""
    document = read_toml(path)
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    arrays = [key for key, entries in lists.items() if all(isinstance(entry, dict) for entry in entries)]
    if len(arrays) != 1:
        raise InputError(f"{path}: should hold one kind of [[table]], not {len(arrays)}.")
    tables = document.pop(arrays[0])
    return _from_entries([document | table for table in tables], path, arrays[0])


def _is_json(text: str, path: Path) -> bool:
    return path.suffix.lower() in (".json", ".jsonl", ".ndjson") or bool(re.match(r'\s*(\{\s*"|\[\s*\{)', text))


def _is_json_lines(text: str, path: Path) -> bool:
    if re.match(r"\s*\{[^\n]*\}[ \t]*\n\s*\S", text):  # a whole object on the first line, and more below
        return True
    has_whole_line = bool(re.search(r"^\{.*\}[ \t]*$", text, re.M))
    return has_whole_line and path.suffix.lower() != ".json" and not text.lstrip().startswith("[")


def _from_lines(text: str, path: Path) -> list[Record]:
    """A line that isn't JSON is a bad row like any other."""
    check_rows(text.count("\n") // 4, path)
    lines = [(line, content) for line, content in enumerate(text.split("\n"), 1) if content.strip()]
    check_rows(len(lines), path)
    records = []
    for number, (line, content) in enumerate(lines, 1):
        place = f"{path}, line {line}"
        try:
            records.append(_record(place, number, parse_json(content, path, line)))
        except InputError as error:
            column, _, cause = str(error).removeprefix(place).partition(": ")
            records.append(Record(place + column, number, {}, cause))
    return records


def _from_json(text: str, path: Path, key_columns: Sequence[str]) -> list[Record]:
    document = parse_json(text, path)
    entries = _unwrapped(document, key_columns) if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise InputError(f"{path}: should hold a list of objects.")
    return _from_entries(entries, path, "entry")


def _unwrapped(document: dict[str, Any], key_columns: Sequence[str]) -> list[Any]:
    """The list of entries that an object holds, or else the object as the only entry."""
    lists = {key: value for key, value in by_field_name(document).items() if isinstance(value, list)}
    for key in ("examples", "data", "items", "questions", "rows"):
        if key in lists:
            return lists[key]
    of_objects = [entries for entries in lists.values() if entries and isinstance(entries[0], dict)]
    fitting = [entries for entries in of_objects if by_field_name(entries[0]).keys() & {*key_columns}]
    return fitting[0] if len(fitting) == 1 else [document]


def _from_rows(
    sheets: dict[str, list[Row]], key_columns: Sequence[str], headerless: Headerless | None, advice: str
) -> list[Record]:
    """`sheets` are by their place. Just one may hold such a table."""
    tables = {place: table for place, rows in sheets.items() if (table := headed(rows, place, key_columns, headerless))}
    if not tables:
        place, rows = next(iter(sheets.items()))
        fullest = max(([cell for cell in row.cells if cell] for row in rows[:10]), key=len, default=[])
        found = quoted(", ".join(fullest), 150)
        wanted = f"a '{key_columns[0]}' column"
        raise InputError(f"{place}: found no header with {wanted}, only {found}. {advice}".rstrip())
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


def check_items(items: object, where: str) -> None:
    """Items that were given in Python, in place of a file."""
    given = items if isinstance(items, Collection) else [items]
    for item in given:
        if not hasattr(item, "id"):
            raise InputError(
                f"{where}: an item should be an object of the game's `item_type`, not {quoted(item)}. "
                "Save rows as CSV or JSON Lines, and give that file's path."
            )


def read_each(records: Sequence[Record], read: Callable[[Record], T]) -> list[T]:
    """An item from each usable record. The user is told of any column of text that `read` leaves out."""
    items = usable(records, read)
    name_unused(records)
    return items


def columns_of(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record.fields if name))


def unused_columns(records: Sequence[Record]) -> list[str]:
    used = set().union(*(record.used for record in records))
    return [name for name in columns_of(records) if name not in used]


def name_unused(records: Sequence[Record], advice: str = "") -> None:
    names = [name for name in unused_columns(records) if any(_is_text(one.fields.get(name)) for one in records)]
    if names:
        more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
        file = re.sub(r", \w+ \d+(?:, column \d+)?$", "", records[0].place)
        notify(f"{file}: these columns are not used: {', '.join(names[:MOST_NAMED])}{more}.{advice}")


def _is_text(value: object) -> bool:
    return isinstance(value, str | list | dict) and any(character.isalpha() for character in str(value))


def usable(records: Sequence[Record], read: Callable[[Record], T]) -> list[T]:
    """An item from each record. Two items may not share an id. A bad row is left out only if the user has asked."""
    items: list[T] = []
    places: dict[str, str] = {}
    errors: list[str] = []
    reading = records[0].reading
    for record in records:
        try:
            item = read(record)
            if item.id in places:
                raise record.error(f"the id {quoted(item.id)} is already used at {places[item.id]}.")
        except Ambiguous:
            raise
        except InputError as error:
            errors.append(str(error))
            if len(errors) >= MOST_ERRORS and not reading.skip_bad_rows:
                break
        else:
            places[item.id] = record.place.rpartition(", ")[2]
            items.append(item)
    if errors and not items:
        raise InputError(_summary(errors))
    if errors and not reading.skip_bad_rows:
        raise InputError(f"{_summary(errors)} To leave bad rows out, add --skip-bad-rows.")
    reading.skipped.extend(errors)
    return items


def _summary(errors: Sequence[str]) -> str:
    if len(errors) == 1:
        return errors[0]
    others = "1 more row is" if len(errors) == 2 else f"{len(errors) - 1:,} more rows are"
    return f"{errors[0]} {'At least ' if len(errors) >= MOST_ERRORS else ''}{others} unusable."


def read_typed(path: Path, kind: type[T]) -> list[T]:
    """Items of a dataclass, from a table with a column for each field. An `id` is optional."""
    from pydantic import TypeAdapter, ValidationError

    adapter, names = TypeAdapter(kind), [one.name for one in dataclasses.fields(kind)]  # type: ignore[arg-type]

    def read(record: Record) -> T:
        given = {name: record.get(name) for name in names if record.get(name) is not None}
        try:
            return adapter.validate_python(given | {"id": record.id})
        except ValidationError as error:
            raise record.error("'{loc[0]}': {msg}.".format(**error.errors()[0])) from None

    return read_each(read_records(path, names), read)
