"""Which sets of items a study's results rest on. Two sets are pooled only where one experiment names both."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from ethogram.envs.errors import InputError
from ethogram.experiments.store.database import Database

_KIND = "item sets"


class ItemSet(NamedTuple):
    """A set of items as a command finds it now."""

    asked: Collection[str]
    """The ids that the command plays."""
    every: Collection[str] | None
    """All of the set's ids, whatever the limit. None for a built-in set, which never loses any."""


def agree_sets(database: Database, study: str, sets: Mapping[str, ItemSet]) -> None:
    """Record the sets, by name, before their items are stored. Items that a set no longer has stop counting."""
    known: dict[str, list[str]] = database.facts(_KIND).get(study, {})
    stored, unnamed = _stored_ids(database, study), not known  # a run may be older than this record
    known = (known or {"the items that it began with": stored}) if stored else {}
    if added := [name for name in sets if name not in known]:
        for name in [name for name in known if name not in sets]:
            if (heir := _heir(known[name], added, sets, unnamed)) is None:
                raise InputError(
                    f"{database.folder}: its {study} results rest on {name}, and this command gives {added[0]}. "
                    "Give the same --items as before, or use another --out. To pool two sets, name both in one "
                    "experiment file."
                )
            known[heir] = known.get(heir, []) + known.pop(name)
    for name, (asked, every) in sets.items():
        kept = [item for item in known.get(name, []) if every is None or item in every]
        known[name] = list(dict.fromkeys([*kept, *asked]))
    database.record(_KIND, study, known)


def _heir(ids: Collection[str], added: Collection[str], sets: Mapping[str, ItemSet], unnamed: bool) -> str | None:
    """The new set that is the old one under another name. Its items' contents are checked when they are stored."""
    for name in added:
        now = set(sets[name].every or sets[name].asked)
        if now.issuperset(ids) or (unnamed and not now.isdisjoint(ids)):
            return name
    return None


def _stored_ids(database: Database, study: str) -> list[str]:
    query = "SELECT DISTINCT item FROM blocks WHERE study = ?"
    return [item for (item,) in database.sql.execute(query, (study,))]


def names_of(database: Database, study: str) -> str:
    """Empty for a run that is older than this record."""
    return " and ".join(database.facts(_KIND).get(study, {}))


def dropped(database: Database, study: str) -> set[str]:
    """The ids of stored items that are no longer in their set."""
    known = database.facts(_KIND).get(study)
    return set(_stored_ids(database, study)).difference(*known.values()) if known else set()
