"""Rows of cells: splitting a text into them, and finding the header among them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from ethogram.envs.errors import InputError
from ethogram.envs.files.sheets import MAX_COLUMNS, MAX_ROWS, Row

HEADER_WITHIN = 30
MAX_CELL = 2**22
Headerless = Callable[[list[Row]], list[str] | None]
"""Names the columns of a table that has no header, if it can."""


def field_name(name: str) -> str:
    """A column or key, whatever its case and spacing: 'Option A' is 'option_a'."""
    return re.sub(r"[\W_]+", "_", str(name).lower()).strip("_")


def split(text: str, path: Path, delimiters: str = ",;\t|") -> list[Row]:
    """The rows that aren't empty, split at the delimiter that gives the most regular table."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    if text.count("\n") > 4 * MAX_ROWS:
        raise InputError(f"{path}: has more than the limit of {MAX_ROWS:,} rows.")
    if declared := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):
        delimiters, text = declared[1], text[declared.end() - 1 :]

    def regularity(delimiter: str) -> int:
        """Lists in cells are full of other delimiters, but differ in length from row to row."""
        widths = Counter(
            len(cells) for cells in csv.reader(io.StringIO(text[:100_000]), delimiter=delimiter, skipinitialspace=True)
        )
        usual = max(
            (count * count * math.isqrt(100 * width) for width, count in widths.items() if width > 1), default=0
        )
        return usual + sum(count for width, count in widths.items() if width > 1) ** 2 * 10

    delimiter = max(delimiters, key=regularity)
    # Tab-separated files are often written with no quoting at all, so a cell may begin with a quotation.
    for quote in ('"', None)[: 1 + (delimiter == "\t")]:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True, quotechar=quote)
        rows: list[Row] = []
        line = 1
        try:
            for cells in reader:
                if len(rows) > MAX_ROWS or any(cells[MAX_COLUMNS:]):
                    raise InputError(
                        f"{path}, line {line}: past the limit of {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns."
                    )
                if any(stripped := [cell.strip() for cell in cells]):
                    rows.append((line, stripped))
                line = reader.line_num + 1
            return rows
        except csv.Error as error:
            cause = (
                f"a cell is longer than the limit of {MAX_CELL:,}"
                if "limit" in str(error)
                else "a quoted cell isn't closed properly"
            )
    raise InputError(f"{path}, line {line}: {cause}.")


def headed(
    rows: list[Row], place: str, key_columns: Sequence[str], headerless: Headerless | None = None
) -> tuple[list[str], list[Row]] | None:
    """The columns' names, and the rows below them. The header is the first row that has one of `key_columns`."""
    widest = max((_filled(cells) for _, cells in rows[:HEADER_WITHIN]), default=0)
    for index, (line, cells) in enumerate(rows[:HEADER_WITHIN]):
        names = [field_name(cell) for cell in cells]
        if _filled(cells) >= min(widest, 2) and any(name in key_columns for name in names):
            if _is_a_question(names, key_columns) and (bare := _without_header(rows, widest, headerless)):
                return bare
            if twice := [name for name, count in Counter(names).items() if name and count > 1]:
                raise InputError(f"{place}, line {line}: the column '{twice[0]}' is there twice.")
            return names, [row for row in rows[index + 1 :] if row[1] != cells]
    return _without_header(rows, widest, headerless)


def _is_a_question(names: list[str], key_columns: Sequence[str]) -> bool:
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
