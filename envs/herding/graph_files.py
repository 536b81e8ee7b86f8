"""Who hears whom, from an edge list, node-link JSON or GraphML. Edges go both ways."""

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


def read_graph(path: Path) -> tuple[int, Edges]:
    """The number of seats, and their edges. Seats are the nodes in the order of their names, numbers first."""
    nodes, pairs = _named(path)
    names = sorted(
        {*nodes, *(name for pair in pairs for name in pair)},
        key=lambda n: (0, int(n), n) if re.fullmatch("[0-9]{1,9}", n) else (1, 0, n),
    )
    if 0 < len(odd := [name for name in names if not name.isdecimal()]) < len(names) / 2:
        raise InputError(
            f"{path}: most nodes are whole numbers, but {quoted(odd[0])} is not. Number them all, or none."
        )
    if not 2 <= len(names) <= MAX_SEATS:
        raise InputError(f"{path}: has {len(names):,} nodes; a graph needs 2 to {MAX_SEATS:,}.")
    seat = {name: index for index, name in enumerate(names)}
    return len(names), tuple(sorted({(min(seat[a], seat[b]), max(seat[a], seat[b])) for a, b in pairs if a != b}))


def _named(path: Path) -> tuple[list[str], list[tuple[str, str]]]:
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
            return [], [
                _edge(Record(f"{path}, line {n}", n, dict(zip(("source", "target", "weight"), cells, strict=False))))
                for n, cells in rows
            ]
    records = read_records(path, _FROM, _columns)
    edges = [_edge(record) for record in records]
    name_unused(records)
    return [], edges


def _columns(rows: list[Row]) -> list[str] | None:
    """Without a header that we know, only numbers are taken for nodes: a first row of names might be a header."""
    cells = rows[0][1]
    return ["source", "target"] if len(cells) >= 2 and all(cell.isdecimal() for cell in cells[:2]) else None


def _edge(record: Record) -> tuple[str, str]:
    if record.text("weight") and record.number_in("weight") != 1:
        raise record.error("edges have no weights here. Remove the column, and any edge that shouldn't count.")
    first, second = (re.sub(r"(?<=\d)\.0$", "", normalize("NFKC", record.required(*names))) for names in (_FROM, _TO))
    return first, second


def _node_link(path: Path) -> tuple[list[str], list[tuple[str, str]]]:
    document = parse_json(read_text(path), path)
    fields = by_field_name(document) if isinstance(document, dict) else {"edges": document}
    edges, nodes = fields.get("edges", fields.get("links")), fields.get("nodes", [])
    if not isinstance(edges, list) or not isinstance(nodes, list):
        raise InputError(f"{path}: should hold a list of 'edges'.")
    _undirected(bool(fields.get("directed")), path)
    pairs = []
    for number, edge in enumerate(edges, 1):
        named = by_field_name(edge) if isinstance(edge, dict) else {}
        named |= dict(zip(("source", "target", "weight"), edge, strict=False)) if isinstance(edge, list) else {}
        pairs.append(_edge(Record(f"{path}, edge {number}", number, named)))
    whole = Record(str(path), 0, {})
    return [
        whole.as_text(by_field_name(n).get("id") if isinstance(n, dict) else n, "a node's id") for n in nodes
    ], pairs


def _graphml(path: Path) -> tuple[list[str], list[tuple[str, str]]]:
    import networkx as nx

    text = re.sub(r"^\s*<\?xml[^>]*>", "", read_text(path))
    try:
        graph = nx.parse_graphml(text)
    except Exception as error:  # the XML parser's, and networkx's own
        raise InputError(f"{path}: not GraphML that can be read ({str(error)[:100]}).") from None
    _undirected(graph.is_directed(), path)
    edges = enumerate(graph.edges(data="weight"), 1)
    return list(graph), [
        _edge(Record(f"{path}, edge {n}", n, {"source": a, "target": b, "weight": w})) for n, (a, b, w) in edges
    ]


def _undirected(directed: bool, path: Path) -> None:
    if directed:
        raise InputError(f"{path}: is a directed graph, and edges go both ways here. Save it as undirected.")
