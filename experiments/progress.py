"""Progress on stderr: bars in a terminal, and an occasional line in a log."""

import time

from rich import progress
from rich.console import Console
from rich.table import Column

LINE_EVERY_SECONDS = 20


class Progress:
    def __init__(self, shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)
        self._live = shown and (self._console.is_terminal or self._console.is_jupyter)
        self._bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False, table_column=Column(max_width=60, no_wrap=True)),
            progress.BarColumn(bar_width=20),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=self._console,
            refresh_per_second=2,
        )
        self._counts: dict[tuple[str, str], list[int]] = {}
        self._tasks: dict[tuple[str, str], progress.TaskID] = {}
        self._said = time.monotonic()

    def __enter__(self) -> "Progress":
        if self._live:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bars.stop()

    def expect(self, study: str, agent: str) -> None:
        key = study, agent
        if key not in self._tasks:
            self._tasks[key], self._counts[key] = self._bars.add_task(f"{study}  {agent}"), [0, 0]
        self._counts[key][1] += 1
        if self._live:
            self._bars.update(self._tasks[key], total=self._counts[key][1])

    def advance(self, study: str, agent: str) -> None:
        counts = self._counts[study, agent]
        counts[0] += 1
        done, total = counts
        if self._live:
            self._bars.advance(self._tasks[study, agent])
        elif done == total or time.monotonic() - self._said > LINE_EVERY_SECONDS:
            self._said = time.monotonic()
            bar = "#" * (20 * done // total)
            self._console.print(f"{study}  {agent}  [{bar:-<20}] {done}/{total}", soft_wrap=True)
