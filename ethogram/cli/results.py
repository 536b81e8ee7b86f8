"""Commands that read runs and files."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ethogram.cli.app import Folders, Interval, Json, app, command


@app.command()
def results(
    folders: Folders,
    as_json: Json = False,
    every: Annotated[bool, typer.Option("--all", help="Print every breakdown, as --json does.")] = False,
    interval: Interval = "ethogram",
) -> None:
    """Measures with their 95% intervals."""
    from ethogram.cli.printing import print_json, print_results, print_spending
    from ethogram.envs.files.text import printable
    from ethogram.experiments.analysis.results import score_runs

    scored = score_runs(folders, interval)
    if not as_json:
        print_results(scored, every)
        print_spending(folders)
        return
    print_json([asdict(row) for one in scored for row in one.rows])
    for one in scored:
        for warning in one.warnings:
            print(printable(f"warning: {one.study.name}, {one.agent}: {warning}"), file=sys.stderr)


@app.command()
def report(folders: Folders, interval: Interval = "ethogram") -> None:
    """Write one self-contained report.html in the first DIR, with figures/ (PDF, SVG) and tables/ (CSV, LaTeX)."""
    from ethogram.experiments.analysis.results import score_runs
    from ethogram.report import write_report

    print(write_report(folders, score_runs(folders, interval), with_files=True))


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    kind: Annotated[str | None, typer.Option("--format", metavar="jsonl|csv|parquet", help="[default: jsonl]")] = None,
    to: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here, and not to stdout.")] = None,
    tidy: Annotated[bool, typer.Option("--tidy", help="A flat table, with a column for each condition.")] = False,
) -> None:
    """Every decision of a run, one row each."""
    from ethogram.envs.errors import InputError
    from ethogram.envs.files.text import replacing
    from ethogram.experiments.analysis import export as exporting
    from ethogram.experiments.analysis import tidy as flat
    from ethogram.experiments.store.folder import open_run

    kind = exporting.format_for(to, kind)
    with open_run(folder) as database:
        if to and str(to.resolve()).startswith(str(database.path.resolve())):
            raise InputError(f"{to}: is the run itself. Export to another file.")
    rows = flat.trials(folder) if tidy else exporting.decisions(exporting.trajectories(folder))
    write = flat.write if tidy else exporting.write
    if to:
        with replacing(to) as file:
            write(rows, kind, file)
    elif kind == "parquet" and sys.stdout.isatty():
        raise InputError("Parquet is not text. Add --to FILE.")
    else:
        write(rows, kind, sys.stdout.buffer)


@command
def items(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    as_json: Json = False,
    answers: str | None = None,
    skip_bad_rows: bool = False,
    columns: str | None = None,
    encoding: str | None = None,
) -> None:
    """Show how a question file is read."""
    from ethogram.cli.printing import print_json, print_questions
    from ethogram.envs.files.reading import Reading
    from ethogram.envs.files.text import printable
    from ethogram.envs.herding.items import read_questions

    reading = Reading(answers, skip_bad_rows, columns, encoding)
    questions = read_questions(reading.at(file))
    for error in reading.skipped:
        print(printable(f"left out {error}"), file=sys.stderr)
    if as_json:
        print_json([{"id": q.id, "question": q.question, "options": q.options, "answer": q.answer} for q in questions])
    else:
        print_questions(questions)
