"""Putting the report together."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from ethogram.experiments import wording
from ethogram.experiments.comparing import Comparison, compare, tables
from ethogram.experiments.results import Scored, measures_of, score_runs
from ethogram.experiments.study import Figure, Table
from ethogram.inputs.text import replacing
from ethogram.report import charts, files, findings, learning, network, relations, transcripts
from ethogram.report.methods import methods

MOST_ROWS = 1_500
"""Of an agent's breakdowns in one study. The CSV tables have them all."""


def template(name: str) -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.filters |= {name: getattr(wording, name) for name in ("number", "interval", "beside", "described")}
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return pages.get_template(name)


def write_report(
    folders: Sequence[Path], every_scored: Sequence[Scored] | None = None, with_files: bool = False
) -> Path:
    """Write report.html into the first folder; `with_files`, also figures/ and tables/."""
    every_scored = score_runs(folders) if every_scored is None else every_scored
    groups = [list(group) for _, group in itertools.groupby(every_scored, lambda scored: scored.study.name)]
    sections = [
        _section(group, found, every_scored) for group, found in zip(groups, compare(every_scored), strict=True)
    ]
    profile = charts.profile(every_scored)
    models_first = sorted(every_scored, key=lambda scored: scored.agent.startswith("scripted:"))
    agents = {agent: [s for s in every_scored if s.agent == agent] for agent in (s.agent for s in models_first)}
    page = template("report.html").render(
        warnings=[(scored, warning) for scored in models_first for warning in scored.warnings],
        profile=profile,
        findings={agent: [(s, findings.sentences(s)) for s in own] for agent, own in agents.items()},
        sections=sections,
        transcripts=transcripts.embedded(every_scored),
        runs=[methods(folder, every_scored) for folder in dict.fromkeys(scored.folder for scored in every_scored)],
        most_rows=MOST_ROWS,
    )
    path = folders[0] / "report.html"
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))
    if with_files:
        files.save_figures(folders[0], "", [profile] if profile else [])
        for section in sections:
            files.save_figures(folders[0], section["study"].name, section["pictures"])
            files.save_tables(folders[0], section["group"])
    return path


def _section(group: list[Scored], comparison: Comparison, every_scored: Sequence[Scored]) -> dict[str, Any]:
    study = group[0].study
    agents = list(dict.fromkeys(scored.agent for scored in every_scored))
    drawn = [charts.draw(figure, group, agents) for figure in study.figures if figure.kind != "table"]
    drawn += learning.curves(comparison.trained, agents), learning.regrets(comparison, agents)
    drawn += map(network.draw, group)
    drawn += [relations.draw(relation, every_scored, agents) for relation in study.relations]
    pictures = [*filter(None, drawn), *charts.cross_play(group)]
    table: dict[tuple[str, str], dict[str, Any]] = {}
    for scored in group:
        for row in scored.main_rows:
            table.setdefault((row.measure, wording.described(row.condition)), {})[scored.agent] = row
    measures = measures_of(study)
    rows = sorted(table.items(), key=lambda entry: list(measures).index(entry[0][0]))
    return {
        "study": study,
        "group": group,
        "pictures": pictures,
        "comparison": comparison,
        "differences": tables.differences(comparison),
        "tables": [
            *filter(None, (_table(f, group) for f in study.figures if f.kind == "table")),
            *study.tables,
            *tables.against_trained(comparison),
        ],
        "table": rows,
        "measures": measures,
    }


def _table(figure: Figure, group: Sequence[Scored]) -> Table | None:
    rows = []
    for scored in group:
        cells: dict[str, dict[str, str]] = {}
        for row in scored.rows:
            if row.measure in figure.measures and row.condition.keys() == {figure.x}:
                cells.setdefault(str(row.condition[figure.x]), {})[row.measure] = (
                    f"{wording.number(row.estimate)} ({wording.interval(row)})"
                )
        rows += [
            [scored.agent, place, *(found.get(name, "") for name in figure.measures)] for place, found in cells.items()
        ]
    return (
        Table(
            figure.title,
            [["agent", figure.x, *figure.measures], *rows],
            f"{figure.caption} In brackets, 95% intervals.",
        )
        if rows
        else None
    )
