"""`ethogram wording`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ethogram.cli.app import command, settings_of
from ethogram.envs.errors import InputError

_HEADER = """\
# All the words of one study. Change any text, and keep its keys and its {slots}.
# Keep each control as long as its treatment. Then run it with: --wording THIS_FILE

"""


@command
def wording(
    study: Annotated[str, typer.Argument(metavar="STUDY")],
    to: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here, and not to stdout.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="The wording or language to start from."),
    ] = None,
) -> None:
    """Write all of a study's words as TOML, to edit or translate."""
    import tomli_w

    from ethogram.envs.core.wording import template
    from ethogram.envs.files.text import replacing
    from ethogram.experiments.design import registry

    given, found = settings_of(settings), registry.find(study)
    read = registry.designs_of(study).read(given)
    if read.keys() - {"wording", "language"} or any(len(values) > 1 for values in read.values()):
        raise InputError("a file holds the words of every design. --set takes one wording and one language here.")
    chosen, game = {name: values[0] for name, values in read.items()}, found.game
    if not hasattr(game, "folder") or isinstance(number := chosen.get("wording", 1), str):
        raise InputError(f"{found.name} has no such words in a words.toml, so there are none to write.")
    if to and to.is_file():
        raise InputError(f"{to}: exists already, and may hold your edits. Remove it, or name another file.")
    words = template(game.folder, game.game_version(), int(number), str(chosen.get("language", "en")))
    text = _HEADER + tomli_w.dumps({"study": game.folder.name, "version": game.game_version(), **words})
    if to is None:
        sys.stdout.write(text)
        return
    with replacing(to) as file:
        file.write(text.encode())
    print(f"Edit {to}, and then: ethogram run {study} --wording {to} --set wording=1 --agent SPEC --out DIR")
