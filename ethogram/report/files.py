"""A report's figures as PDF and SVG, and its tables as CSV and LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import astuple, fields
from pathlib import Path

from ethogram.experiments.analysis._export import write_csv
from ethogram.experiments.analysis._formatting import described, interval, number
from ethogram.experiments.analysis._results import Result, Scored
from ethogram.inputs.text import replacing
from ethogram.report.canvas import Picture

_LATEX = {c: rf"\{c}" for c in "&%$#_{}"} | {"[": "{[}", "]": "{]}", "\n": " ", "\r": " "}
_LATEX |= {
    c: rf"\text{name}{{}}"
    for c, name in zip("\\~^<>|", ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"), strict=True)
}


def _slug(text: str) -> str:
    return re.sub(r"\W+", "-", text.lower()).strip("-")[:100]


def save_figures(folder: Path, prefix: str, pictures: Sequence[Picture]) -> None:
    for picture in pictures:
        for kind in ("svg", "pdf"):
            with replacing(folder / "figures" / f"{_slug(f'{prefix} {picture.title}')}.{kind}") as file:
                file.write(picture.saved(kind))


def save_tables(folder: Path, group: Sequence[Scored]) -> None:
    """The CSV file has every row, and the LaTeX one those that are printed."""
    name = _slug(group[0].study.name)
    with replacing(folder / "tables" / f"{name}.csv") as file:
        write_csv([f.name for f in fields(Result)], (astuple(row) for scored in group for row in scored.rows), file)
    lines = [
        r"\begin{tabular}{llrrrr}",
        r"\hline",
        r"Measure & Condition & Estimate & 95\% interval & $n$ & Missing \\",
    ]
    for scored in group:
        head = _escaped(f"{scored.agent} (comprehension: {scored.comprehension})")
        lines += [r"\hline", rf"\multicolumn{{6}}{{l}}{{\textbf{{{head}}}}} \\"]
        for row in scored.main_rows:
            figures = [re.sub(r"-(?=\d)", "$-$", text) for text in (number(row.estimate), interval(row))]
            cells = [_escaped(row.measure), _escaped(described(row.condition)), *figures, str(row.n), str(row.missing)]
            lines.append(" & ".join(cells) + r" \\")
    with replacing(folder / "tables" / f"{name}.tex") as file:
        file.write("\n".join([*lines, r"\hline", r"\end{tabular}", ""]).encode())


def _escaped(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)
