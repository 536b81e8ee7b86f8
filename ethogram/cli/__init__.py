"""The command line. Each command imports what it needs, so that help comes at once."""

import gc
import os
import sys

from ethogram.cli import affect, answers, calibrating, check, importing, learning, results, running, scenarios, wording
from ethogram.cli.app import app
from ethogram.envs.errors import InputError, Stopped
from ethogram.envs.files import plugins

__all__ = [
    "affect",
    "answers",
    "app",
    "calibrating",
    "check",
    "importing",
    "learning",
    "main",
    "results",
    "running",
    "scenarios",
    "wording",
]


def main() -> None:
    """Exit codes: 0 done, 1 stopped with work left, 2 bad input; 3 and 4 are `check`'s."""
    gc.set_threshold(50_000, 20, 20)  # runs make millions of short-lived objects, and few cycles
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        app(args=_after_plugins(sys.argv[1:]), prog_name="ethogram")
    except InputError as error:
        _leave(f"error: {error}", 2)
    except Stopped as error:
        _leave(
            f"stopped: {str(error).rstrip('.')}.\nWhat was finished is stored. The same command goes on from there.", 1
        )
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _leave(f"error: {error.filename or 'a file'}: {error.strerror or error}.", 2)


def _after_plugins(words: list[str]) -> list[str]:
    """Every command takes --plugin, so it is taken off here."""
    rest, left = [], iter(words)
    for word in left:
        flag, _, path = word.partition("=")
        if flag != "--plugin":
            rest.append(word)
        elif (path := path or next(left, "")).endswith(".py"):
            plugins.add_file(path)
        else:
            raise InputError("--plugin takes a Python file.")
    return rest


def _leave(message: str, code: int) -> None:
    from ethogram.agents.secrets import scrub
    from ethogram.envs.files.text import printable

    print(printable(scrub(message)), file=sys.stderr)
    sys.exit(code)
