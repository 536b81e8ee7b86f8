"""What lets a run open without its studies' code: their descriptions, and their fitted measures.

Each block's trial rows and values are worked out as it is stored. A command that goes on with a study scores its
earlier blocks again, so that a corrected measure applies to the whole run.
"""

import itertools
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import orjson

from ethogram.envs.errors import InputError, quoted
from ethogram.experiments.design.description import Description, Grouping, Key
from ethogram.experiments.design.scoring import Kept, fitted, score_block
from ethogram.experiments.design.siblings import Siblings
from ethogram.experiments.design.tally import Tally
from ethogram.experiments.design.trajectory import Trajectory
from ethogram.experiments.stats.interval import Estimate
from ethogram.experiments.store import item_sets
from ethogram.experiments.store.blocks import Blocks, Place
from ethogram.experiments.store.database import Database

if TYPE_CHECKING:
    from pydantic import TypeAdapter

REPLACED = "replaced"
"""The kind of fact that says, for a study, why its stored episodes can be read and not extended."""
_DESCRIPTION, _FITTED = "description", "fitted"
_Fitted = dict[str, list[tuple[Key, Estimate]]]
"""By agent."""


@cache
def _adapter(kind: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def _read(database: Database, kind: Any, stored: object, what: str) -> Any:
    try:
        return _adapter(kind).validate_python(stored)
    except ValueError:
        raise database.damaged(f"{what} can't be read") from None


def describe(database: Database, study: Description) -> None:
    stored = orjson.loads(_adapter(Description).dump_json(study, warnings=False))
    try:
        _adapter(Description).validate_python(stored)
    except ValueError as error:
        cause = " ".join(line.strip() for line in str(error).split("\n")[1:3])
        raise InputError(f"the measures and figures of {study.name} can't be stored: {cause}") from None
    database.record(_DESCRIPTION, study.name, stored)


def description_of(database: Database, study: str) -> Description:
    found: Description = _read(database, Description, database.facts(_DESCRIPTION).get(study), f"the study {study}")
    return found


def fitted_of(database: Database, study: str, agent: str) -> dict[Key, Estimate] | None:
    """None while a command is at work on a study that has fits, and after one was killed."""
    if (stored := database.facts(_FITTED).get(study, {})) is None:
        return None
    return dict(_read(database, _Fitted, stored, f"the fits of {study}").get(agent, ()))


def stored_item(blocks: Blocks, designs: Siblings, item: str) -> Any:
    study = designs.first
    try:
        kind: Any = study.game.item_type
        return _adapter(kind).validate_json(blocks.item(study.name, item))
    except ValueError:
        raise blocks.database.damaged(f"item {quoted(item)} does not fit the study {study.name}") from None


class Scorer:
    """Scores one study's blocks for one command. Make it, and call `close`, within a transaction."""

    def __init__(self, blocks: Blocks, designs: Siblings) -> None:
        self.blocks, self.designs, self.name = blocks, designs, designs.first.name
        self.description = Description.of(designs)
        self._kept: dict[Place, Kept] = {}
        describe(blocks.database, self.description)
        blocks.database.record(_FITTED, self.name, None if designs.first.fits else {})
        for agent in [agent for study, agent in blocks.players() if study == self.name]:
            for item, own in itertools.groupby(blocks.read(self.name, agent), lambda block: block[0].item):
                stimulus = stored_item(blocks, designs, item)
                for place, episodes in own:
                    if designs.has_design_of(orjson.loads(place.context)):
                        blocks.write_scores(place, episodes, self.score(place, stimulus, episodes))

    def score(self, place: Place, item: Any, episodes: Sequence[Trajectory]) -> Tally:
        context = orjson.loads(place.context)
        tally = score_block(self.designs.design_of(context), item, episodes)
        if tally.kept:
            self._kept[place] = Kept(place.item, place.peer, context, tally.kept)
        return tally

    def close(self) -> None:
        """Store the fitted measures, which need all items at once."""
        grouping = Grouping(self.description, *self.blocks.factors(self.name))
        gone, found = item_sets.dropped(self.blocks.database, self.name), _Fitted()
        for agent, places in itertools.groupby(sorted(self._kept), lambda place: place.agent):
            kept = [self._kept[place] for place in places if place.item not in gone]
            found[agent] = list(fitted(self.designs.first, grouping, kept).items())
        stored = _adapter(_Fitted).dump_python(found, mode="json", warnings=False)
        self.blocks.database.record(_FITTED, self.name, stored)
