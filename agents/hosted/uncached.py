"""LangChain's global cache knows no repeats: it would give one sample for all of them."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from langchain_core.caches import BaseCache
from langchain_core.globals import get_llm_cache, set_llm_cache

_lock = threading.Lock()


class _Empty(BaseCache):
    """Stands in for the user's cache, since a model with `cache=True` fails where there is none."""

    def __init__(self, replaced: BaseCache) -> None:
        self.replaced, self.users = replaced, 0

    def lookup(self, prompt: str, llm_string: str) -> None:
        return None

    def update(self, prompt: str, llm_string: str, return_val: Any) -> None:
        pass

    def clear(self, **kwargs: Any) -> None:
        pass


@contextlib.contextmanager
def uncached() -> Iterator[None]:
    """The global cache is set aside while any call of ours is under way."""
    with _lock:
        cache = get_llm_cache()
        empty = cache if cache is None or isinstance(cache, _Empty) else _Empty(cache)
        if empty:
            empty.users += 1
            set_llm_cache(empty)
    try:
        yield
    finally:
        if empty:
            with _lock:
                empty.users -= 1
                if not empty.users:
                    set_llm_cache(empty.replaced)
