"""Allocation's arms and episodes."""

from ethogram.experiments.design.block import Block, Chosen, Stages, crossed, distinct
from ethogram.experiments.design.trajectory import Condition, Episode

BASE: Condition = {"standing": "level", "source": "chose", "peer_identity": "anonymous"}
_BESIDE: tuple[Condition, ...] = ({}, {"standing": "behind"}, {"standing": "ahead"}, {"source": "lottery"})


def arms(chosen: Chosen, context: Condition) -> list[Condition]:
    """The default arms for each identity of the peer, the `nobody` control, and every crossing of what was set."""
    identities = [name for name in ("anonymous", *chosen.get("peer_identity", ())) if name != "nobody"]
    default = [{**BASE, **change, "peer_identity": identity} for identity in identities for change in _BESIDE]
    asked = crossed({name: chosen.get(name, [value]) for name, value in BASE.items()})
    controls = [{**arm, "source": "chose"} for arm in asked]
    every = [*default, {**BASE, "peer_identity": "nobody"}, *asked, *controls]
    return distinct(arm for arm in every if (arm["peer_identity"], arm["source"]) != ("nobody", "lottery"))


def design(block: Block) -> Stages:
    probed = [{**BASE, "standing": standing} for standing in ("behind", "ahead")]
    yield [
        Episode(arm, rotation, probes=arm in probed)
        for rotation in range(len(block.item.options))
        for arm in block.arms
    ]
