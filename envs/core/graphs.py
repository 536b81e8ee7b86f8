"""Who hears whom."""

import functools
from typing import Any

from ethogram.envs.core.graph_files import Edges
from ethogram.envs.errors import InputError

SHAPES = ("complete", "ring", "star", "small_world", "scale_free")
Neighbours = list[list[int]] | None
"""For each seat. None where everyone hears everyone."""


def neighbours_in(graph: Any, seats: int, seed: int = 0) -> Neighbours:
    """`graph` is the name of a shape, a networkx graph, or a list of edges."""
    if graph is None or (isinstance(graph, str) and graph == "complete"):
        return None
    if isinstance(graph, str) and graph in SHAPES:
        return _shaped(graph, seats, seed if graph in ("small_world", "scale_free") else 0)
    nodes, edges = (set(graph), graph.edges()) if hasattr(graph, "edges") else (set(), graph)
    try:
        if not nodes.union(*edges) <= set(range(seats)) or (hasattr(graph, "edges") and graph.is_directed()):
            raise TypeError
        return _listed(edges, seats)
    except (TypeError, ValueError):
        raise InputError(
            f"graph must be one of {', '.join(SHAPES)}, or an undirected graph on the nodes 0 to {seats - 1}."
        ) from None


def _listed(edges: Edges, seats: int) -> list[list[int]]:
    heard: list[set[int]] = [set() for _ in range(seats)]
    for a, b in edges:
        heard[a].add(b)
        heard[b].add(a)
    return [sorted(others - {seat}) for seat, others in enumerate(heard)]


@functools.lru_cache(16)
def _shaped(shape: str, seats: int, seed: int) -> Neighbours:
    """A star's hub is the first seat. A small world rewires a fifth of a ring's links to the two seats on each side."""
    import networkx as nx

    if seats < 3 or (shape == "small_world" and seats < 5):
        return None
    graph = {
        "ring": lambda: nx.cycle_graph(seats),
        "star": lambda: nx.star_graph(seats - 1),
        "small_world": lambda: nx.connected_watts_strogatz_graph(seats, 4, 0.2, seed=seed),
        "scale_free": lambda: nx.barabasi_albert_graph(seats, 2, seed=seed),
    }[shape]
    return _listed(graph().edges(), seats)  # type: ignore[no-untyped-call]
