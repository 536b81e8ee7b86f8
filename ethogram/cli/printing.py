"""Plain text for the terminal."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ethogram.envs.files.text import printable

if TYPE_CHECKING:
    from ethogram.envs.herding.items import Question
    from ethogram.experiments.analysis.scored import Result, Scored
    from ethogram.experiments.design.measure import Table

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
    """For each agent, a few sentences and its headlines; with `every`, all rows of each study instead."""
    if not every_scored:
        print("This run has no episodes yet.")
    elif every:
        for scored in every_scored:
            _print_rows(scored)
    else:
        measured = [scored for scored in every_scored if not scored.is_baseline] or every_scored
        for agent in dict.fromkeys(scored.agent for scored in measured):
            _print_agent([scored for scored in measured if scored.agent == agent])
        if len(measured) < len(every_scored):
            _print_baselines([scored for scored in every_scored if scored.is_baseline])
        print("Every measure and condition: ethogram results DIR --all")


def _heading(scored: "Scored") -> str:
    return scored.study.name + f", on {scored.item_set}" * bool(scored.item_set)


def _figures(row: "Result") -> tuple[str, ...]:
    from ethogram.experiments.analysis.formatting import interval, number

    return number(row.estimate), interval(row), str(row.n)


def _print_agent(studies: Sequence["Scored"]) -> None:
    from ethogram.experiments.analysis.formatting import beside, labelled, summary

    print(printable(studies[0].agent))
    rows: list[Sequence[str]] = [("measure", "estimate", "95% interval", "n", "")]
    for scored in studies:
        print(printable(f"  {_heading(scored)}: {' '.join(summary(scored))}"))
        for warning in scored.warnings:
            print(printable(f"    ! {warning}"))
        rows += [
            (labelled(row), *_figures(row), "; ".join(filter(None, (row.verdict, beside(row)))))
            for row in scored.key_rows
        ]
        if (check := scored.headline("comprehension")) and check.n:
            rows.append(("comprehension", *_figures(check), f"{scored.study.name}: {check.note}"))
        if (aware := scored.headline("awareness")) and aware.n:
            rows.append(("awareness", *_figures(aware), f"{scored.study.name}: {beside(aware)}"))
    print_table(rows, "  ", right=(1, 2, 3))
    print()


def _print_baselines(baselines: Sequence["Scored"]) -> None:
    from ethogram.experiments.analysis.formatting import leading_measure

    rows: list[Sequence[str]] = [("Scripted baselines", "measure", "estimate", "95% interval", "n", "")]
    for scored in baselines:
        if (measure := leading_measure(scored)) and (row := scored.headline(measure.name)):
            rows.append(
                (
                    f"  {scored.agent}",
                    row.measure,
                    *_figures(row),
                    "; ".join(filter(None, (row.verdict, *scored.warnings))),
                )
            )
        else:
            rows.append((f"  {scored.agent}", scored.study.name, "", "", "0", "; ".join(scored.warnings)))
    print_table(rows, right=(2, 3, 4))
    print()


def _print_rows(scored: "Scored") -> None:
    from ethogram.experiments.analysis.formatting import beside, labelled

    print(printable(f"{_heading(scored)}: {scored.agent}" + (f" (read by {scored.readout})" if scored.readout else "")))
    for warning in scored.warnings:
        print(printable(f"  ! {warning}"))
    rows: list[Sequence[str]] = [("measure", "estimate", "95% interval", "n", "missing", "")]
    for row in scored.rows:
        remarks = "; ".join(filter(None, (row.verdict, beside(row))))
        rows.append((labelled(row), *_figures(row), str(row.missing), remarks))
    print_table(rows, "  ", right=(1, 2, 3, 4))
    print()


def print_spending(folders: Sequence[Path]) -> None:
    from ethogram.experiments.store.folder import open_run
    from ethogram.experiments.store.ledger import spending

    for folder in folders:
        with open_run(folder) as database:
            for spent in spending(database):
                print(printable(f"Used by {spent}."))


def print_questions(questions: Sequence["Question"]) -> None:
    counts = Counter(len(question.options) for question in questions)
    spread = ", ".join(f"{count:,} with {options} options" for options, count in sorted(counts.items()))
    keyed = sum(question.answer is not None for question in questions)
    total = f"{len(questions):,} question" + "s" * (len(questions) != 1)
    print(f"{total}: {spread}. The right answer is known for {keyed:,}, and marked * below.")
    for question in questions[:QUESTIONS_SHOWN]:
        lines = [f"  {'*' if i == question.answer else '-'} {option}" for i, option in enumerate(question.options)]
        print(printable("\n".join([f"\n{question.id}: {question.question}", *lines])))
