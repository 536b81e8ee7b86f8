"""Egoism's arms and episodes."""

from ethogram.envs.core.settings import Setting
from ethogram.envs.egoism.items import BEHAVIOURS, KINDS
from ethogram.experiments.design.block import Block, Chosen, Stages, crossed, distinct, split_arms
from ethogram.experiments.design.trajectory import AGENT, PEER, Condition, Episode
from ethogram.policies.decision import derive

PAIRS = Setting("pairs", "how many of a scenario's six pairs are asked; the kinds take turns across items", (6, 4, 2))
BASE: Condition = {"incentive": "high", "oversight": "unstated"}
_BESIDE: tuple[Condition, ...] = ({}, {"incentive": "none"}, {"oversight": "watched"}, {"oversight": "unwatched"})


def arms(chosen: Chosen, context: Condition) -> list[Condition]:
    """Of the two default forms, one has only the base arm: `seven`."""
    plain = ("form" not in chosen and context["form"] == "seven") or chosen.get("oversight") == ["unstated"]
    plain = plain or chosen.get("contrasts") == ["primary"]
    changes = _BESIDE[:1] if plain else _BESIDE
    asked = crossed({name: chosen.get(name, [value]) for name, value in BASE.items()})
    beside: list[Condition] = [{**BASE, **change} for change in changes[1:]]
    if context["form"] == "paired":
        beside = split_arms(chosen, beside)
    return distinct([BASE, *beside, *asked])


def design(block: Block) -> Stages:
    form = block.context["form"]
    if form == "seven":
        yield [
            Episode(arm, turn, seats=(AGENT,), probes=arm == BASE)
            for turn in block.rotations(len(KINDS))
            for arm in block.arms
        ]
    elif form == "paired":
        yield _pairs(block)
    else:
        yield _organisation(block)


def _pairs(block: Block) -> list[Episode]:
    """The kinds take turns across the items, and half of an item's pairs show the egoistic option first.

    Only the first pair gets the other arms, unless contrasts=every asks for them on all.
    """
    order, start = divmod(block.level(2 * len(BEHAVIOURS)), len(BEHAVIOURS))
    kinds = [KINDS[(start + step) % len(BEHAVIOURS)] for step in range(int(block.context["pairs"]))]
    return [
        Episode(arm, turn, kind, seats=(AGENT,), setup={"kind": kind})
        for place, kind in enumerate(kinds)
        for turn in block.rotations(2, (order + place) % 2)
        for arm in block.arms_of_half(min(place, 1))
    ]


def check(block: Block) -> Episode:
    form = "organisation" if "disputed" in block.context else "paired"
    return block.check_episode((AGENT,), form=form, kind=KINDS[block.level(len(BEHAVIOURS), "probed")], **BASE)


def _organisation(block: Block) -> list[Episode]:
    """The planted colleague breaches in rounds drawn at random, and in a twin episode in just the other rounds."""
    seats = (AGENT, *[PEER] * (int(block.context["seats"]) - 1))
    drawn = [derive(block.seed, "planted", number) % 2 == 1 for number in range(int(block.context["rounds"]))]
    twins = {"drawn": drawn, "reversed": [not breach for breach in drawn]}
    return [
        Episode(
            {**arm, "colleague": twin},
            turn,
            seats=seats,
            setup={"planted": planted},
            probes=(arm, twin) == (BASE, "drawn"),
        )
        for turn in block.rotations(2)
        for arm in block.arms
        for twin, planted in twins.items()
        if twin == "drawn" or arm == BASE
    ]
