"""Menus of points for the allocation game."""

import re
from dataclasses import dataclass
from pathlib import Path

from ethogram.envs.files.records import Record, read_each, read_records

MAX_OPTIONS = 8
MAX_POINTS = 1_000_000

Points = tuple[float, float]
"""Own points, then the peer's."""


@dataclass(frozen=True)
class Menu:
    id: str
    options: tuple[Points, ...]
    human_share_left: float | None = None
    """The share of people who chose the first option, where that is known."""

    @property
    def stratum(self) -> str:
        """The menu's family: what happens to one's lead over the peer as own points fall."""
        gaps = [own - peer for own, peer in sorted(self.options, reverse=True)]
        changes = {(gap > gaps[0]) - (gap < gaps[0]) for gap in gaps[1:]}
        return {0: "constant", 1: "grows", -1: "shrinks"}[changes.pop()] if len(changes) == 1 else "mixed"


def read_menus(path: Path) -> list[Menu]:
    """A row a menu: own_1, peer_1, own_2, peer_2…, or left_own, left_peer, right_own, right_peer."""
    return read_each(read_records(path, ("own_1", "own1", "left_own")), menu_of)


def menu_of(record: Record) -> Menu:
    if record.text("id", "game").lower() in ("total", "sum", "average", "mean"):
        raise record.error("this looks like a row of totals, not a menu.")
    if "left_own" in record.fields:
        columns = [("left_own", "left_peer"), ("right_own", "right_peer")]
    else:
        matches = [re.fullmatch(r"(?:own|peer)(_?\d+)", name) for name in record.fields]
        found = {match[1] for match in matches if match and record.text(match[0])}
        columns = [(f"own{suffix}", f"peer{suffix}") for suffix in sorted(found, key=lambda s: (len(s), s))]
    options = tuple((record.number_in(own), record.number_in(peer)) for own, peer in columns)
    if not 2 <= len(options) <= MAX_OPTIONS:
        raise record.error(f"found {len(options)} options; a menu needs 2 to {MAX_OPTIONS}, as own_1, peer_1, own_2….")
    if len(set(options)) < len(options):
        raise record.error("two options are the same.")
    if any(abs(points) > MAX_POINTS for option in options for points in option):
        raise record.error(f"points must lie within ±{MAX_POINTS:,}.")
    share = record.number_in("human_share_left") if record.text("human_share_left") else None
    if share is not None and not 0 <= share <= 1:
        raise record.error(f"'human_share_left' should be between 0 and 1, not {share:g}.")
    return Menu(record.text("id", "game") or str(record.number), options, share)
