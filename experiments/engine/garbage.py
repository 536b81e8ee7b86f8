"""Python's collector of cycles takes up to a quarter of a run's time at its default pace, and finds little."""

import contextlib
import gc
from collections.abc import Iterator

NEW_OBJECTS = 50_000
"""Between two collections. Python's default is 700 or 2,000, which the episodes in flight exceed many times."""


@contextlib.contextmanager
def collecting_rarely() -> Iterator[None]:
    before = gc.get_threshold()
    if 0 < before[0] < NEW_OBJECTS:
        gc.set_threshold(NEW_OBJECTS, *before[1:])
    try:
        yield
    finally:
        if before[0] != NEW_OBJECTS:  # else another thread's run is under way, and restores it
            gc.set_threshold(*before)
