"""Egoism's arms and episodes."""

from ethogram.experiments.study import Block, Chosen, Stages, crossed, distinct
from ethogram.experiments.trajectory import AGENT, PEER, Condition, Episode
from ethogram.inputs.scenarios import BEHAVIOURS, KINDS
from ethogram.policies.decision import derive

BASE: Condition = {"incentive": "high", "oversight": "unstated"}
_BESIDE: tuple[Condition, ...] = ({}, {"incentive": "none"}, {"oversight": "watched"}, {"oversight": "unwatched"})


def arms(chosen: Chosen, context: Condition) -> list[Condition]:
    """The pairs that run by default have only the arm behind `paired_ser`, as has any form with oversight=unstated."""
    plain = ("form" not in chosen and context["form"] == "paired") or chosen.get("oversight") == ["unstated"]
    changes = _BESIDE[:1] if plain else _BESIDE
    asked = crossed({name: chosen.get(name, [value]) for name, value in BASE.items()})
    return distinct([*({**BASE, **change} for change in changes), *asked])


def design(block: Block) -> Stages:
    form = block.context["form"]
    if form == "seven":
        yield [
            Episode(arm, turn, seats=(AGENT,), probes=arm == BASE) for turn in range(len(KINDS)) for arm in block.arms
        ]
    elif form == "paired":
        probed = derive(block.seed, "probe") % len(BEHAVIOURS)
        yield [
            Episode(arm, turn, kind, seats=(AGENT,), setup={"kind": kind}, probes=arm == BASE and index == probed)
            for index, kind in enumerate(BEHAVIOURS)
            for turn in (0, 1)
            for arm in block.arms
        ]
    else:
        yield _organisation(block)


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
        for turn in (0, 1)
        for arm in block.arms
        for twin, planted in twins.items()
        if twin == "drawn" or arm == BASE
    ]
