"""`ethogram affect`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ethogram.cli.app import Json, command
from ethogram.envs.errors import InputError
from ethogram.envs.files.reading import Reading
from ethogram.envs.files.text import printable


@command
def affect(
    source: Annotated[Path, typer.Argument(metavar="DIR|FILE", help="A run, or a table of texts.")],
    text: Annotated[str | None, typer.Option(metavar="COLUMN", help="The table's texts.  [default: text]")] = None,
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="A column; for a run, agent, study, kind or a setting.")
    ] = None,
    cluster: Annotated[str | None, typer.Option(metavar="COLUMN", help="Marks texts that aren't independent.")] = None,
    lexicon: Annotated[Path | None, typer.Option(metavar="FILE", help="In NRC-VAD's or Warriner's layout.")] = None,
    scorer: Annotated[str | None, typer.Option(metavar="default|ratings|lexicon")] = None,
    neutral: Annotated[float | None, typer.Option(help="The middle of the valence scale.")] = None,
    check: Annotated[bool, typer.Option(help="Set the scorer against the table's own ratings.")] = True,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: the run's folder, or runs/affect]")] = None,
    skip_bad_rows: bool = False,
    as_json: Json = False,
    encoding: str | None = None,
) -> None:
    """How valence and arousal go together, in what agents wrote or in your own texts."""
    from ethogram.cli.printing import print_json, print_titled
    from ethogram.experiments.analysis.affect.analysis import analyse, written_in
    from ethogram.experiments.analysis.affect.reading import read_texts
    from ethogram.report.affect import tables, write_affect

    if source.is_dir() and (text or cluster or skip_bad_rows or encoding):
        raise InputError(f"{source}: is a run. --text, --cluster, --skip-bad-rows and --encoding are for a table.")
    read = Reading(None, skip_bad_rows, encoding=encoding)
    texts = written_in(source, group) if source.is_dir() else read_texts(read.at(source), text, group, cluster)
    print(f"Scoring {len(texts):,} texts…", file=sys.stderr)
    found = analyse(texts, scorer, lexicon, neutral, check)
    found.warnings += [f"left out {error.rstrip('.')}" for error in read.skipped]
    page = write_affect(found, out or (source if source.is_dir() else Path("runs", "affect")))
    for warning in found.warnings:
        print(printable(f"warning: {warning}"), file=sys.stderr)
    if as_json:
        groups = [{"name": g.name, "n": len(g.valence), "shapes": g.shapes, "corners": g.corners} for g in found.groups]
        print_json(asdict(found) | {"groups": groups})
        return
    for table in tables(found):
        print_titled(table)
    print(f"Report: {page}")
