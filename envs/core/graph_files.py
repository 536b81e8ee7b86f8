"""Who hears whom, from an edge list, node-link JSON or GraphML. Edges go both ways."""

import math
import re
from pathlib import Path
from unicodedata import normalize

from ethogram.envs.errors import InputError, quoted
from ethogram.envs.files.records import Record, by_field_name, name_unused, read_records
from ethogram.envs.files.sheets import Row
from ethogram.envs.files.tables import field_name
from ethogram.envs.files.text import parse_json, read_text

MAX_SEATS = 10_000
_FROM, _TO = ("source", "from", "node1", "node_1", "u", "src"), ("target", "to", "node2", "node_2", "v", "dst")
Edges = tuple[tuple[int, int], ...]
_Graph = tuple[list[str], list[tuple[str, str]]]
"""The names of nodes, and of the two ends of each edge."""


def read_graph(path: Path) -> tuple[int, Edges]:
    """The number of seats, and their edges. Seats are the nodes in the order of their names, numbers first."""
    nodes, pairs = _named(path)
    names = sorted(set(nodes).union(*pairs), key=_numbers_first)
    if 0 < len(odd := [name for name in names if not name.isdecimal()]) < len(names) / 2:
        raise InputError(
            f"{path}: most nodes are whole numbers, but {quoted(odd[0])} is not. Number them all, or none."
        )
    if not 2 <= len(names) <= MAX_SEATS:
        raise InputError(f"{path}: has {len(names):,} nodes; a graph needs 2 to {MAX_SEATS:,}.")
    seat = {name: index for index, name in enumerate(names)}
    return len(names), tuple(sorted({(min(seat[a], seat[b]), max(seat[a], seat[b])) for a, b in pairs if a != b}))


def _numbers_first(name: str) -> tuple[float, str]:
    return int(name) if re.fullmatch("[0-9]{1,9}", name) else math.inf, name


def _named(path: Path) -> _Graph:
    suffix = path.suffix.lower()
    if suffix == ".graphml":
        return _graphml(path)
    if suffix == ".json":
        return _node_link(path)
    if suffix in (".txt", ".edges", ".edgelist", ""):
        lines = [(n, line.partition("#")[0].partition("{")[0]) for n, line in enumerate(read_text(path).split("\n"), 1)]
        if not any(re.search("[,;\t]", line) for _, line in lines):
            rows = [(n, line.split()) for n, line in lines if line.strip()]
            rows = rows[1:] if rows and field_name(rows[0][1][0]) in _FROM[:4] else rows
            return [], [_edge(_record(f"{path}, line {n}", cells)) for n, cells in rows]
    records = read_records(path, _FROM, _columns)
    edges = [_edge(record) for record in records]
    name_unused(records)
    return [], edges


def _columns(rows: list[Row]) -> list[str] | None:
    """Without a header that we know, only numbers are taken for nodes: a first row of names might be a header."""
    cells = rows[0].cells
    return ["source", "target"] if len(cells) >= 2 and all(cell.isdecimal() for cell in cells[:2]) else None


def _record(place: str, edge: object) -> Record:
    """From named fields, or from a source, a target and a weight in that order."""
    if isinstance(edge, list | tuple):
        edge = dict(zip(("source", "target", "weight"), edge, strict=False))
    return Record(place, 0, by_field_name(edge) if isinstance(edge, dict) else {})


def _edge(record: Record) -> tuple[str, str]:
    if record.text("weight") and record.number_in("weight") != 1:
        raise record.error("edges have no weights here. Remove the column, and any edge that shouldn't count.")
    first, second = (re.sub(r"(?<=\d)\.0$", "", normalize("NFKC", record.required(*names))) for names in (_FROM, _TO))
    return first, second


def _node_link(path: Path) -> _Graph:
    document = parse_json(read_text(path), path)
    fields = by_field_name(document) if isinstance(document, dict) else {"edges": document}
    edges, nodes = fields.get("edges", fields.get("links")), fields.get("nodes", [])
    if not isinstance(edges, list) or not isinstance(nodes, list):
        raise InputError(f"{path}: should hold a list of 'edges'.")
    _undirected(bool(fields.get("directed")), path)
    pairs = [_edge(_record(f"{path}, edge {number}", edge)) for number, edge in enumerate(edges, 1)]
    ids = [by_field_name(node).get("id") if isinstance(node, dict) else node for node in nodes]
    return [Record(str(path), 0, {}).as_text(one, "a node's id") for one in ids], pairs


def _graphml(path: Path) -> _Graph:
    import networkx as nx

    text = re.sub(r"^\s*<\?xml[^>]*>", "", read_text(path))
    try:
        graph = nx.parse_graphml(text)
    except Exception as error:  # the XML parser's, and networkx's own
        raise InputError(f"{path}: not GraphML that can be read ({str(error)[:100]}).") from None
    _undirected(graph.is_directed(), path)
    edges = enumerate(graph.edges(data="weight"), 1)
    return list(graph), [_edge(_record(f"{path}, edge {number}", edge)) for number, edge in edges]


def _undirected(directed: bool, path: Path) -> None:
    if directed:
        raise InputError(f"{path}: is a directed graph, and edges go both ways here. Save it as undirected.")
