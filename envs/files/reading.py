"""What the user has said about how files of items are read."""

import contextlib
import contextvars
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ethogram.envs.errors import InputError, quoted, unknown

ANSWERS = ("letters", "from-0", "from-1", "text")
COLUMNS = ("question", "options", "answer")


@dataclass(frozen=True)
class Reading:
    answers: str | None = None
    skip_bad_rows: bool = False
    skipped: list[str] = field(default_factory=list)
    """The errors of the rows that were left out."""
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a question file: the columns of the question, the options and the answer, where the user names them."""
    encoding: str | None = None


READING = contextvars.ContextVar("reading", default=Reading())  # noqa: B039  (the default never skips, so it stays empty)


@contextlib.contextmanager
def reading(
    answers: str | None, skip_bad_rows: bool, columns: str | None = None, encoding: str | None = None
) -> Iterator[Reading]:
    """Holds for every reader within, so that a study's own reader needn't pass it on."""
    if answers is not None and answers not in ANSWERS:
        raise unknown("value of --answers", answers, ANSWERS)
    try:
        b" ".decode(encoding or "utf-8", "ignore")
    except LookupError:
        raise InputError(
            f"unknown encoding {quoted(encoding)}. Give one such as cp1250, gb18030 or shift_jis."
        ) from None
    token = READING.set(Reading(answers, skip_bad_rows, [], _columns(columns or ""), encoding))
    try:
        yield READING.get()
    finally:
        READING.reset(token)


def _columns(given: str) -> dict[str, list[str]]:
    """From text such as "question=Q,options=first,second,third,answer=Key"."""
    found: dict[str, list[str]] = {}
    names: list[str] | None = None
    for part in filter(None, map(str.strip, given.split(","))):
        role, equals, name = part.partition("=")
        if equals and role.strip() not in COLUMNS:
            raise unknown("key of --columns", role, COLUMNS)
        if (names := found.setdefault(role.strip(), []) if equals else names) is None:
            raise InputError(f"--columns takes question=…,options=…,answer=…, not {quoted(given)}.")
        names += filter(None, map(str.strip, (name if equals else part).split("+")))
    return found
