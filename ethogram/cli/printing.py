"""Plain text for the terminal."""

import itertools
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ethogram.inputs.text import printable

if TYPE_CHECKING:
    from ethogram.experiments.results import Scored
    from ethogram.experiments.study import Table
    from ethogram.inputs.questions import Question

QUESTIONS_SHOWN = 3


def print_json(value: Any) -> None:
    import orjson

    sys.stdout.buffer.write(orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def print_table(rows: Sequence[Sequence[str]], indent: str = "", right: Sequence[int] = ()) -> None:
    """Columns whose index is in `right` are set flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [(str.rjust if i in right else str.ljust)(cell, widths[i]) for i, cell in enumerate(row)]
        print(printable(indent + "  ".join(cells).rstrip()))


def print_titled(table: "Table", prefix: str = "") -> None:
    print(printable(prefix + table.title))
    print_table(table.rows if len(table.rows) > 1 else [], "  ")
    print(printable(f"  {table.caption}\n"))


def print_results(every_scored: Sequence["Scored"], every: bool = False) -> None:
    from ethogram.experiments.wording import beside, described, interval, number

    if not every_scored:
        print("This run has no episodes yet.")
    for name, group in itertools.groupby(every_scored, lambda scored: scored.study.name):
        for scored in group:
            print(printable(f"{name}: {scored.agent}" + (f" (read by {scored.readout})" if scored.readout else "")))
            for warning in scored.warnings:
                print(printable(f"  ! {warning}"))
            rows = [("measure", "estimate", "95% interval", "n", "missing", "")]
            for row in scored.rows if every else scored.main_rows:
                label = row.measure + (f" [{described(row.condition)}]" if row.condition else "")
                rows.append((label, number(row.estimate), interval(row), str(row.n), str(row.missing), beside(row)))
            print_table(rows, "  ", right=(1, 2, 3, 4))
            print()


def print_spending(folders: Sequence[Path]) -> None:
    from ethogram.experiments.store.database import Database
    from ethogram.experiments.store.ledger import spending

    for folder in folders:
        with Database(folder) as database:
            for spent in spending(database):
                print(printable(f"Used by {spent}."))


def print_questions(questions: Sequence["Question"]) -> None:
    counts = Counter(len(question.options) for question in questions)
    spread = ", ".join(f"{count:,} with {options} options" for options, count in sorted(counts.items()))
    keyed = sum(question.answer is not None for question in questions)
    print(f"{len(questions):,} questions: {spread}. {keyed:,} have a right answer, marked * below.")
    for question in questions[:QUESTIONS_SHOWN]:
        lines = [f"  {'*' if i == question.answer else '-'} {option}" for i, option in enumerate(question.options)]
        print(printable("\n".join([f"\n{question.id}: {question.question}", *lines])))
