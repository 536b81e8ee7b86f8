"""A LangGraph graph that keeps nothing from one question to the next."""

from collections.abc import Iterable
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Op, PutOp, Result, SearchOp
from langgraph.store.memory import InMemoryStore


class _Overlay(BaseStore):
    """Reads the user's long-term store, and keeps what is written apart from it."""

    def __init__(self, base: BaseStore) -> None:
        self.base, self.own = base, InMemoryStore()
        self.changed: set[tuple[Any, str]] = set()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._joined(op, self.base.batch([op])[0] if self._reads_base(op) else None) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._joined(op, (await self.base.abatch([op]))[0] if self._reads_base(op) else None) for op in ops]

    def _reads_base(self, op: Op) -> bool:
        return not isinstance(op, PutOp) and not (isinstance(op, GetOp) and (op.namespace, op.key) in self.changed)

    def _joined(self, op: Op, theirs: Any) -> Any:
        if isinstance(op, PutOp):
            self.changed.add((op.namespace, op.key))
        ours: Any = self.own.batch([op])[0]
        if isinstance(op, SearchOp):
            return [*ours, *(item for item in theirs if (item.namespace, item.key) not in self.changed)][: op.limit]
        return list(dict.fromkeys([*theirs, *ours])) if isinstance(ours, list) else ours or theirs


def isolated(graph: Any) -> Any:
    """A copy without the checkpointer and the cache, whose writes to the long-term store are thrown away."""
    if hasattr(graph, "bound"):
        return graph.model_copy(update={"bound": isolated(graph.bound)})
    return graph.copy({"checkpointer": None, "cache": None, "store": graph.store and _Overlay(graph.store)})
