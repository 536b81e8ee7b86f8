"""The application object, and the arguments that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer

from ethogram.arguments import RunArguments
from ethogram.envs.errors import InputError, quoted
from ethogram.experiments.engine.options import Options

app = typer.Typer(
    help="Measure how language models behave among peers: envy, herding, self-serving decisions.",
    epilog="Every command takes --plugin FILE.py, a file that adds a study or kinds of agent.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Folders = Annotated[list[Path], typer.Argument(metavar="DIR...", help="Run folders.", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Target = Annotated[str, typer.Argument(metavar="STUDY|FILE.toml", help="A study, or an experiment file.")]

Interval = Annotated[
    str, typer.Option(metavar="ethogram|gaffke|student", help="How the 95% intervals are made. See the manual.")
]


def _parameter(field: Any) -> inspect.Parameter:
    kind, flag = get_args(field.type)
    option = typer.Option(flag.name or f"--{field.name.replace('_', '-')}", metavar=flag.metavar, help=flag.about)
    name, annotation = "peers" if field.name == "peer" else field.name, Annotated[flag.typed_as or kind, option]
    return inspect.Parameter(
        name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=field.default, annotation=annotation
    )


_DECLARED = [_parameter(f) for f in (*fields(RunArguments), *fields(Options)) if get_origin(f.type) is Annotated]
RUN_FLAGS = {parameter.name: parameter for parameter in _DECLARED}
_LAST = ("require_comprehension", "retry_too_long", "columns", "encoding", "wording")
"""These come after a command's own options, so that its positional arguments keep their places."""


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Add a command. A plainly typed parameter becomes the run's flag of that name, and `**arguments` all of them."""
    own = list(inspect.signature(function).parameters.values())
    takes_all = own[-1].kind is inspect.Parameter.VAR_KEYWORD
    parameters = [
        p if get_origin(p.annotation) is Annotated else p.replace(annotation=RUN_FLAGS[p.name].annotation)
        for p in own[: len(own) - takes_all]
    ]
    parameters += [p for p in _DECLARED if takes_all and p.name not in {one.name for one in own}]
    parameters.sort(key=lambda p: (takes_all and p.name in _LAST, p.kind))
    signature = inspect.Signature([p.replace(kind=inspect.Parameter.POSITIONAL_OR_KEYWORD) for p in parameters])

    @functools.wraps(function)
    def called(*positional: Any, **named: Any) -> None:
        given = signature.bind(*positional, **named).arguments
        if takes_all:
            given |= {"settings": settings_of(given.get("settings")), "peer": given.pop("peers", None)}
        function(**given)

    called.__dict__["__signature__"] = signature
    called.__annotations__ = {p.name: p.annotation for p in parameters}
    return app.command()(called)


def settings_of(pairs: list[str] | None) -> dict[str, str]:
    settings: dict[str, str] = {}
    for pair in pairs or ():
        name, _, values = (part.strip() for part in pair.partition("="))
        if not name or not values:
            raise InputError(f"--set takes KEY=VALUE or KEY=V1,V2, not {quoted(pair)}.")
        settings[name] = f"{settings[name]},{values}" if name in settings else values
    return settings
