"""`ethogram import`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from ethogram.cli.app import app


@app.command("import")
def import_(
    study: Annotated[str, typer.Argument(metavar="STUDY")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with a row for each trial.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to put them in.")],
    skip_bad_rows: Annotated[bool, typer.Option("--skip-bad-rows", help="Leave out unusable rows.")] = False,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="The file's encoding.")] = None,
    answers: Annotated[str | None, typer.Option(metavar="from-0|from-1", help="How options are numbered.")] = None,
    participant: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that tells people apart, or none.")
    ] = None,
) -> None:
    """Take trials that were collected elsewhere, from people or another harness."""
    from ethogram.cli.printing import print_results
    from ethogram.experiments.analysis.importing import import_trials
    from ethogram.experiments.analysis.results import score_runs
    from ethogram.experiments.design import registry

    flags = ["--skip-bad-rows"] * skip_bad_rows
    for flag, value in {"--encoding": encoding, "--answers": answers, "--participant": participant}.items():
        flags += [flag, value] if value else []
    command = shlex.join(["ethogram", "import", study, str(file), *flags, "--out", str(out)])
    import_trials(registry.find(study), file, out, skip_bad_rows, encoding, command, answers, participant)
    print_results(score_runs([out]))
