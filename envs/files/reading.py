"""What the user has said about how a file is read, and the path that brings it to the readers."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ethogram.envs.errors import InputError, quoted, unknown

if TYPE_CHECKING:
    _Path = Path
else:
    _Path = type(Path())  # before Python 3.12, only the platform's own class can be extended

ANSWERS = ("letters", "from-0", "from-1", "text")


@dataclass(frozen=True)
class Reading:
    """The values of --answers, --skip-bad-rows, --columns and --encoding."""

    answers: str | None = None
    skip_bad_rows: bool = False
    columns: str | None = None
    encoding: str | None = None
    skipped: list[str] = field(default_factory=list)
    """The errors of the rows that were left out. Readers add to it."""

    def __post_init__(self) -> None:
        if self.answers not in (None, *ANSWERS):
            raise unknown("value of --answers", self.answers, ANSWERS)
        try:
            b" ".decode(self.encoding or "utf-8", "ignore")
        except LookupError:
            examples = "Give one such as cp1250, gb18030 or shift_jis."
            raise InputError(f"unknown encoding {quoted(self.encoding)}. {examples}") from None

    def at(self, path: Path) -> Path:
        """The file, to be read in this way; or the folder, whose files are."""
        source = Source(path)
        source.reading = self
        return source


class Source(_Path):
    """A path with its `Reading`. To a plug-in's `read_items(path)` it is a path like any other."""

    reading = Reading()

    def __truediv__(self, name: str | os.PathLike[str]) -> "Source":
        inside = Source(self, name)
        inside.reading = self.reading
        return inside


def reading_of(path: Path) -> Reading:
    return path.reading if isinstance(path, Source) else Reading()
