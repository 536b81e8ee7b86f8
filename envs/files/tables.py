"""Rows of cells: splitting a text into them, and finding the header among them."""

import contextlib
import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from ethogram.envs.errors import InputError
from ethogram.envs.files.sheets import MAX_COLUMNS, MAX_ROWS, Row, check_rows

HEADER_WITHIN = 30
MAX_CELL = 2**22
Headerless = Callable[[list[Row]], list[str] | None]
"""Names the columns of a table that has no header, if it can."""


def field_name(name: str) -> str:
    """A column or key, whatever its case and spacing: 'Option A' is 'option_a'."""
    return re.sub(r"[\W_]+", "_", str(name).lower()).strip("_")


def split(text: str, path: Path) -> list[Row]:
    """The rows that aren't empty, split at the delimiter that gives the most regular table."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    check_rows(text.count("\n") // 4, path)  # a row may span lines
    if declared := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):
        delimiter, text = declared[1], text[declared.end() - 1 :]
    else:
        delimiter = max(",;\t|", key=lambda one: _regularity(text[:100_000], one))
    if delimiter == "\t":  # such files are often written with no quoting at all, so a cell may begin with a quotation
        with contextlib.suppress(InputError):
            return _rows(text, path, delimiter, '"')
    return _rows(text, path, delimiter, None if delimiter == "\t" else '"')


def _regularity(text: str, delimiter: str) -> int:
    """Lists in cells are full of other delimiters, but differ in length from row to row."""
    widths = [len(cells) for cells in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)]
    counts = Counter(width for width in widths if width > 1)
    alike = max((count**2 * math.isqrt(100 * width) for width, count in counts.items()), default=0)
    return alike + 10 * counts.total() ** 2


def _rows(text: str, path: Path, delimiter: str, quote: str | None) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True, quotechar=quote)
    rows, line = list[Row](), 1
    try:
        for cells in reader:
            if len(rows) > MAX_ROWS or any(cells[MAX_COLUMNS:]):
                raise InputError(
                    f"{path}, line {line}: past the limit of {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns."
                )
            if any(stripped := [cell.strip() for cell in cells]):
                rows.append(Row(line, stripped))
            line = reader.line_num + 1
    except csv.Error as error:
        if "limit" in str(error):
            raise InputError(f"{path}, line {line}: a cell is longer than the limit of {MAX_CELL:,}.") from None
        raise InputError(f"{path}, line {line}: a quoted cell isn't closed properly.") from None
    return rows


def headed(
    rows: list[Row], place: str, key_columns: Sequence[str], headerless: Headerless | None = None
) -> tuple[list[str], list[Row]] | None:
    """The columns' names, and the rows below them. The header is the first row that has one of `key_columns`."""
    widest = max((_filled(cells) for _, cells in rows[:HEADER_WITHIN]), default=0)
    for index, (line, cells) in enumerate(rows[:HEADER_WITHIN]):
        names = [field_name(cell) for cell in cells]
        if _filled(cells) >= min(widest, 2) and any(name in key_columns for name in names):
            if _is_data(names, key_columns) and (bare := _without_header(rows, widest, headerless)):
                return bare
            if twice := [name for name, count in Counter(names).items() if name and count > 1]:
                raise InputError(f"{place}, line {line}: the column '{twice[0]}' is there twice.")
            return names, [row for row in rows[index + 1 :] if row.cells != cells]
    return _without_header(rows, widest, headerless)


def _is_data(names: list[str], key_columns: Sequence[str]) -> bool:
    """A row of a table without a header may have an option such as "input". It opens with a sentence, though."""
    filled = list(filter(None, names))
    lettered = {"a", "b"} <= set(filled)
    return "_" in filled[0] and filled[0] not in key_columns and len(filled[-1]) == 1 and not lettered


def _without_header(rows: list[Row], widest: int, headerless: Headerless | None) -> tuple[list[str], list[Row]] | None:
    titles = next((index for index, (_, cells) in enumerate(rows) if _filled(cells) >= min(widest, 3)), len(rows))
    guessed = headerless(rows[titles:]) if headerless and rows[titles:] else None
    return None if guessed is None else (guessed, rows[titles:])


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))
