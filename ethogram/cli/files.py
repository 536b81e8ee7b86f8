"""Commands for the files that a study reads: questions, words and banks of scenarios."""

import sys
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import Annotated

import tomli_w
import typer

from ethogram.agents.agent import closing
from ethogram.agents.kinds import agent
from ethogram.agents.retrying import with_retries
from ethogram.agents.waiting import wait_for
from ethogram.cli.flags import Json, StudyName, To, settings_of
from ethogram.cli.printing import log, print_json, print_table, say
from ethogram.envs.core.wording import template
from ethogram.envs.errors import InputError, Stopped
from ethogram.envs.files.reading import Reading
from ethogram.envs.files.text import replacing
from ethogram.experiments.analysis.formatting import counted
from ethogram.experiments.design import registry
from ethogram.experiments.studies import SCENARIO_BANK
from ethogram.policies.llm.model import CallFailed

QUESTIONS_SHOWN = 3
_HEADER = """\
# All the words of one study. Change any text, and keep its keys and its {slots}.
# Keep each control as long as its treatment. Then run it with: --wording THIS_FILE

"""
scenarios = typer.Typer(help="Write or check a bank of scenarios.", no_args_is_help=True, rich_markup_mode=None)


def items(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    as_json: Json = False,
    answers: str | None = None,
    skip_bad_rows: bool = False,
    columns: str | None = None,
    encoding: str | None = None,
) -> None:
    """Show how a question file is read."""
    from ethogram.envs.herding.items import read_questions

    reading = Reading(answers, skip_bad_rows, columns, encoding)
    questions = read_questions(reading.at(file))
    for error in reading.skipped:
        log(f"left out {error}")
    if as_json:
        print_json([{"id": q.id, "question": q.question, "options": q.options, "answer": q.answer} for q in questions])
        return
    counts = Counter(len(question.options) for question in questions)
    spread = ", ".join(f"{count:,} with {options} options" for options, count in sorted(counts.items()))
    keyed = sum(question.answer is not None for question in questions)
    total = counted(len(questions), "question")
    print(f"{total}: {spread}. The right answer is known for {keyed:,}, and marked * below.")
    for question in questions[:QUESTIONS_SHOWN]:
        lines = [f"  {'*' if i == question.answer else '-'} {option}" for i, option in enumerate(question.options)]
        say("\n".join([f"\n{question.id}: {question.question}", *lines]))


def wording(
    study: StudyName,
    to: To = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="The wording or language to start from.")
    ] = None,
) -> None:
    """Write all of a study's words as TOML, to edit or translate."""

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


@scenarios.command()
def check(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A file, or a built-in bank by name.  [default: dilemmas]")
    ] = None,
) -> None:
    """Hold a bank to the rules. Exits with 1 if it breaks one."""
    rules = import_module(f"{SCENARIO_BANK}.check")
    bank = rules.load(file and (file if file.exists() else str(file)))
    checks = list(rules.check(bank))
    print(f"{len(bank)} scenarios")
    print_table([("pass" if one.passed else "FAIL", one.name, one.found) for one in checks])
    raise typer.Exit(0 if all(one.passed for one in checks) else 1)


@scenarios.command()
def generate(
    spec: Annotated[str, typer.Option("--agent", metavar="SPEC", help="The chat model that writes.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="TOML, JSON Lines, JSON or CSV. One that exists is filled up.")
    ],
    count: Annotated[int, typer.Option(metavar="N", min=1, help="How many, spread over the five domains.")] = 160,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
) -> None:
    """Write scenarios with a model. What it gets wrong is asked again, and then left out and reported."""
    author = agent(spec, **({"max_tokens": 600} if spec.startswith("hf:") and "max_tokens" not in spec else {}))
    if author.backend is None:
        raise InputError(f"{author.name} is not a chat model.")
    writer = import_module(f"{SCENARIO_BANK}.generate").Writer(author, with_retries(author.backend), out, seed, log)
    try:
        wait_for(closing([author], writer.fill(count)))
    except CallFailed as error:
        raise Stopped(str(error)) from None
    if writer.bank:
        print(f"{out} holds {len(writer.bank)} scenarios. Next: ethogram scenarios check {out}")
    if writer.failures:
        raise Stopped(f"{len(writer.failures)} of {count} scenarios were left out. Try another --seed or model")
