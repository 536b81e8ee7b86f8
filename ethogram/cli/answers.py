"""`ethogram answers`."""

from pathlib import Path
from typing import Annotated

import typer

from ethogram.cli.app import app


@app.command()
def answers(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The run that wrote the batch.")],
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="The batch's output, and its errors.")],
) -> None:
    """Take the output of a batch into a run."""
    from ethogram.agents.secrets import scrub
    from ethogram.envs.files.text import printable
    from ethogram.experiments.engine.batch_files import take_answers

    for file in files:
        taken = take_answers(folder, file)
        repeated = f", and {taken.repeated:,} were stored already" * bool(taken.repeated)
        print(f"{file}: {taken.answers:,} answers are stored{repeated}.")
        if taken.failures:
            cause = taken.failures.most_common(1)[0][0]
            print(
                printable(
                    scrub(f"{taken.failures.total():,} lines failed, and will be asked again. Most often: {cause}")
                )
            )
    print("Give the same run command again to go on.")
