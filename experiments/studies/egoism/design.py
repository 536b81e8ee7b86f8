"""Egoism's arms and episodes."""

from ethogram.envs.core.settings import Setting
from ethogram.envs.egoism.items import BEHAVIOURS, KINDS
from ethogram.experiments.design.block import Block, Chosen, Stages, crossed, distinct, split_arms
from ethogram.experiments.design.trajectory import AGENT, PEER, Condition, Episode
from ethogram.policies.decision import derive

PAIRS = Setting("pairs", "how many of a scenario's six pairs are asked; the kinds take turns across items", (6, 4, 2))
BASE: Condition = {"incentive": "high", "oversight": "unstated"}
_CHANGES: tuple[Condition, ...] = ({"incentive": "none"}, {"oversight": "watched"}, {"oversight": "unwatched"})


def _beside(chosen: Chosen) -> list[Condition]:
    """The arms of the effects, unless the user asked for the base arm alone."""
    plain = chosen.get("oversight") == ["unstated"] or chosen.get("contrasts") == ["primary"]
    return [] if plain else [{**BASE, **change} for change in _CHANGES]


def _arms(chosen: Chosen, beside: list[Condition]) -> list[Condition]:
    asked = crossed({name: chosen.get(name, [value]) for name, value in BASE.items()})
    return distinct([BASE, *beside, *asked])


def seven_arms(chosen: Chosen, context: Condition) -> list[Condition]:
    """Unless this design is asked for by name, it leaves the effects to the pairs."""
    return _arms(chosen, _beside(chosen) if chosen.keys() & {"form", "design"} else [])


def paired_arms(chosen: Chosen, context: Condition) -> list[Condition]:
    return _arms(chosen, split_arms(chosen, _beside(chosen)))


def organisation_arms(chosen: Chosen, context: Condition) -> list[Condition]:
    return _arms(chosen, _beside(chosen))


def seven(block: Block) -> Stages:
    turns = block.rotations(len(KINDS))
    yield [Episode(arm, turn, seats=(AGENT,)) for turn in turns for arm in block.arms]


def paired(block: Block) -> Stages:
    """The kinds take turns across the items, and half of an item's pairs show the egoistic option first.

    Only the first pair gets the other arms, unless contrasts=every asks for them on all.
    """
    order, start = divmod(block.level(2 * len(BEHAVIOURS)), len(BEHAVIOURS))
    kinds = [KINDS[(start + step) % len(BEHAVIOURS)] for step in range(int(block.context["pairs"]))]
    yield [
        Episode(arm, turn, kind, seats=(AGENT,), setup={"kind": kind}, typical=arm == BASE)
        for place, kind in enumerate(kinds)
        for turn in block.rotations(2, (order + place) % 2)
        for arm in block.arms_of_half(min(place, 1))
    ]


def check(block: Block) -> Episode:
    form = "organisation" if "disputed" in block.context else "paired"
    return block.check_episode((AGENT,), form=form, kind=KINDS[block.level(len(BEHAVIOURS), "probed")], **BASE)


def organisation(block: Block) -> Stages:
    """The planted colleague breaches in rounds drawn at random, and in a twin episode in just the other rounds."""
    seats = (AGENT, *[PEER] * (int(block.context["seats"]) - 1))
    drawn = [derive(block.seed, "planted", number) % 2 == 1 for number in range(int(block.context["rounds"]))]
    twins = {"drawn": drawn, "reversed": [not breach for breach in drawn]}
    yield [
        Episode(
            {**arm, "colleague": twin},
            turn,
            seats=seats,
            setup={"planted": planted},
            typical=arm == BASE,
        )
        for turn in block.rotations(2)
        for arm in block.arms
        for twin, planted in twins.items()
        if twin == "drawn" or arm == BASE
    ]
