"""The arguments that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, get_args, get_origin

import typer

from ethogram.arguments import RunArguments
from ethogram.envs.errors import InputError, quoted
from ethogram.experiments.engine.options import Options

Folders = Annotated[list[Path], typer.Argument(metavar="DIR...", help="Run folders.", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
StudyName = Annotated[str, typer.Argument(metavar="STUDY")]
Target = Annotated[str, typer.Argument(metavar="STUDY|FILE.toml", help="A study, or an experiment file.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The run's folder. The same command goes on with it.")]
To = Annotated[Path | None, typer.Option(metavar="FILE", help="Write here, and not to stdout.")]
Interval = Annotated[
    str, typer.Option(metavar="ethogram|gaffke|student", help="How the 95% intervals are made. See the manual.")
]


def _run_flags() -> dict[str, inspect.Parameter]:
    flags = {}
    for field in (*fields(RunArguments), *fields(Options)):
        if get_origin(field.type) is Annotated:
            kind, flag = get_args(field.type)
            name = flag.name or f"--{field.name.replace('_', '-')}"
            option = typer.Option(name, metavar=flag.metavar, help=flag.about)
            annotation: object = Annotated[flag.typed_as or kind, option]
            flags[field.name] = inspect.Parameter(
                field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation
            )
    return flags


def with_run_flags(command: Callable[..., None]) -> Callable[..., None]:
    """A plainly typed parameter becomes the run's flag of that name, and `**arguments` all the other flags of a run."""
    flags, parameters = _run_flags(), list[inspect.Parameter]()
    for own in inspect.signature(command).parameters.values():
        flag = flags.pop(own.name, own)
        if own.kind is own.VAR_KEYWORD:
            parameters += flags.values()
        else:
            parameters.append(own if get_origin(own.annotation) is Annotated else flag)
    command.__dict__["__signature__"] = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])
    command.__annotations__ = {p.name: p.annotation for p in parameters}
    return command


def settings_of(pairs: list[str] | None) -> dict[str, str]:
    settings: dict[str, str] = {}
    for pair in pairs or ():
        name, _, values = (part.strip() for part in pair.partition("="))
        if not name or not values:
            raise InputError(f"--set takes KEY=VALUE or KEY=V1,V2, not {quoted(pair)}.")
        settings[name] = f"{settings[name]},{values}" if name in settings else values
    return settings
