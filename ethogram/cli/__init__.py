"""The command line. Each command imports what it needs, so that help comes at once."""

import os
import sys

from ethogram.cli import looking, running, scenarios
from ethogram.cli.app import app
from ethogram.inputs.errors import InputError, Stopped

__all__ = ["app", "looking", "main", "running", "scenarios"]


def main() -> None:
    """Exit codes: 0 done, 1 stopped with work left, 2 bad input."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        app(prog_name="ethogram")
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


def _leave(message: str, code: int) -> None:
    from ethogram.agents.secrets import scrub
    from ethogram.cli.printing import printable

    print(printable(scrub(message)), file=sys.stderr)
    sys.exit(code)
