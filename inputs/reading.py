"""What the user has said about how files of items are read."""

import contextlib
import contextvars
from collections.abc import Iterator
from dataclasses import dataclass, field

from ethogram.inputs.errors import unknown

ANSWERS = ("letters", "from-0", "from-1", "text")


@dataclass(frozen=True)
class Reading:
    answers: str | None = None
    skip_bad_rows: bool = False
    skipped: list[str] = field(default_factory=list)
    """The errors of the rows that were left out."""


READING = contextvars.ContextVar("reading", default=Reading())  # noqa: B039  (the default never skips, so it stays empty)


@contextlib.contextmanager
def reading(answers: str | None, skip_bad_rows: bool) -> Iterator[Reading]:
    """Holds for every reader within, so that a study's own reader needn't pass it on."""
    if answers is not None and answers not in ANSWERS:
        raise unknown("value of --answers", answers, ANSWERS)
    token = READING.set(Reading(answers, skip_bad_rows))
    try:
        yield READING.get()
    finally:
        READING.reset(token)
