"""`ethogram check`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from ethogram.cli.app import app


@app.command()
def check(
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The run to check.")],
    against: Annotated[Path, typer.Option(metavar="OLD", help="The run that it must be no worse than.")],
    margin: Annotated[float, typer.Option(help="How much worse is allowed, as a share of a measure's scale.")] = 0.1,
    measure: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="In place of the rates and primary measures. Repeatable.")
    ] = None,
    agent: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="The agent in both folders; or twice, the new and the old.")
    ] = None,
) -> None:
    """A gate for CI. Exits with 0 if NEW is no worse, 3 if it is worse, and 4 if the data can't tell."""
    from ethogram.envs.errors import InputError
    from ethogram.envs.files.text import printable, replacing
    from ethogram.experiments.analysis.comparing.gate import gate

    saved = new / "check.md"
    with contextlib.suppress(OSError):  # an earlier verdict must not outlive a check that fails
        saved.unlink()
    found = gate(new, against, margin, measure or (), agent or ())
    try:
        with replacing(saved) as file:
            file.write(found.markdown().encode())
    except InputError as error:
        stale = " The file that is there is from an earlier check." * saved.is_file()
        print(printable(f"warning: {error}{stale}"), file=sys.stderr)
    print(found.markdown(), end="")
    raise typer.Exit(found.exit_code)
