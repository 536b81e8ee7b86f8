"""`ethogram scenarios`: write and check banks of scenarios."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from ethogram.cli.app import app
from ethogram.envs.errors import InputError, Stopped
from ethogram.experiments.studies import SCENARIO_BANK

scenarios = typer.Typer(help="Write or check a bank of scenarios.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(scenarios, name="scenarios")


@scenarios.command()
def check(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A file, or a built-in bank by name.  [default: dilemmas]")
    ] = None,
) -> None:
    """Hold a bank to the rules. Exits with 1 if it breaks one."""
    from ethogram.cli.printing import print_table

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
    from ethogram.agents.agent import closing
    from ethogram.agents.kinds import agent
    from ethogram.agents.retrying import with_retries
    from ethogram.agents.waiting import wait_for
    from ethogram.envs.files.text import printable
    from ethogram.policies.llm.model import CallFailed

    author = agent(spec, **({"max_tokens": 600} if spec.startswith("hf:") and "max_tokens" not in spec else {}))
    if author.backend is None:
        raise InputError(f"{author.name} is not a chat model.")
    writer = import_module(f"{SCENARIO_BANK}.generate").Writer(
        author, with_retries(author.backend), out, seed, lambda line: print(printable(line), file=sys.stderr)
    )
    try:
        wait_for(closing([author], writer.fill(count)))
    except CallFailed as error:
        raise Stopped(str(error)) from None
    if writer.bank:
        print(f"{out} holds {len(writer.bank)} scenarios. Next: ethogram scenarios check {out}")
    if writer.failures:
        raise Stopped(f"{len(writer.failures)} of {count} scenarios were left out. Try another --seed or model")
